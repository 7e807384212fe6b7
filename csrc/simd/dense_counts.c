/* Counts in tables that have a cell for every code. */
#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "windows.h"

enum { GRAM_TILE = 2048, STRETCHES = 4, AHEAD = 12, LINE = 64 };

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

size_t CRN_SIMD(crn_count_bytes)(const uint32_t *restrict codes, size_t count, uint8_t *restrict cells,
                                 uint32_t *restrict carries)
{
    /* Neighbours often share a cell and would wait for each other, so several stretches take turns. */
    const size_t stretch = count / STRETCHES;
    size_t n_carries = 0;
    for (size_t i = 0; i < stretch; i++) {
        const size_t ahead = i + AHEAD < stretch ? i + AHEAD : i;
#pragma GCC unroll 4
        for (size_t k = 0; k < STRETCHES; k++) {
            const uint32_t *own = codes + k * stretch;
            __builtin_prefetch(cells + own[ahead], 1);
            if (__builtin_expect(++cells[own[i]] == 0, 0))
                carries[n_carries++] = own[i];
        }
    }
    for (size_t i = STRETCHES * stretch; i < count; i++)
        if (++cells[codes[i]] == 0)
            carries[n_carries++] = codes[i];
    return n_carries;
}

/* One bit for each cell that is not 0, of up to a line of them. */
static inline uint64_t used_cells(const uint8_t *cells, size_t count)
{
#ifdef __SSE2__
    if (count == LINE) {
        uint64_t unused = 0;
        for (size_t k = 0; k < LINE; k += 16) {
            const __m128i some = _mm_loadu_si128((const __m128i *)(cells + k));
            unused |= (uint64_t)_mm_movemask_epi8(_mm_cmpeq_epi8(some, _mm_setzero_si128())) << k;
        }
        return ~unused;
    }
#endif
    uint8_t any = 0;
    for (size_t k = 0; k < count; k++)
        any |= cells[k];
    uint64_t used = 0;
    for (size_t k = 0; any && k < count; k++)
        used |= (uint64_t)(cells[k] != 0) << k;
    return used;
}

size_t CRN_SIMD(crn_list_bytes)(const uint8_t *restrict cells, size_t count, uint64_t *restrict codes,
                                int64_t *restrict values)
{
    size_t n_listed = 0;
    for (size_t first = 0; first < count; first += LINE) {
        uint64_t used = used_cells(cells + first, count - first < LINE ? count - first : LINE);
        for (; used; used &= used - 1) {
            codes[n_listed] = first + __builtin_ctzll(used);
            values[n_listed++] = cells[first + __builtin_ctzll(used)];
        }
    }
    return n_listed;
}
