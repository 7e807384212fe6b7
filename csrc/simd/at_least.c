/* Sliding counts of the events that belong to a set of types. */
#include <string.h>

#include "windows.h"

enum { TILE = 4096, SHORT = 128, FEW_MEMBERS = 8 };

static void flag_members(const crn_windows *windows, size_t start, size_t count, const uint8_t *is_member,
                         const int64_t *members, size_t n_members, uint8_t *restrict flags)
{
    CRN_BY_WIDTH(windows->width, {
        const event_t *restrict events = (const event_t *)windows->events + start;
        if (n_members > FEW_MEMBERS) {
            _Pragma("GCC unroll 8")
            for (size_t i = 0; i < count; i++)
                flags[i] = is_member[events[i]];
            return;
        }
        memset(flags, 0, count);
        for (size_t k = 0; k < n_members; k++) {
            const event_t member = (event_t)members[k];
            for (size_t i = 0; i < count; i++)
                flags[i] |= events[i] == member;
        }
    })
}

void CRN_SIMD(crn_has_at_least)(const crn_windows *windows, const uint8_t *is_member, const int64_t *members,
                                size_t n_members, size_t least, uint8_t *restrict holds)
{
    const size_t length = windows->length, starts = crn_windows_span(windows) - length + 1;
    if (length > SHORT || least > length) {
        CRN_BY_WIDTH(windows->width, {
            const event_t *events = windows->events;
            size_t sum = 0;
            for (size_t k = 0; k + 1 < length; k++)
                sum += is_member[events[k]];
            for (size_t i = 0; i < starts; i++) {
                sum += is_member[events[i + length - 1]];
                holds[i] = sum >= least;
                sum -= is_member[events[i]];
            }
        })
        return;
    }
    /* A short window's count fits in a byte, and adding it up anew in vectors beats rolling it. */
    _Alignas(64) uint8_t flags[TILE + SHORT], fours[TILE + SHORT], sums[TILE];
    for (size_t first = 0; first < starts; first += TILE) {
        const size_t count = starts - first < TILE ? starts - first : TILE;
        flag_members(windows, first, count + length - 1, is_member, members, n_members, flags);
        for (size_t i = 0; i + 4 < count + length; i++)
            fours[i] = flags[i] + flags[i + 1] + flags[i + 2] + flags[i + 3];
        memset(sums, 0, count);
        for (size_t k = 0; k < length;) {
            const int take_four = k + 4 <= length;
            const uint8_t *terms = (take_four ? fours : flags) + k;
            for (size_t i = 0; i < count; i++)
                sums[i] += terms[i];
            k += take_four ? 4 : 1;
        }
        for (size_t i = 0; i < count; i++)
            holds[first + i] = sums[i] >= (uint8_t)least;
    }
}
