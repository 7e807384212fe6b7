/* Several ways to count the distinct types in windows. The one that costs least for the sizes is chosen. */
#include <string.h>

#include "simd.h"
#include "variety.h"

enum { TILE = 4096, LONGEST_BY_BITS = 2048, LONGEST_BY_GAPS = 127, AT_ONCE = 4, SLACK = 256 };

typedef uint8_t bytes CRN_VECTOR;
typedef int8_t signed_bytes CRN_VECTOR;

CRN_INLINE int64_t sum_of(bytes values)
{
    uint32_t sum = 0;
    uint8_t each[sizeof values];
    memcpy(each, &values, sizeof values);
    for (size_t k = 0; k < sizeof values; k++)
        sum += each[k];
    return sum;
}

void CRN_SIMD(crn_count_values)(const uint8_t *values, size_t n_values, int64_t *counts)
{
    while (n_values >= sizeof(bytes)) {
        const size_t n_vectors = n_values / sizeof(bytes) < 255 ? n_values / sizeof(bytes) : 255;
        const size_t n = n_vectors * sizeof(bytes);
        uint8_t least = 255, most = 0;
        for (size_t i = 0; i < n; i++) {
            least = values[i] < least ? values[i] : least;
            most = values[i] > most ? values[i] : most;
        }
        for (int first = least; first <= most; first += AT_ONCE) {
            bytes found[AT_ONCE] = {{0}};
            _Pragma("GCC unroll 2")
            for (size_t i = 0; i < n_vectors; i++)
                for (int v = 0; v < AT_ONCE; v++)
                    found[v] -= (bytes)(((const bytes *)values)[i] == (uint8_t)(first + v));
            for (int v = 0; v < AT_ONCE && first + v <= most; v++)
                counts[first + v] += sum_of(found[v]);
        }
        values += n, n_values -= n;
    }
    for (size_t i = 0; i < n_values; i++)
        counts[values[i]]++;
}

/* 1 << (id % 8), and the number of bits that are set. */
#ifdef __AVX2__
#define LOOK_UP(indices, ...) \
    (bytes)_mm256_shuffle_epi8((__m256i)(bytes){__VA_ARGS__, __VA_ARGS__}, (__m256i)(indices))

CRN_INLINE bytes bit_of(bytes ids) { return LOOK_UP(ids & 7, 1, 2, 4, 8, 16, 32, 64, 128, 0, 0, 0, 0, 0, 0, 0, 0); }
CRN_INLINE bytes in_nibble(bytes bits) { return LOOK_UP(bits, 0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4); }
CRN_INLINE bytes n_bits(bytes bits) { return in_nibble(bits & 15) + in_nibble(bits >> 4); }
#else
CRN_INLINE bytes bit_of(bytes ids)
{
    bytes bit = (ids & 1) + 1;
    bit ^= (bit ^ bit << 2) & (bytes)((ids & 2) == 2);
    return bit ^ ((bit ^ bit << 4) & (bytes)((ids & 4) == 4));
}

CRN_INLINE bytes n_bits(bytes bits)
{
    bits -= bits >> 1 & 0x55;
    bits = (bits & 0x33) + (bits >> 2 & 0x33);
    return (bits + (bits >> 4)) & 15;
}
#endif

#define AT(array, index) (*(bytes *)((array) + (index)))

/* Eight types at a time, each a bit. The bits of runs of 4, 16, 64 ... events are joined up to a window's. */
static void by_bits(const uint8_t *events, size_t length, size_t n_starts, size_t n_types, uint8_t *varieties)
{
    _Alignas(64) uint8_t bits[TILE + LONGEST_BY_BITS + SLACK];
    const size_t span = n_starts + length - 1;
    memset(varieties, 0, n_starts);
    for (size_t first = 0; first < n_types; first += 8) {
        size_t i = 0;
        for (; i + sizeof(bytes) <= span; i += sizeof(bytes)) {
            const bytes ids = AT(events, i);
            AT(bits, i) = bit_of(ids) & (bytes)((ids & 0xF8) == (uint8_t)first);
        }
        for (; i < span; i++)
            bits[i] = (events[i] & 0xF8) == first ? 1 << (events[i] & 7) : 0;
        size_t run = 1;
        for (; 4 * run < length; run *= 4)
            for (i = 0; i + 4 * run <= span; i += sizeof(bytes))
                AT(bits, i) |= AT(bits, i + run) | AT(bits, i + 2 * run) | AT(bits, i + 3 * run);
        const size_t last = length - run, second = run < last ? run : last, third = last - second;
        for (i = 0; i < n_starts; i += sizeof(bytes)) {
            const bytes all = AT(bits, i) | AT(bits, i + second) | AT(bits, i + third) | AT(bits, i + last);
            AT(varieties, i) += n_bits(all);
        }
    }
}

