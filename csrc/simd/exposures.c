#include "exposures.h"

#include <math.h>
#include <stddef.h>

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

/* Brings up to date all that must be so before a species changes. */
CRN_INLINE void settle(const crn_exposures *self, uint32_t place, double time)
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
}

/* A store of the whole vector reaches later loads of it at once, and one of a lane would not. */
CRN_INLINE f64x4 add(crn_block *blocks, uint32_t place, double amount)
{
    return VECTOR(blocks[place / 4].count) += amount * UNIT[place % 4];
}

CRN_INLINE void tally(const crn_exposures *self, double *row, size_t n_blocks, double step)
{
    for (size_t k = 0; k < n_blocks; k++) {
        crn_block *block = &self->blocks[k];
        VECTOR(row + 4 * k) += VECTOR(block->integral) += VECTOR(block->count) * step;
    }
}

/* The integral of x y is x Y at the end, less each jump of x times Y at its time. This takes off the jumps. */
static void settle_tallies(const crn_exposures *self, size_t n_blocks, double time)
{
    for (size_t k = 0; k < n_blocks; k++)
        VECTOR(self->blocks[k].since) = (f64x4){time, time, time, time};
    for (int32_t event = 0; event < self->n_types; event++) {
        const double *row = self->tallies + 4 * n_blocks * event;
        for (int32_t k = self->types[event].first_change; k < self->types[event].end_change; k++) {
            crn_dependents own = self->dependents[self->change_place[k]];
            for (crn_pairs *pairs = self->pairs + own.first_pairs; pairs < self->pairs + own.end_pairs; pairs++)
                VECTOR(pairs->sum) -= (double)self->change_amount[k] * VECTOR(row + 4 * pairs->block);
        }
    }
}

CRN_INLINE void walk(crn_exposures *result, const void *events, int width, const double *times, int64_t n,
                     double t_end, int by_tallies)
{
    /* Stores of vectors may alias anything, so the pointers stay in registers only as a local copy. */
    const crn_exposures copy = *result, *self = &copy;
    const size_t n_blocks = (self->n_places + 3) / 4;
    double product = 1, logarithm = 0, last_time = self->blocks[0].since[0];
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
        if (by_tallies)
            tally(self, self->tallies + 4 * n_blocks * event, n_blocks, time - last_time);
        last_time = time;
        for (int32_t k = type.first_change; k < type.end_change; k++) {
            if (!by_tallies)
                settle(self, self->change_place[k], time);
            signs |= (u64x4)add(self->blocks, self->change_place[k], self->change_amount[k]);
        }
    }
    if (by_tallies)
        settle_tallies(self, n_blocks, last_time);
    for (int32_t place = 0; place < self->n_places; place++)
        settle(self, place, t_end);
    result->log_monomials = logarithm + log(product);
    result->went_negative = (signs[0] | signs[1] | signs[2] | signs[3]) >> 63;
}

void CRN_SIMD(crn_exposures_walk)(crn_exposures *self, const void *events, int width, const double *times, int64_t n,
                                  double t_end)
{
    if (self->tallies)
        walk(self, events, width, times, n, t_end, 1);
    else
        walk(self, events, width, times, n, t_end, 0);
}
