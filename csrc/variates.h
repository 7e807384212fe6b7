/* Uniform and exponential variates, made a block at a time. */
#ifndef CRN_VARIATES_H
#define CRN_VARIATES_H

#include <stdint.h>

#include "isa.h"

enum { CRN_BLOCK = 256 };

typedef struct {
    uint64_t state[2][4][4]; /* kind of variate, word, lane: eight xoshiro256+ generators */
    double uniform[CRN_BLOCK];     /* in [0, 1) */
    double exponential[CRN_BLOCK]; /* positive, with mean 1 */
} crn_variates;

/* The finaliser of SplitMix64: a bijection in which every input bit reaches every output bit. */
static inline uint64_t crn_mix(uint64_t z)
{
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    return z ^ z >> 31;
}

/* SplitMix64 itself, for the few choices that are made outside a method. */
static inline double crn_next_uniform(uint64_t *state) { return (crn_mix(*state += 0x9e3779b97f4a7c15) >> 11) * 0x1p-53; }

/* Every step is invertible, so different keys never share a generator's starting state. */
static inline void crn_variates_seed(crn_variates *self, uint64_t seed, uint64_t run, uint64_t leg)
{
    for (int generator = 0; generator < 8; generator++) {
        uint64_t words[4] = {seed, run, leg, (uint64_t)generator};
        for (int step = 0; step < 8; step++)
            words[step % 4] += crn_mix(words[(step + 3) % 4] + 0x9e3779b97f4a7c15 * (uint64_t)(step + 1));
        for (int word = 0; word < 4; word++)
            self->state[generator / 4][word][generator % 4] = words[word];
    }
}

CRN_DISPATCHED(void, crn_variates_refill, (self), crn_variates *self)

#endif
