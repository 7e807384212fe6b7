#include "variates.h"

#include "simd.h"

static const uint64_t ONE = 0x3ff0000000000000;

/* One step of xoshiro256+ (Blackman and Vigna) in each lane, as a double in [1, 2). Its weak low bits are dropped. */
CRN_INLINE f64x4 next(u64x4 s[4])
{
    u64x4 bits = s[0] + s[3], shifted = s[1] << 17;
    s[2] ^= s[0];
    s[3] ^= s[1];
    s[1] ^= s[2];
    s[0] ^= s[3];
    s[2] ^= shifted;
    s[3] = s[3] << 45 | s[3] >> 19;
    return (f64x4)(bits >> 12 | ONE);
}

/* Splits x into 2^exponent * m, with m in [sqrt(1/2), sqrt(2)), and returns (1 - m) / (1 + m). */
CRN_INLINE f64x4 reduce(f64x4 x, f64x4 *exponent)
{
    const uint64_t root_half = 0x3fe6a09e667f3bcd, two_to_52 = 0x4330000000000000;
    u64x4 biased = ((u64x4)x + (ONE - root_half)) >> 52;
    f64x4 m = (f64x4)((u64x4)x + ONE - (biased << 52));
    *exponent = (f64x4)(biased | two_to_52) - (0x1p52 + 1023);
    return (1.0 - m) / (1.0 + m);
}

/* -log(x) to a few ulps, from what `reduce` gave: -log(m) = 2 atanh(s), whose series needs ten terms since
 * s^2 < 0.03. The C library's log is slower, and differs between processors. */
CRN_INLINE f64x4 minus_log(f64x4 s, f64x4 exponent)
{
    f64x4 z = s * s, z2 = z * z, z4 = z2 * z2;
    f64x4 low = (2.0 + z * (2.0 / 3)) + z2 * (2.0 / 5 + z * (2.0 / 7));
    f64x4 middle = (2.0 / 9 + z * (2.0 / 11)) + z2 * (2.0 / 13 + z * (2.0 / 15));
    f64x4 high = 2.0 / 17 + z * (2.0 / 19);
    return s * (low + z4 * (middle + z4 * high)) - exponent * 0.6931471805599453;
}

void CRN_SIMD(crn_variates_refill)(crn_variates *self)
{
    u64x4 *saved = (u64x4 *)self->state, state[8];
    f64x4 *uniform = (f64x4 *)self->uniform, *exponential = (f64x4 *)self->exponential, exponents[CRN_BLOCK / 4];
    CRN_UNROLL for (int i = 0; i < 8; i++) state[i] = saved[i];
    /* Two loops with short chains overlap better than one with a long chain. */
    for (int i = 0; i < CRN_BLOCK / 4; i++)
        exponential[i] = reduce(next(state + 4) - (1.0 - 0x1p-53), &exponents[i]);
    for (int i = 0; i < CRN_BLOCK / 4; i++) {
        uniform[i] = next(state) - 1.0;
        exponential[i] = minus_log(exponential[i], exponents[i]);
    }
    CRN_UNROLL for (int i = 0; i < 8; i++) saved[i] = state[i];
}
