#include "dwell.h"

#include "simd.h"

size_t CRN_SIMD(crn_integrate)(
    crn_integrals *integrals, double pivot, const void *events, int width, const double *times, size_t n,
    const double *steps)
{
    n -= n % 4;
    if (n == 0)
        return 0;
    const f64x4 zero = {0};
    f64x4 value = zero + integrals->value, first = zero, second = zero;
    f64x4 before = {integrals->time, times[0], times[1], times[2]};
    CRN_BY_WIDTH(width,
        const event_t *ids = events;
        for (size_t i = 0;;) {
            f64x4 step = {steps[ids[i]], steps[ids[i + 1]], steps[ids[i + 2]], steps[ids[i + 3]]};
            f64x4 earlier = CRN_SHUFFLE(zero, step, 0, 4, 2, 6), pair = step + CRN_SHUFFLE(step, step, 1, 0, 3, 2);
            f64x4 other_pair = crn_swap_halves(pair);
            f64x4 distance = value + (earlier + CRN_SHUFFLE(zero, other_pair, 0, 1, 6, 7)) - pivot;
            f64x4 weighted = (*(const f64x4 *)(times + i) - before) * distance;
            first += weighted;
            second += weighted * distance;
            value += pair + other_pair;
            if ((i += 4) == n)
                break;
            before = *(const f64x4 *)(times + i - 1);
        })
    integrals->value = value[0];
    integrals->time = times[n - 1];
    integrals->first += (first[0] + first[1]) + (first[2] + first[3]);
    integrals->second += (second[0] + second[1]) + (second[2] + second[3]);
    return n;
}
