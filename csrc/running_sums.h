/* Sums of what events add to some columns, such as the counts of species. */
#ifndef CRN_RUNNING_SUMS_H
#define CRN_RUNNING_SUMS_H

#include "windows.h"

enum { CRN_GROUP = 16, CRN_TALLIES = 4 };

/* Type e adds amount[k] to column[k] for start[e] <= k < start[e + 1]. With few columns, `dense` may hold the
 * same: for each CRN_GROUP columns, a row of that many values for each type. `dense_events` of them can be added
 * without overflow. */
typedef struct {
    size_t n_types, n_columns;
    const int32_t *start, *column, *amount;
    const int16_t *dense;
    size_t dense_events;
} crn_effects;

/* Row k gets the sums over the first stops[k] events, and `total` those over all. Stops never decrease.
 * `total` has CRN_GROUP values to spare, and `tallies` CRN_TALLIES for each type. Both come as zeros. */
CRN_DISPATCHED(void, crn_running_sums, (effects, events, width, n, stops, n_stops, rows, total, tallies),
               const crn_effects *effects, const void *events, int width, size_t n, const int64_t *stops,
               size_t n_stops, int64_t *rows, int64_t *total, uint32_t *tallies)

#endif
