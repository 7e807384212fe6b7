/* A match's life at an event is the number of windows that end there or later and still hold its start. Each
 * event keeps the longest life of a match of the steps so far, so a window holds the sequence if, after the
 * last step, its last event has any. */
#include "sequences.h"

#include <string.h>

void CRN_SIMD(crn_has_sequence)(const crn_windows *windows, const crn_step *steps, size_t n_steps, int adjacent,
                                void *room, uint8_t *restrict holds)
{
    const size_t length = windows->length, tile = crn_sequence_tile(length), size = tile + 2 * length;
    uint8_t *restrict flags = (uint8_t *)room + 8 * size;
    /* Lives take the narrowest type that holds a window's length. */
    CRN_BY_WIDTH(length <= UINT8_MAX ? 1 : length <= UINT16_MAX ? 2 : 4, {
        typedef event_t life_t;
        life_t *lives = (life_t *)room + length, *spare = lives + size, *swap;
        memset(lives - length, 0, length * sizeof *lives);
        memset(spare - length, 0, length * sizeof *lives);
        for (size_t first = 0; first < windows->count; first += tile) {
            crn_windows part = crn_windows_part(windows, first, tile);
            const ptrdiff_t count = part.count, span = crn_windows_span(&part);
            part.length = 1;
            part.count = span;
            for (size_t s = 0; s < n_steps; s++) {
                CRN_SIMD(crn_has_at_least)(&part, steps[s].is_member, steps[s].members, steps[s].n_members, 1, flags);
                for (ptrdiff_t i = 0; i < span; i++) {
                    const life_t previous = lives[i - 1], left = previous > 1 ? previous : 1;
                    spare[i] = (s ? left - 1 : (life_t)length) & -(life_t)flags[i];
                }
                swap = lives, lives = spare, spare = swap;
                /* Matches wait for the next step. Doubling the wait makes each pass independent of its order. */
                for (size_t k = 1; k < length && (!adjacent || s + 1 == n_steps); k *= 2) {
                    const life_t *earlier = lives - k, wait = k;
                    for (ptrdiff_t i = 0; i < span; i++) {
                        const life_t left = (earlier[i] > wait ? earlier[i] : wait) - wait;
                        spare[i] = left > lives[i] ? left : lives[i];
                    }
                    swap = lives, lives = spare, spare = swap;
                }
            }
            for (ptrdiff_t i = 0; i < count; i++)
                holds[first + i] = lives[i + length - 1] != 0;
        }
    })
}
