/* Fluxes and their derivatives, for one state or for several in vector lanes.
 *
 * `width` is 1 or CRN_WIDE, and the lane is the last index of every array of doubles but the weights.
 */
#ifndef CRN_KINETICS_H
#define CRN_KINETICS_H

#include <stdint.h>

#include "isa.h"

enum { CRN_WIDE = 16 };

/* Product i is rates[reaction[i]] times the factors that `factor` lists from start[i] up to start[i + 1]. */
typedef struct {
    int32_t n;
    const int32_t *reaction, *start, *factor;
} crn_products;

/* Sum i is over k from start[i] up to start[i + 1], of weight[k] * x[index[k]]. */
typedef struct {
    int32_t n;
    const int32_t *start, *index;
    const double *weight;
} crn_sums;

CRN_DISPATCHED(void, crn_products_evaluate, (self, width, rates, factors, out), const crn_products *self,
               int width, const double *rates, const double *factors, double *out)
CRN_DISPATCHED(void, crn_sums_evaluate, (self, width, x, out), const crn_sums *self, int width, const double *x,
               double *out)

#endif
