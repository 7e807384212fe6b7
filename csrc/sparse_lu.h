/* LU factors of a sparse matrix whose pattern and order of pivots are fixed, for one matrix or several in lanes.
 *
 * `width` is 1 or CRN_WIDE, the lane is the last index of every array of doubles, and a lane's result is the same
 * at either width. Rows and columns are numbered in the order of the pivots, and vectors in the caller's order.
 */
#ifndef CRN_SPARSE_LU_H
#define CRN_SPARSE_LU_H

#include "kinetics.h"

typedef struct {
    int32_t n;
    const int32_t *order;                        /* The caller's index of each pivot. */
    const int32_t *matrix_start, *matrix_column; /* The matrix, in compressed rows. */
    const int32_t *matrix_entry;                 /* The caller's index of each of those entries. */
    const int32_t *start, *diagonal, *column;    /* Both factors, with sorted columns. */
    const int32_t *tail;                         /* From here on, a row of U has consecutive columns. */
    const int32_t *leads;                        /* Whether this row of U and the next three end in the same columns. */
    const double *shifted;                       /* By the caller's index: 1 if the row takes the shift, else 0. */
} crn_lu_pattern;

typedef struct {
    double *values; /* The diagonal holds the inverses of the pivots. */
    double *nudges; /* By the caller's index: what replaced a pivot that was lost in rounding, else 0. */
    double *row;    /* Scratch for n values, which must be zero at first. */
    double *sweep;  /* Scratch for n values. */
    double sign[CRN_WIDE];        /* Of the determinant. */
    double n_negative[CRN_WIDE];  /* Of pivots in shifted rows, less n for each in the others. */
    double least_entry[CRN_WIDE]; /* On the shifted diagonal. */
    double nudged[CRN_WIDE];      /* 1 if there are nudges, else 0. */
} crn_lu;

/* Factors `matrix` with each lane's `shift` added to the diagonal of the shifted rows. */
CRN_DISPATCHED(void, crn_lu_factor, (pattern, width, matrix, shift, self), const crn_lu_pattern *pattern, int width,
               const double *matrix, const double *shift, crn_lu *self)
/* `x` may be `b`. */
CRN_DISPATCHED(void, crn_lu_solve, (pattern, width, self, b, x), const crn_lu_pattern *pattern, int width,
               const crn_lu *self, const double *b, double *x)

#endif
