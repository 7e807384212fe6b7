/* A window holds a sequence if the latest match that has ended by its last event began inside it. */
#include "sequences.h"

void CRN_SIMD(crn_has_sequence)(const crn_windows *windows, const uint8_t *is_member, size_t n_types,
                                size_t n_steps, int adjacent, uint32_t *restrict began, uint8_t *restrict holds)
{
    /* `began` is where a match of the steps so far begins that the next event could go on with: 0 if none does. */
    const size_t span = crn_windows_span(windows), length = windows->length, count = windows->count;
    for (size_t i = 0; i < span; i++)
        began[i] = i + 1;
    uint32_t latest = 0;
    for (size_t step = 0; step < n_steps; step++, is_member += n_types) {
        const int may_wait = !adjacent || step + 1 == n_steps;
        latest = 0;
        CRN_BY_WIDTH(windows->width, {
            const event_t *events = windows->events;
            _Pragma("GCC unroll 4")
            for (size_t i = 0; i < span; i++) {
                const uint32_t match = began[i] * is_member[events[i]];
                began[i] = latest;
                latest = may_wait && latest > match ? latest : match;
            }
        })
    }
    for (size_t i = 0; i + 1 < count; i++)
        holds[i] = began[i + length] > (uint32_t)i;
    holds[count - 1] = latest >= count;
}
