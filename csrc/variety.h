/* Counts of small values, and of the distinct types in windows. */
#ifndef CRN_VARIETY_H
#define CRN_VARIETY_H

#include "windows.h"

/* Adds to `counts[v]` the number of `values` equal to v. Takes time for each v from the least to the greatest. */
CRN_DISPATCHED(void, crn_count_values, (values, n_values, counts),
               const uint8_t *values, size_t n_values, int64_t *counts)

/* Adds to `counts[k]` the number of windows with k distinct types. `tally` has a zero for each type, and is
 * left so. */
CRN_DISPATCHED(void, crn_count_varieties, (windows, n_types, tally, counts),
               const crn_windows *windows, size_t n_types, uint32_t *tally, int64_t *counts)

#endif
