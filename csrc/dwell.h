/* The inner loop of time-weighted moments. */
#ifndef CRN_DWELL_H
#define CRN_DWELL_H

#include "windows.h"

/* A value that steps at each event, the time of the last event, and the integrals of its distance from a pivot
 * and of that distance squared. */
typedef struct {
    double value, time, first, second;
} crn_integrals;

/* Takes the events four at a time, and returns how many that is. An event of type e adds steps[e] to the value. */
CRN_DISPATCHED(size_t, crn_integrate, (integrals, pivot, events, width, times, n, steps),
               crn_integrals *integrals, double pivot, const void *events, int width, const double *times, size_t n,
               const double *steps)

#endif
