/* Counts in tables that have a cell for every code. */
#include "windows.h"

enum { GRAM_TILE = 2048, UNROLLED = 8, AHEAD = 32 };

void CRN_SIMD(crn_count_grams)(const crn_windows *windows, uint16_t base, uint32_t *counts)
{
    _Alignas(64) uint16_t codes[GRAM_TILE];
    const size_t length = windows->length, stride = windows->stride, per_tile = (GRAM_TILE - 1) / stride + 1;
    for (size_t first = 0; first < windows->count; first += per_tile) {
        const size_t count = windows->count - first < per_tile ? windows->count - first : per_tile;
        const size_t starts = (count - 1) * stride + 1;
        const uint8_t *restrict events = (const uint8_t *)windows->events + first * stride;
        /* Coding every start in vectors costs less than coding the wanted ones singly. */
        for (size_t i = 0; i < starts; i++)
            codes[i] = events[i];
        for (size_t k = 1; k < length; k++)
            for (size_t i = 0; i < starts; i++)
                codes[i] = (uint16_t)(codes[i] * base + events[i + k]);
#pragma GCC unroll 4
        for (size_t i = 0; i < count; i++)
            counts[codes[i * stride]]++;
    }
}

size_t CRN_SIMD(crn_count_bytes)(const uint64_t *restrict codes, size_t count, uint8_t *restrict cells,
                                 uint32_t *restrict carries)
{
    size_t n_carries = 0, i = 0;
    for (; i + UNROLLED + AHEAD <= count; i += UNROLLED)
#pragma GCC unroll 8
        for (size_t k = 0; k < UNROLLED; k++) {
            __builtin_prefetch(cells + codes[i + k + AHEAD], 1);
            if (__builtin_expect(++cells[codes[i + k]] == 0, 0))
                carries[n_carries++] = (uint32_t)codes[i + k];
        }
    for (; i < count; i++)
        if (++cells[codes[i]] == 0)
            carries[n_carries++] = (uint32_t)codes[i];
    return n_carries;
}
