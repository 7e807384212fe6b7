/* The exact comparison behind every hash of a window. */
#ifndef CRN_SAME_KEY_H
#define CRN_SAME_KEY_H

#include <string.h>

#include "windows.h"

/* Whether the windows at two places in `store` have the same key. `tally` is as in crn_table. */
static inline int crn_same_key(const void *store, int width, size_t length, int view, uint32_t *restrict tally,
                               size_t place, size_t other)
{
    uint32_t differs = 0;
    CRN_BY_WIDTH(width, {
        const event_t *a = (const event_t *)store + place, *b = (const event_t *)store + other;
        if (view == CRN_SEQUENCE)
            return !memcmp(a, b, length * sizeof *a);
        if (view == CRN_MULTISET) {
            /* Equal multisets are often near neighbours, and the events that they share need no counting. */
            if (other - place < length) {
                b = a + length;
                length = other - place;
            }
            for (size_t k = 0; k < length; k++)
                tally[a[k]]++, tally[b[k]]--;
            for (size_t k = 0; k < length; k++)
                differs |= tally[a[k]];
        } else {
            for (size_t k = 0; k < length; k++)
                tally[a[k]] |= 1, tally[b[k]] |= 2;
            for (size_t k = 0; k < length; k++)
                differs |= (tally[a[k]] & tally[b[k]]) ^ 3;
        }
        if (differs || view == CRN_SET)
            for (size_t k = 0; k < length; k++)
                tally[a[k]] = tally[b[k]] = 0;
    })
    return !differs;
}

#endif
