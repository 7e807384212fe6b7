/* Multisets as stars and bars, which are exact in one bit for each event and each type.
 *
 * A step removes one 0 and inserts another. Where, depends only on how many of the events between are of a
 * later type, and that is counted in vectors. */
#include <string.h>

#include "windows.h"

enum { WORD_BITS = 64, LANES = CRN_VECTOR_BYTES };

typedef int8_t bytes CRN_VECTOR;

static uint64_t code_of(const int8_t *window, size_t length, size_t n_types)
{
    uint8_t tally[WORD_BITS] = {0};
    for (size_t k = 0; k < length; k++)
        tally[window[k]]++;
    uint64_t code = 0;
    for (size_t type = 1; type < n_types; type++)
        code = (code << 1 | 1) << tally[type];
    return code;
}

static inline uint64_t step(uint64_t code, uint8_t removed, uint8_t inserted)
{
    code -= (code & UINT64_MAX << removed) >> 1;
    return code + (code & UINT64_MAX << inserted);
}

void CRN_SIMD(crn_bar_codes)(const crn_windows *windows, size_t n_types, uint64_t *codes)
{
    const size_t length = windows->length, span = crn_windows_span(windows), starts = span - length + 1;
    int8_t events[CRN_MOST_CODES + WORD_BITS + LANES];
    uint8_t removed[CRN_MOST_CODES], inserted[CRN_MOST_CODES];
    memcpy(events, windows->events, span);
    memset(events + span, 0, LANES);
    for (size_t i = 0; i < starts; i += LANES) {
        const bytes leaving = *(bytes *)(events + i), coming = *(bytes *)(events + i + length);
        bytes from = (int8_t)(n_types - 1) - leaving, to = (int8_t)(n_types - 1) - coming;
        for (size_t k = 1; k < length; k++) {
            const bytes between = *(bytes *)(events + i + k);
            from -= between > leaving;
            to -= between > coming;
        }
        *(bytes *)(removed + i) = from;
        *(bytes *)(inserted + i) = to;
    }
    /* Each step waits for the one before, so two halves take turns. */
    const size_t half = starts / 2;
    uint64_t early = code_of(events, length, n_types), late = code_of(events + half, length, n_types);
    for (size_t i = 0; i < starts - half; i++) {
        codes[i] = early;
        codes[half + i] = late;
        early = step(early, removed[i], inserted[i]);
        late = step(late, removed[half + i], inserted[half + i]);
    }
    for (size_t i = 1; windows->stride > 1 && i < windows->count; i++)
        codes[i] = codes[i * windows->stride];
}
