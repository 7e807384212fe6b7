/* Variates in each of CRN_WIDTH lanes. A lane's values do not depend on the width. */
#ifndef CRN_RANDOM_H
#define CRN_RANDOM_H

#include "simd.h"

typedef double reals __attribute__((vector_size(8 * CRN_WIDTH), aligned(8), may_alias));
typedef uint64_t words __attribute__((vector_size(8 * CRN_WIDTH), aligned(8), may_alias));

static const uint64_t ONE = 0x3ff0000000000000;

/* One step of xoshiro256+ (Blackman and Vigna) in each lane, as a double in [1, 2). Its weak low bits are dropped. */
CRN_INLINE reals next_bits(words s[4])
{
    words bits = s[0] + s[3], shifted = s[1] << 17;
    s[2] ^= s[0];
    s[3] ^= s[1];
    s[1] ^= s[2];
    s[0] ^= s[3];
    s[2] ^= shifted;
    s[3] = s[3] << 45 | s[3] >> 19;
    return (reals)(bits >> 12 | ONE);
}

CRN_INLINE reals next_uniform(words state[4]) { return next_bits(state) - 1.0; }

/* In (0, 1), for a logarithm. */
CRN_INLINE reals next_positive(words state[4]) { return next_bits(state) - (1.0 - 0x1p-53); }

/* Splits x into 2^exponent * m, with m in [sqrt(1/2), sqrt(2)), and returns (1 - m) / (1 + m). */
CRN_INLINE reals reduce(reals x, reals *exponent)
{
    const uint64_t root_half = 0x3fe6a09e667f3bcd, two_to_52 = 0x4330000000000000;
    words biased = ((words)x + (ONE - root_half)) >> 52;
    reals m = (reals)((words)x + ONE - (biased << 52));
    *exponent = (reals)(biased | two_to_52) - (0x1p52 + 1023);
    return (1.0 - m) / (1.0 + m);
}

/* -log(x) to a few ulps, from what `reduce` gave: -log(m) = 2 atanh(s). The polynomial is a Chebyshev fit to
 * 2 atanh(s) / s for s^2 < 0.03. The C library's log is slower, and differs between processors. */
CRN_INLINE reals minus_log(reals s, reals exponent)
{
    reals z = s * s, z2 = z * z;
    reals low = (2.0000000000000004 + z * 0.6666666666655292) + z2 * (0.40000000061741614 + z * 0.2857141602110767);
    reals high = (0.22223434547517906 + z * 0.18121934431215214) + z2 * 0.16837659970680488;
    return s * (low + z2 * z2 * high) - exponent * 0.6931471805599453;
}

#endif
