/* Finds ordered sub-sequences in sliding windows. */
#ifndef CRN_SEQUENCES_H
#define CRN_SEQUENCES_H

#include "windows.h"

/* Whether each window has an event of each step, in order, and side by side if `adjacent`. `is_member` holds
 * steps x types flags. `room` has a place for each event, and there are fewer than 2^32. */
CRN_DISPATCHED(void, crn_has_sequence, (windows, is_member, n_types, n_steps, adjacent, room, holds),
               const crn_windows *windows, const uint8_t *is_member, size_t n_types, size_t n_steps, int adjacent,
               uint32_t *room, uint8_t *holds)

#endif
