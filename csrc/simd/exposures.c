#include "exposures.h"

#include <math.h>

#include "simd.h"

#define VECTOR(array) (*(f64x4 *)(array))
#define RARELY(condition) __builtin_expect(!!(condition), 0)

/* Monomials are multiplied up to this before one logarithm is taken of them all. */
#define LARGEST_PRODUCT 1e250

static const f64x4 UNIT[5] = {{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}, {0, 0, 0, 1}, {0, 0, 0, 0}};

CRN_INLINE double count_at(const crn_block *blocks, uint32_t place) { return blocks[place / 4].count[place % 4]; }

CRN_INLINE f64x4 integrals(const crn_block *block, double time)
{
    return VECTOR(block->integral) + VECTOR(block->count) * (time - VECTOR(block->since));
}

CRN_INLINE void settle_pairs(crn_pairs *pairs, const crn_block *blocks, double count, double time)
{
    f64x4 now = integrals(&blocks[pairs->block], time);
    VECTOR(pairs->sum) += (count - UNIT[pairs->own_lane]) * (now - VECTOR(pairs->settled));
    VECTOR(pairs->settled) = now;
}

CRN_INLINE double product_of_factors(const crn_exposures *self, int32_t first, int32_t end)
{
    double product = 1;
    for (int32_t k = first; k < end; k++)
        product *= count_at(self->blocks, self->factor_place[k]) - self->factor_offset[k];
    return product;
}

CRN_INLINE void settle_long(const crn_exposures *self, crn_long_monomial *monomial, double time)
{
    uint32_t place = self->factor_place[monomial->first];
    const crn_block *block = &self->blocks[place / 4];
    double now = block->integral[place % 4] + block->count[place % 4] * (time - block->since[0]);
    monomial->sum += product_of_factors(self, monomial->first + 1, monomial->end) * (now - monomial->settled);
    monomial->settled = now;
}

/* Returns the new counts of the species' block. */
CRN_INLINE f64x4 change(const crn_exposures *self, uint32_t place, double amount, double time)
{
    crn_dependents own = self->dependents[place];
    crn_block *block = &self->blocks[place / 4];
    double count = block->count[place % 4];
    int32_t k = own.first_pairs;
    do
        settle_pairs(&self->pairs[k], self->blocks, count, time);
    while (++k < own.end_pairs);
    for (k = own.first_long; RARELY(k < own.end_long); k++)
        settle_long(self, &self->longs[self->long_dependents[k]], time);
    VECTOR(block->integral) = integrals(block, time);
    VECTOR(block->since) = (f64x4){time, time, time, time};
    return VECTOR(block->count) += amount * UNIT[place % 4];
}

void CRN_SIMD(crn_exposures_walk)(crn_exposures *result, const void *events, int width, const double *times,
                                  int64_t n, double t_end)
{
    /* Stores of vectors may alias anything, so the pointers stay in registers only as a local copy. */
    const crn_exposures copy = *result, *self = &copy;
    double product = 1, logarithm = 0;
    u64x4 signs = {0};
    result->impossible = -1;
    for (int64_t i = 0; i < n; i++) {
        uint32_t event = width == 1   ? ((const uint8_t *)events)[i]
                         : width == 2 ? ((const uint16_t *)events)[i]
                                      : ((const uint32_t *)events)[i];
        crn_event_type type = self->types[event];
        double time = times[i];
        double monomial = count_at(self->blocks, type.first) * (count_at(self->blocks, type.second) - type.repeat);
        if (RARELY(type.long_monomial >= 0)) {
            const crn_long_monomial *factors = &self->longs[type.long_monomial];
            monomial = product_of_factors(self, factors->first, factors->end);
        }
        double next = product * monomial;
        if (RARELY(!(next > 0 && next < LARGEST_PRODUCT))) {
            if (!(monomial > 0) && result->impossible < 0)
                result->impossible = i;
            logarithm += log(product) + log(monomial);
            next = 1;
        }
        product = next;
        for (int32_t k = type.first_change; k < type.end_change; k++)
            signs |= (u64x4)change(self, self->change_place[k], self->change_amount[k], time);
    }
    for (int32_t place = 0; place < self->n_places; place++)
        change(self, place, 0, t_end);
    result->log_monomials = logarithm + log(product);
    result->went_negative = (signs[0] | signs[1] | signs[2] | signs[3]) >> 63;
}
