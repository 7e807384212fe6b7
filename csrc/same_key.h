/* The exact comparison behind every hash of a window. */
#ifndef CRN_SAME_KEY_H
#define CRN_SAME_KEY_H

#include <string.h>

#ifdef __AVX2__
#include <immintrin.h>
#endif

#include "windows.h"

#ifdef __AVX2__
typedef uint8_t crn_bytes __attribute__((vector_size(32)));

/* For 16 to 32 events. Each lane holds an event of `a`, and counts its type up in `a` and down in `b`. */
static inline int crn_same_byte_multiset(const uint8_t *a, const uint8_t *b, size_t length)
{
    const crn_bytes types = (crn_bytes)_mm256_loadu2_m128i((const __m128i *)(a + length - 16), (const __m128i *)a);
    crn_bytes surplus = {0};
    for (size_t k = 0; k < length; k++)
        surplus += (crn_bytes)((types == b[k]) - (types == a[k]));
    return _mm256_testz_si256((__m256i)surplus, (__m256i)surplus);
}
#endif

/* Whether the windows at two places in `store` have the same key. `tally` is as in crn_table. */
static inline int crn_same_key(const void *store, int width, size_t length, int view, uint32_t *restrict tally,
                               size_t place, size_t other)
{
#ifdef __AVX2__
    if (view == CRN_MULTISET && width == 1 && 16 <= length && length <= 32 && other - place > 4)
        return crn_same_byte_multiset((const uint8_t *)store + place, (const uint8_t *)store + other, length);
#endif
    uint32_t differs = 0;
    CRN_BY_WIDTH(width, {
        const event_t *a = (const event_t *)store + place, *b = (const event_t *)store + other;
        if (view == CRN_SEQUENCE)
            return !memcmp(a, b, length * sizeof *a);
        if (view == CRN_MULTISET) {
            /* Equal multisets are often near neighbours, and the events that they share need no counting. */
            if (other - place < length) {
                b = a + length;
                length = other - place;
            }
            for (size_t k = 0; k < length; k++)
                tally[a[k]]++, tally[b[k]]--;
            for (size_t k = 0; k < length; k++)
                differs |= tally[a[k]];
        } else {
            for (size_t k = 0; k < length; k++)
                tally[a[k]] |= 1, tally[b[k]] |= 2;
            for (size_t k = 0; k < length; k++)
                differs |= (tally[a[k]] & tally[b[k]]) ^ 3;
        }
        if (differs || view == CRN_SET)
            for (size_t k = 0; k < length; k++)
                tally[a[k]] = tally[b[k]] = 0;
    })
    return !differs;
}

#endif
