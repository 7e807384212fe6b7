/* Codes of long windows, each made from the one before in constant time. */
#include "windows.h"

static const uint64_t MULTIPLIER = 0xD1342543DE82EF95;

static void roll_sequences(const crn_windows *windows, size_t starts, uint64_t *restrict codes)
{
    const size_t length = windows->length;
    CRN_BY_WIDTH(windows->width, {
        const event_t *restrict events = windows->events;
        uint64_t code = 0, leaving = 1;
        for (size_t k = 0; k < length; k++, leaving *= MULTIPLIER)
            code = code * MULTIPLIER + events[k];
        codes[0] = code;
        for (size_t i = 1; i < starts; i++)
            codes[i] = events[i - 1 + length] - events[i - 1] * leaving;
        /* Two steps at a time halve the chain of multiplications. */
        size_t i = 1;
        for (; i + 1 < starts; i += 2) {
            const uint64_t first = codes[i], both = first * MULTIPLIER + codes[i + 1];
            codes[i] = code * MULTIPLIER + first;
            codes[i + 1] = code = code * (MULTIPLIER * MULTIPLIER) + both;
        }
        if (i < starts)
            codes[i] += code * MULTIPLIER;
    })
}

static void roll_multisets(const crn_windows *windows, size_t starts, const uint64_t *restrict weights,
                           uint64_t empty_code, uint64_t *restrict codes)
{
    const size_t length = windows->length;
    CRN_BY_WIDTH(windows->width, {
        const event_t *restrict events = windows->events;
        uint64_t sum = codes[0] = 0;
        _Pragma("GCC unroll 8")
        for (size_t i = 1; i < starts + length; i++)
            codes[i] = sum += weights[events[i - 1]];
    })
    for (size_t i = 0; i < starts; i++)
        codes[i] = empty_code + codes[i + length] - codes[i];
}

static void roll_sets(const crn_windows *windows, size_t starts, const uint64_t *restrict weights,
                      uint32_t *restrict tally, uint64_t *restrict codes)
{
    const size_t length = windows->length;
    CRN_BY_WIDTH(windows->width, {
        const event_t *restrict events = windows->events;
        uint64_t code = 0;
        for (size_t k = 0; k + 1 < length; k++)
            code += weights[events[k]] & -(uint64_t)(tally[events[k]]++ == 0);
        for (size_t i = 0; i < starts; i++) {
            const event_t last = events[i + length - 1], first = events[i];
            codes[i] = code += weights[last] & -(uint64_t)(tally[last]++ == 0);
            code -= weights[first] & -(uint64_t)(--tally[first] == 0);
        }
        for (size_t k = 0; k + 1 < length; k++)
            tally[events[starts + k]] = 0;
    })
}

void CRN_SIMD(crn_rolling_codes)(const crn_windows *windows, int view, const uint64_t *weights,
                                 uint64_t empty_code, uint32_t *tally, uint64_t *codes)
{
    const size_t stride = windows->stride, count = windows->count, starts = (count - 1) * stride + 1;
    if (view == CRN_SEQUENCE)
        roll_sequences(windows, starts, codes);
    else if (view == CRN_MULTISET)
        roll_multisets(windows, starts, weights, empty_code, codes);
    else
        roll_sets(windows, starts, weights, tally, codes);
    for (size_t i = 1; stride > 1 && i < count; i++)
        codes[i] = codes[i * stride];
}
