#include "marks.h"

#include <string.h>

#include "simd.h"

/* Each range of ids takes a pass of comparisons. With more than these, looking each event up is quicker. */
enum { MOST_RANGES = 12, WORDS_AT_ONCE = 64, WORDS_AHEAD = 6 };

#define EACH_BIT(bit, word) \
    for (uint64_t rest = (word), bit; rest && (bit = __builtin_ctzll(rest), 1); rest &= rest - 1)

/* The word for 64 bytes of 0 or 255. */
CRN_INLINE uint64_t packed(const uint8_t *flags)
{
#ifdef __AVX2__
    uint32_t low = _mm256_movemask_epi8(_mm256_loadu_si256((const __m256i *)flags));
    uint32_t high = _mm256_movemask_epi8(_mm256_loadu_si256((const __m256i *)flags + 1));
    return (uint64_t)high << 32 | low;
#else
    uint64_t word = 0;
    for (int k = 0; k < 8; k++) {
        uint64_t eight;
        memcpy(&eight, flags + 8 * k, 8);
        word |= ((eight & 0x8040201008040201) * 0x0101010101010101 >> 56) << 8 * k;
    }
    return word;
#endif
}

size_t CRN_SIMD(crn_mark)(const crn_types *types, const void *events, int width, size_t n, uint64_t *marks)
{
    uint8_t flags[64 * WORDS_AT_ONCE] __attribute__((aligned(64)));
    size_t n_marks = 0;
    for (size_t done = 0; done < n; done += sizeof flags) {
        size_t count = n - done < sizeof flags ? n - done : sizeof flags;
        memset(flags, 0, sizeof flags);
        CRN_BY_WIDTH(width,
            const event_t *ids = (const event_t *)events + done;
            if (types->n_ranges > MOST_RANGES)
                for (size_t i = 0; i < count; i++)
                    flags[i] = types->is_member[ids[i]];
            else
                for (size_t range = 0; range < types->n_ranges; range++) {
                    const event_t first = types->firsts[range], span = types->lasts[range] - first;
                    for (size_t i = 0; i < count; i++)
                        flags[i] |= -((event_t)(ids[i] - first) <= span);
                })
        for (size_t i = 0; i < count; i += 64)
            n_marks += __builtin_popcountll(*marks++ = packed(flags + i));
    }
    return n_marks;
}

/* Marked times lie too irregularly for the processor to fetch them ahead by itself. */
CRN_INLINE void fetch_ahead(const uint64_t *marks, size_t w, size_t n_words, const double *times)
{
    if (w < n_words && marks[w])
        for (int i = 0; i < 64; i += 8)
            __builtin_prefetch(times + 64 * w + i);
}

void CRN_SIMD(crn_keep)(const uint64_t *marks, size_t n_words, const void *values, int width, void *kept)
{
    if (width < 8) {
        CRN_BY_WIDTH(width,
            event_t *out = kept;
            for (size_t w = 0; w < n_words; w++)
                EACH_BIT(bit, marks[w])
                    *out++ = ((const event_t *)values)[64 * w + bit])
        return;
    }
    double *out = kept;
    for (size_t w = 0; w < n_words; w++) {
        const double *times = (const double *)values + 64 * w;
        fetch_ahead(marks, w + WORDS_AHEAD, n_words, values);
        EACH_BIT(bit, marks[w])
            *out++ = times[bit];
    }
}

void CRN_SIMD(crn_waits)(
    const uint64_t *from, const uint64_t *to, size_t n_words, const double *times, double next, double *waits,
    size_t n_waits)
{
    if (from == to) {
        /* Each mark ends the wait of the one before it. */
        double *out = waits, before = 0, none;
        double *wait = &none;
        for (size_t w = 0; w < n_words; w++) {
            fetch_ahead(from, w + WORDS_AHEAD, n_words, times);
            EACH_BIT(bit, from[w]) {
                const double time = times[64 * w + bit];
                *wait = time - before;
                before = time;
                wait = out++;
            }
        }
        *wait = next - before;
        return;
    }
    const double *beyond = &next;
    waits += n_waits;
    for (size_t w = n_words; w-- > 0;) {
        const double *here = times + 64 * w;
        double *out = waits -= __builtin_popcountll(from[w]);
        const uint64_t targets = to[w];
        fetch_ahead(from, w - WORDS_AHEAD, n_words, times);
        EACH_BIT(bit, from[w]) {
            uint64_t later = targets & -2ull << bit;
            const double *within = here + __builtin_ctzll(later | 1ull << 63);
            *out++ = *(later ? within : beyond) - here[bit];
        }
        beyond = targets ? here + __builtin_ctzll(targets) : beyond;
    }
}

size_t CRN_SIMD(crn_alternate)(uint64_t *starts, uint64_t *ends, size_t n_words, int is_open)
{
    size_t n_starts = 0;
    for (size_t w = 0; w < n_words; w++) {
        /* In this sum a start makes a carry, an end stops it and other events pass it on. */
        unsigned __int128 sum = (unsigned __int128)~ends[w] + starts[w] + is_open;
        uint64_t was_open = (uint64_t)sum ^ ~ends[w] ^ starts[w];
        is_open = sum >> 64;
        ends[w] &= was_open;
        n_starts += __builtin_popcountll(starts[w] &= ~was_open);
    }
    return n_starts;
}

void CRN_SIMD(crn_locate)(
    const uint64_t *marks, const uint64_t *counted, size_t n_words, const double *times, int inclusive,
    int64_t first_index, int64_t first_count, crn_places places)
{
    for (size_t w = 0; w < n_words; w++) {
        const uint64_t word = counted[w];
        if (times)
            fetch_ahead(marks, w + WORDS_AHEAD, n_words, times);
        EACH_BIT(bit, marks[w]) {
            *places.indices++ = first_index + 64 * w + bit;
            *places.counts++ = first_count + __builtin_popcountll(word & (((1ull + inclusive) << bit) - 1));
            if (times)
                *places.times++ = times[64 * w + bit];
        }
        first_count += __builtin_popcountll(word);
    }
}
