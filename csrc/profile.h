/* The inner loops of the matrix profile: for each of some windows, the targets, the source with the least key.
 *
 * A key is `bias + weight * shared + size_weight * size`. `shared` is what the two windows have in common,
 * and `size` is the number of types in the source. The signs make the least key the nearest or the farthest. */
#ifndef CRN_PROFILE_H
#define CRN_PROFILE_H

#include "windows.h"

/* What is shared: equal events in equal places, or tokens, or tokens as a ratio to both windows' sizes. */
enum { CRN_PLACES, CRN_TOKENS, CRN_TOKEN_RATIO };

/* A target meets a tile of sources at once, whose keys fill eight vectors. No tile has more lanes than this,
 * and each array by event or by window is padded with as many zeros at either end. */
enum { CRN_MOST_LANES = 256 };

typedef struct {
    int kind;
    int width; /* The bytes in a lane, which is a signed integer. No key is the greatest of these. */
    int bias, weight, size_weight, counts_ties;
    ptrdiff_t length, n_windows, exclusion;
    const void *events; /* In lanes. */
    /* A window is a set of tokens, from 1. By event: the token that leaves, and then the one that enters, as
     * the window takes in that event. 0 is none. */
    const uint32_t *leaving, *entering;
    const void *sizes; /* In lanes, by window. */

    /* The sources are a multiple of CRN_MOST_LANES, unless they reach the last window. For places they are
     * those of the first target, and move on by one with each target after it. */
    ptrdiff_t first_target, n_targets, first_source, n_sources;

    /* By target: the best so far, as a key or a ratio; the first source with it; and how many have it. */
    int32_t *best, *denominator;
    int64_t *index, *ties;

    /* To work in: two lanes by target; zeros by token, twice; and 2 + 2 CRN_MOST_LANES tiles. */
    void *limits, *factors;
    uint8_t *in_target;
    uint32_t *rows;
    void *table;
} crn_profile;

CRN_DISPATCHED(void, crn_profile_search, (profile), const crn_profile *profile)

#endif
