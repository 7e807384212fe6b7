/* Marks: one bit for each event of a batch, 64 to a word, set where the event is of some chosen types. */
#ifndef CRN_MARKS_H
#define CRN_MARKS_H

#include "windows.h"

/* The chosen types, as a byte of 0 or 255 for each type, and as ranges of consecutive ids. */
typedef struct {
    const uint8_t *is_member;
    const uint32_t *firsts, *lasts;
    size_t n_ranges;
} crn_types;

/* Returns the number of marks. The spare bits of the last word are clear. */
CRN_DISPATCHED(size_t, crn_mark, (types, events, width, n, marks),
               const crn_types *types, const void *events, int width, size_t n, uint64_t *marks)

/* Copies the marked values, of 1, 2, 4 or 8 bytes each. */
CRN_DISPATCHED(void, crn_keep, (marks, n_words, values, width, kept),
               const uint64_t *marks, size_t n_words, const void *values, int width, void *kept)

/* For each of the `n_waits` events in `from`, the time until the next later one in `to`, or else until `next`. */
CRN_DISPATCHED(void, crn_waits, (from, to, n_words, times, next, waits, n_waits),
               const uint64_t *from, const uint64_t *to, size_t n_words, const double *times, double next,
               double *waits, size_t n_waits)

/* Keeps only the starts that open an episode and the ends that close one, and returns how many starts remain. */
CRN_DISPATCHED(size_t, crn_alternate, (starts, ends, n_words, is_open),
               uint64_t *starts, uint64_t *ends, size_t n_words, int is_open)

/* Where marks are: an index, the number of counted events and perhaps a time for each. */
typedef struct {
    int64_t *indices, *counts;
    double *times;
} crn_places;

/* Indices start at `first_index`, and counts of the earlier `counted` marks at `first_count`. `inclusive` counts
 * one at the index itself too. `times` may be NULL. */
CRN_DISPATCHED(void, crn_locate, (marks, counted, n_words, times, inclusive, first_index, first_count, places),
               const uint64_t *marks, const uint64_t *counted, size_t n_words, const double *times, int inclusive,
               int64_t first_index, int64_t first_count, crn_places places)

#endif
