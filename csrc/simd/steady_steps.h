/* What the methods of csrc/steady.h share. */
#ifndef CRN_STEADY_STEPS_H
#define CRN_STEADY_STEPS_H

#include "each_lane.h"
#include "steady.h"

#define EACH_SPECIES for (ptrdiff_t i = 0; i < self->pattern->n; i++)
/* For a lane's decisions, which branch. */
#define EACH_LANE_WITH(wanted) for (int lane = 0; lane < width; lane++) if (self->outcome[lane] == (wanted))

/* Keeps a ratio of two zeros finite. An amount below it counts as none. */
static const double TINY = 1e-200;

CRN_INLINE double *vector(int width, const crn_steady *self, int number)
{
    return self->vectors + (ptrdiff_t)number * self->pattern->n * width;
}

CRN_INLINE void copy(int width, const crn_steady *self, double *to, const double *from)
{
    memcpy(to, from, sizeof(double) * self->pattern->n * width);
}

CRN_INLINE void factor(crn_steady *self, const double *shift)
{
    CRN_SIMD(crn_lu_factor)(self->pattern, self->width, self->matrix, shift, &self->lu);
}

CRN_INLINE void solve(const crn_steady *self, const double *b, double *x)
{
    CRN_SIMD(crn_lu_solve)(self->pattern, self->width, &self->lu, b, x);
}

/* Sets `mask` to 1 in the lanes with that outcome and to 0 in the rest, and says if there are any. */
CRN_INLINE int select_lanes(int width, const crn_steady *self, crn_outcome outcome, double *mask)
{
    int any = 0;
    EACH_LANE mask[lane] = self->outcome[lane] == outcome, any |= self->outcome[lane] == outcome;
    return any;
}

CRN_INLINE void find_largest(int width, const crn_steady *self, const double *values, double *restrict largest)
{
    EACH_LANE largest[lane] = 0;
    EACH_SPECIES EACH_LANE largest[lane] = larger(largest[lane], fabs(values[AT(i)]));
}

/* The largest entry in the rows of rate equations, which is about the fastest rate. */
CRN_INLINE void find_fastest_rate(int width, const crn_steady *self, double *restrict rate)
{
    const crn_lu_pattern *pattern = self->pattern;
    EACH_LANE rate[lane] = 0;
    EACH_SPECIES if (pattern->shifted[pattern->order[i]])
        for (ptrdiff_t q = pattern->matrix_start[i]; q < pattern->matrix_start[i + 1]; q++) {
            const ptrdiff_t entry = pattern->matrix_entry[q];
            EACH_LANE rate[lane] = larger(rate[lane], fabs(self->matrix[AT(entry)]));
        }
}

/* A number from 0.5 to 1 for each species, with no pattern that a model could share. */
CRN_INLINE double scattered(uint64_t i)
{
    i = (i + 1) * 0x9e3779b97f4a7c15u;
    i = (i ^ i >> 29) * 0xd6e8feb86659fd93u;
    return 0.5 + (double)(int64_t)(i >> 12) * 0x1p-53;
}

CRN_INLINE double scattered_with_sign(uint64_t i)
{
    const double share = 4 * scattered(i) - 3;
    return 0.5 * (share + copysign(1, share));
}

CRN_INLINE void record(const crn_steady *self)
{
    const int width = 1;
    if (self->record) {
        double residual;
        find_largest(width, self, self->balance, &residual);
        self->record(self->owner, residual);
    }
}

#endif
