#include "running_sums.h"

#include <string.h>

#include "simd.h"

typedef uint8_t bytes CRN_VECTOR;
typedef uint64_t words CRN_VECTOR;
typedef int64_t sums CRN_VECTOR;

enum { SUMS = CRN_VECTOR_BYTES / 8, PARTS = CRN_NARROW / SUMS };
/* Comparing every event with every type beats a table of counts up to this many types. */
enum { COMPARED_TYPES = CRN_VECTOR_BYTES, COMPARED_AT_ONCE = 4 };
/* A stretch is counted by type first if it has this many events, and as many more for each type. */
enum { LONG_STRETCH = 64, EVENTS_PER_TYPE = 8 };

CRN_INLINE void apply(const crn_effects *effects, size_t type, int64_t times, int64_t *restrict total)
{
    for (int32_t k = effects->start[type], end = effects->start[type + 1]; k < end; k++)
        total[effects->column[k]] += times * effects->amount[k];
}

CRN_INLINE int64_t sum_of_bytes(bytes counts)
{
    const uint64_t even = 0x00ff00ff00ff00ff;
    words pairs = ((words)counts & even) + ((words)counts >> 8 & even);
    uint64_t sum = 0;
    for (int lane = 0; lane < SUMS; lane++)
        sum += pairs[lane];
    return sum * 0x0001000100010001 >> 48;
}

/* Takes whole vectors of events, and returns how many events that is. */
static size_t add_by_comparing(const crn_effects *effects, const uint8_t *events, size_t n, int64_t *total)
{
    const size_t n_vectors = n / CRN_VECTOR_BYTES;
    for (size_t first = 0; first < n_vectors; first += UINT8_MAX) {
        size_t last = first + UINT8_MAX < n_vectors ? first + UINT8_MAX : n_vectors;
        for (size_t type = 0; type < effects->n_types; type += COMPARED_AT_ONCE) {
            bytes counts[COMPARED_AT_ONCE] = {0};
            for (size_t i = first; i < last; i++) {
                CRN_UNROLL
                for (int k = 0; k < COMPARED_AT_ONCE; k++)
                    counts[k] -= (bytes)(((const bytes *)events)[i] == (uint8_t)(type + k));
            }
            CRN_UNROLL
            for (int k = 0; k < COMPARED_AT_ONCE; k++)
                if (type + k < effects->n_types)
                    apply(effects, type + k, sum_of_bytes(counts[k]), total);
        }
    }
    return n_vectors * CRN_VECTOR_BYTES;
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
        apply(effects, type, count, total);
    }
    memset(tallies, 0, effects->n_types * CRN_TALLIES * sizeof *tallies);
    return n;
}

CRN_INLINE void add_one_by_one(const crn_effects *effects, const void *events, int width, size_t n, int64_t *total)
{
    if (!effects->narrow) {
        CRN_BY_WIDTH(width, for (size_t i = 0; i < n; i++) apply(effects, ((const event_t *)events)[i], 1, total))
        return;
    }
    const sums *rows = (const sums *)effects->narrow;
    sums sum[PARTS];
    for (int k = 0; k < PARTS; k++)
        sum[k] = ((sums *)total)[k];
    CRN_BY_WIDTH(width,
        for (size_t i = 0; i < n; i++)
            for (int k = 0; k < PARTS; k++)
                sum[k] += rows[(size_t)((const event_t *)events)[i] * PARTS + k])
    for (int k = 0; k < PARTS; k++)
        ((sums *)total)[k] = sum[k];
}

void CRN_SIMD(crn_running_sums)(
    const crn_effects *effects, const void *events, int width, size_t n, const int64_t *stops, size_t n_stops,
    int64_t *rows, int64_t *total, uint32_t *tallies)
{
    const size_t n_columns = effects->n_columns, long_stretch = LONG_STRETCH + EVENTS_PER_TYPE * effects->n_types;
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
        /* A copy of fixed length is quicker, and later rows overwrite its excess. */
        if (n_columns <= CRN_NARROW && (n_stops - k) * n_columns >= CRN_NARROW)
            for (int part = 0; part < PARTS; part++)
                ((sums *)(rows + k * n_columns))[part] = ((sums *)total)[part];
        else
            memcpy(rows + k * n_columns, total, n_columns * sizeof *total);
    }
}
