/* Counts the events in and around chosen windows: see crnfast/causal/surroundings.py. */
#ifndef CRN_SURROUNDINGS_H
#define CRN_SURROUNDINGS_H

#include <stddef.h>
#include <stdint.h>

#include "isa.h"

/* The sums for each column of event types. */
enum { CRN_NEAR_BEFORE, CRN_NEAR_AFTER, CRN_FAR, CRN_OBSERVED, CRN_VARIANCE, CRN_SUMS };

/* A window of `span` events has its response of `length` at `offset`. Its frame adds 2 `reach` on each side. */
typedef struct {
    size_t span, offset, length, reach;
} crn_frame;

typedef struct {
    const void *events;
    int width;
    const uint32_t *columns; /* By event type. */
    size_t n_columns;
    /* Each has room for the events, a frame and CRN_SLACK more, and `weights` for four times that. */
    int32_t *started;
    float *squares, *smooth, *weights;
} crn_surroundings;
enum { CRN_SLACK = 8 };

typedef struct {
    double n_windows, sum_of_squares, sum_of_fourths;
} crn_weights;

/* Adds to `sums` (columns x CRN_SUMS) and `weights` the frames at the ascending `starts`. */
CRN_DISPATCHED(void, crn_add_surroundings, (piece, frame, starts, n_starts, sums, weights),
               const crn_surroundings *piece, const crn_frame *frame, const int64_t *starts, size_t n_starts,
               double *sums, crn_weights *weights)

#endif
