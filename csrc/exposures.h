/* The integrals over time of mass-action monomials, along one batch of a trace.
 *
 * A monomial is settled only when one of its quieter factors changes. Its busiest factor enters through that
 * species' running integral, so an event costs nothing for the many reactions of a busy species. Species are
 * placed in order of activity, four to a block, and one vector settles a species' products with a whole block.
 * Nothing is subtracted that could cancel: a monomial that is always 0 gets exactly 0.
 *
 * If most pairs of species react, no species is quiet. Then each event only adds all the running integrals to a
 * tally for its type, and integration by parts gives the products at the end. That does cancel. */
#ifndef CRN_EXPOSURES_H
#define CRN_EXPOSURES_H

#include <stdint.h>

#include "isa.h"

typedef struct {
    double count[4], integral[4], since[4]; /* the integrals run up to the time `since` */
} crn_block;

/* The products of one species with those of a block. */
typedef struct __attribute__((aligned(32))) {
    double sum[4], settled[4]; /* `settled` holds the block's integrals when `sum` was last brought up to date */
    int32_t block, own_lane;   /* the lane of the species itself, or 4 */
} crn_pairs;

/* A monomial of three or more factors. The first of them is the busiest. */
typedef struct {
    double sum, settled;
    int32_t first, end; /* in `factor_place` and `factor_offset` */
} crn_long_monomial;

/* What must be settled before a species changes: one or more pairs, and perhaps long monomials. */
typedef struct {
    int32_t first_pairs, end_pairs, first_long, end_long;
} crn_dependents;

typedef struct {
    int32_t first, second; /* places; a missing factor is a spare count that stays 1 */
    int32_t repeat;        /* 1 if the second factor is the first again */
    int32_t long_monomial; /* or -1 */
    int32_t first_change, end_change;
} crn_event_type;

typedef struct {
    int32_t n_places, n_types;
    crn_block *blocks;
    double *tallies; /* NULL, or zeros: a row of whole blocks for each type. Long monomials need NULL */
    crn_pairs *pairs;
    crn_long_monomial *longs;
    crn_dependents *dependents;
    crn_event_type *types;
    int32_t *change_place, *change_amount, *long_dependents, *factor_place, *factor_offset;

    double log_monomials; /* summed over the events, each in the state that it met */
    int64_t impossible;   /* the first event whose monomial was 0, or -1 */
    int went_negative;
} crn_exposures;

/* Fires the events, and settles everything at `t_end`. Each id is `width` bytes long. */
CRN_DISPATCHED(void, crn_exposures_walk, (self, events, width, times, n, t_end), crn_exposures *self,
               const void *events, int width, const double *times, int64_t n, double t_end)

#endif
