#include "variates.h"

#define CRN_WIDTH 4
#include "random.h"

void CRN_SIMD(crn_variates_refill)(crn_variates *self)
{
    words *saved = (words *)self->state, state[8];
    reals *uniform = (reals *)self->uniform, *exponential = (reals *)self->exponential, exponents[CRN_BLOCK / 4];
    CRN_UNROLL for (int i = 0; i < 8; i++) state[i] = saved[i];
    /* Two loops with short chains overlap better than one with a long chain. */
    for (int i = 0; i < CRN_BLOCK / 4; i++)
        exponential[i] = reduce(next_positive(state + 4), &exponents[i]);
    for (int i = 0; i < CRN_BLOCK / 4; i++) {
        uniform[i] = next_uniform(state);
        exponential[i] = minus_log(exponential[i], exponents[i]);
    }
    CRN_UNROLL for (int i = 0; i < 8; i++) saved[i] = state[i];
}
