/* Finds ordered sub-sequences in sliding windows. */
#ifndef CRN_SEQUENCES_H
#define CRN_SEQUENCES_H

#include "windows.h"

/* The events of one step of a sequence, both as flags by type and as a list. */
typedef struct {
    const uint8_t *is_member;
    const int64_t *members;
    size_t n_members;
} crn_step;

/* The bytes that crn_has_sequence works in. */
static inline size_t crn_sequence_tile(size_t length) { return 4096 + 8 * length; }
static inline size_t crn_sequence_room(size_t length) { return 9 * (crn_sequence_tile(length) + 2 * length); }

/* Whether each sliding window has an event of each step, in order, and side by side if `adjacent`. */
CRN_DISPATCHED(void, crn_has_sequence, (windows, steps, n_steps, adjacent, room, holds),
               const crn_windows *windows, const crn_step *steps, size_t n_steps, int adjacent, void *room,
               uint8_t *holds)

#endif
