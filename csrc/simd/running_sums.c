#include "running_sums.h"

#include <string.h>

#include "simd.h"
#include "variety.h"

typedef int16_t shorts CRN_VECTOR;

enum { PARTS = CRN_GROUP * sizeof(int16_t) / sizeof(shorts) };
/* Comparing every event with every type beats a table of counts up to this many types. */
enum { COMPARED_TYPES = 3 * CRN_VECTOR_BYTES / 2 };
/* A stretch is counted by type first if it has this many events, and more for each type. Dense rows are quicker to
 * add one by one, so with them it takes more. */
enum { LONG_STRETCH = 64, EVENTS_PER_TYPE = 3, DENSE_EVENTS_PER_TYPE = 64 };

CRN_INLINE void apply(const crn_effects *effects, size_t type, int64_t times, int64_t *restrict total)
{
    for (int32_t k = effects->start[type], end = effects->start[type + 1]; k < end; k++)
        total[effects->column[k]] += times * effects->amount[k];
}

/* Takes whole vectors of events, and returns how many events that is. */
static size_t add_by_comparing(const crn_effects *effects, const uint8_t *events, size_t n, int64_t *total)
{
    int64_t counts[COMPARED_TYPES];
    memset(counts, 0, effects->n_types * sizeof *counts);
    n -= n % CRN_VECTOR_BYTES;
    CRN_SIMD(crn_count_values)(events, n, counts);
    for (size_t type = 0; type < effects->n_types; type++)
        apply(effects, type, counts[type], total);
    return n;
}

/* Likewise for whole rounds of the tallies, among which neighbours take turns so as not to wait for each other. */
static size_t add_by_tallying(
    const crn_effects *effects, const void *events, int width, size_t n, int64_t *total, uint32_t *restrict tallies)
{
    n -= n % CRN_TALLIES;
    CRN_BY_WIDTH(width,
        for (size_t i = 0; i < n; i += CRN_TALLIES)
            for (int k = 0; k < CRN_TALLIES; k++)
                tallies[(size_t)((const event_t *)events)[i + k] * CRN_TALLIES + k]++)
    for (size_t type = 0; type < effects->n_types; type++) {
        int64_t count = 0;
        for (int k = 0; k < CRN_TALLIES; k++)
            count += tallies[type * CRN_TALLIES + k];
        if (count)
            apply(effects, type, count, total);
    }
    memset(tallies, 0, effects->n_types * CRN_TALLIES * sizeof *tallies);
    return n;
}

CRN_INLINE void add_one_by_one(const crn_effects *effects, const void *events, int width, size_t n, int64_t *total)
{
    if (!effects->dense) {
        CRN_BY_WIDTH(width, for (size_t i = 0; i < n; i++) apply(effects, ((const event_t *)events)[i], 1, total))
        return;
    }
    for (size_t first = 0; first < n; first += effects->dense_events) {
        const size_t last = n - first < effects->dense_events ? n : first + effects->dense_events;
        for (size_t column = 0; column < effects->n_columns; column += CRN_GROUP) {
            const shorts *rows = (const shorts *)(effects->dense + column * effects->n_types);
            shorts sum[PARTS] = {{0}};
            CRN_BY_WIDTH(width,
                _Pragma("GCC unroll 4")
                for (size_t i = first; i < last; i++)
                    for (size_t k = 0; k < PARTS; k++)
                        sum[k] += rows[(size_t)((const event_t *)events)[i] * PARTS + k])
            int16_t each[CRN_GROUP];
            memcpy(each, sum, sizeof each);
            for (int k = 0; k < CRN_GROUP; k++)
                total[column + k] += each[k];
        }
    }
}

void CRN_SIMD(crn_running_sums)(
    const crn_effects *effects, const void *events, int width, size_t n, const int64_t *stops, size_t n_stops,
    int64_t *rows, int64_t *total, uint32_t *tallies)
{
    const size_t n_columns = effects->n_columns;
    const size_t long_stretch = LONG_STRETCH + (effects->dense ? DENSE_EVENTS_PER_TYPE : EVENTS_PER_TYPE) * effects->n_types;
    const char *bytes = events;
    for (size_t k = 0, done = 0;; k++) {
        size_t stop = k < n_stops ? (size_t)stops[k] : n;
        if (stop - done >= long_stretch)
            done += width == 1 && effects->n_types <= COMPARED_TYPES
                ? add_by_comparing(effects, (const uint8_t *)bytes + done, stop - done, total)
                : add_by_tallying(effects, bytes + done * width, width, stop - done, total, tallies);
        add_one_by_one(effects, bytes + done * width, width, stop - done, total);
        done = stop;
        if (k == n_stops)
            return;
        memcpy(rows + k * n_columns, total, n_columns * sizeof *total);
    }
}