/* An event is the last of its type in a window if the gap to the next of that type reaches past the window. */
static void by_gaps(const void *first_event, int width, size_t length, size_t n_starts, uint8_t *varieties)
{
    _Alignas(64) int8_t gaps[TILE + 2 * SLACK];
    const size_t span = n_starts + length - 1;
    CRN_BY_WIDTH(width, {
        typedef event_t ids CRN_VECTOR;
        enum { STEP = AT_ONCE * sizeof(ids) / sizeof(event_t) };
        _Alignas(64) event_t events[TILE + 3 * SLACK], found[STEP];
        memcpy(events, first_event, span * sizeof *events);
        memset(events + span, 0, 2 * SLACK * sizeof *events);
        for (size_t i = 0; i < span; i += STEP) {
            ids own[AT_ONCE], gap[AT_ONCE] = {{0}};
            memcpy(own, events + i, sizeof own);
            /* Counts down from 0 the events before the next equal one. */
            for (size_t k = length - 1; k > 0; k--)
                for (int v = 0; v < AT_ONCE; v++)
                    gap[v] = (gap[v] - 1) & ~(ids)(((ids *)(events + i + k))[v] == own[v]);
            memcpy(found, gap, sizeof gap);
            for (size_t k = 0; k < STEP; k++)
                gaps[i + k] = (int8_t)found[k];
        }
    })
    for (size_t i = 0; i < n_starts; i += AT_ONCE * sizeof(bytes)) {
        signed_bytes sums[AT_ONCE] = {{0}}, bound = (signed_bytes){0} + (int8_t)(2 - length);
        for (size_t k = 0; k < length; k++, bound += 1)
            for (int v = 0; v < AT_ONCE; v++)
                sums[v] -= ((signed_bytes *)(gaps + i + k))[v] < bound;
        memcpy(varieties + i, sums, sizeof sums);
    }
}

#ifdef __AVX2__
/* For windows of 8 or more events that overlap little: 32 types at a time, each a bit of a word. */
static void by_words(const crn_windows *windows, size_t n_types, int64_t *restrict counts)
{
    const size_t length = windows->length, stride = windows->stride, count = windows->count;
    const uint8_t *events = windows->events;
    for (size_t w = 0; w < count; w++, events += stride) {
        size_t variety = 0;
        for (size_t first = 0; first < n_types; first += 32) {
#define BITS(k) _mm256_sllv_epi32(_mm256_set1_epi32(1), _mm256_set1_epi32(first) ^ \
                                  _mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i *)(events + (k)))))
            __m256i bits = BITS(length - 8);
            for (size_t k = 0; k + 8 < length; k += 8)
                bits |= BITS(k);
            const __m128i half = _mm256_castsi256_si128(bits) | _mm256_extracti128_si256(bits, 1);
            const uint64_t quarter = half[0] | half[1];
            variety += __builtin_popcount(quarter | quarter >> 32);
        }
        counts[variety]++;
    }
}
#endif

static void by_rolling(const crn_windows *windows, uint32_t *restrict tally, int64_t *restrict counts)
{
    const size_t length = windows->length, stride = windows->stride, span = crn_windows_span(windows);
    CRN_BY_WIDTH(windows->width, {
        const event_t *restrict events = windows->events;
        size_t variety = 0;
        for (size_t i = 0; i < length; i++)
            variety += !tally[events[i]]++;
        counts[variety]++;
        for (size_t i = length, left = stride; i < span; i++) {
            variety -= !--tally[events[i - length]];
            variety += !tally[events[i]]++;
            if (!--left)
                counts[variety]++, left = stride;
        }
        for (size_t i = span - length; i < span; i++)
            tally[events[i]] = 0;
    })
}

/* Each window stamps its types with its own number. */
static void by_stamps(const crn_windows *windows, size_t n_types, uint32_t *restrict stamps, int64_t *restrict counts)
{
    const size_t length = windows->length, stride = windows->stride, count = windows->count;
    CRN_BY_WIDTH(windows->width, {
        const event_t *restrict events = windows->events;
        for (uint32_t stamp = 1; stamp <= count; stamp++, events += stride) {
            size_t variety = 0;
            _Pragma("GCC unroll 4")
            for (size_t k = 0; k < length; k++) {
                variety += stamps[events[k]] < stamp;
                stamps[events[k]] = stamp;
            }
            counts[variety]++;
        }
    })
    memset(stamps, 0, n_types * sizeof *stamps);
}

static void by_tiles(const crn_windows *windows, size_t n_types, int in_bits, int64_t *counts)
{
    const size_t length = windows->length, stride = windows->stride;
    _Alignas(64) uint8_t varieties[TILE + SLACK];
    const size_t per_tile = (TILE - 1) / stride + 1;
    for (size_t first = 0; first < windows->count; first += per_tile) {
        const crn_windows tile = crn_windows_part(windows, first, per_tile);
        const size_t n_starts = (tile.count - 1) * stride + 1;
        if (in_bits)
            by_bits(tile.events, length, n_starts, n_types, varieties);
        else
            by_gaps(tile.events, tile.width, length, n_starts, varieties);
        for (size_t i = 1; stride > 1 && i < tile.count; i++)
            varieties[i] = varieties[i * stride];
        CRN_SIMD(crn_count_values)(varieties, tile.count, counts);
    }
}

void CRN_SIMD(crn_count_varieties)(const crn_windows *windows, size_t n_types, uint32_t *tally, int64_t *counts)
{
    const size_t length = windows->length, stride = windows->stride;
    /* Rough cycles for each event of the span. */
    const double never = 1e9, rolling = 6, stamps = 1.6 * length / stride;
    const double bits = n_types < 256 && windows->width == 1 && length <= LONGEST_BY_BITS
                            ? (n_types + 7) / 8 * (length <= 64 ? 9.0 : 14.0) / sizeof(bytes) : never;
    const double gaps = length <= LONGEST_BY_GAPS ? (0.9 * windows->width + 0.8) * length / sizeof(bytes) : never;
    const double in_vectors = bits < gaps ? bits : gaps;
#ifdef __AVX2__
    const double words = (n_types + 31) / 32 * (length / 6.0 + 4) / stride;
    if (windows->width == 1 && length >= 8 && words < in_vectors && words < stamps && words < rolling) {
        by_words(windows, n_types, counts);
        return;
    }
#endif
    if (stamps <= rolling && stamps <= in_vectors)
        by_stamps(windows, n_types, tally, counts);
    else if (rolling <= in_vectors)
        by_rolling(windows, tally, counts);
    else
        by_tiles(windows, n_types, bits < gaps, counts);
}
