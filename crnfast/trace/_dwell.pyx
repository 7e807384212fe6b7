# distutils: sources = csrc/simd/dwell.c
"""How long a quantity dwells at each value in one batch. An event of type e adds `steps[e]` to it.

Values count from the one at the batch's start.
"""

from libc.stdint cimport int64_t

from crnfast._runtime._cpu cimport chosen_isa
from crnfast.trace._events cimport event_t

import numpy as np


cdef extern from "dwell.h" nogil:
    ctypedef struct crn_integrals:
        double value, time, first, second

    size_t crn_integrate(
        int isa, crn_integrals* integrals, double pivot, const void* events, int width, const double* times,
        size_t n, const double* steps
    )

cdef extern from * nogil:
    void __builtin_prefetch(const void*)

# The moments of a stretch of time. Its mean is `pivot + offset`, where the pivot is a value that was held for
# long, so that a large mean costs the variance no digits. `squares` is the duration times the variance.
cdef struct Moments:
    double duration, pivot, offset, squares

cdef enum:
    # A block's longest stay is at least this share of it, which bounds what a sum about that value can cancel.
    BLOCK_EVENTS = 1024
    LANES = 8
    EVENTS_AHEAD = 256


cdef inline Moments merged(Moments a, Moments b) noexcept nogil:
    """After Chan, Golub and LeVeque, "Algorithms for Computing the Sample Variance". Nothing large cancels."""
    if a.duration < b.duration:
        a, b = b, a
    if b.duration == 0:
        return a
    cdef double gap = (b.pivot - a.pivot) + (b.offset - a.offset)
    cdef double shift = gap * (b.duration / (a.duration + b.duration))
    return Moments(
        a.duration + b.duration, a.pivot, a.offset + shift, a.squares + b.squares + gap * shift * a.duration
    )


cdef inline Moments about(
    double pivot, crn_integrals* sums, const event_t* events, const double* times, Py_ssize_t n,
    const double* steps, double start, double end
) noexcept nogil:
    """The moments from `start` to `end`, once `n` more events are added to the `sums`."""
    cdef double weighted, time
    cdef Py_ssize_t i
    for i in range(n + 1):
        time = times[i] if i < n else end
        weighted = (time - sums.time) * (sums.value - pivot)
        sums.first += weighted
        sums.second += weighted * (sums.value - pivot)
        sums.time = time
        sums.value += steps[events[i]] if i < n else 0
    cdef double offset = sums.first / (end - start) if end > start else 0
    return Moments(end - start, pivot, offset, sums.second - sums.first * offset)


cdef inline Moments of_block(
    const event_t* events, const double* times, Py_ssize_t n, const double* steps, double start, double end,
    double* value
) noexcept nogil:
    """The moments from `start` to `end`, between which the `n` events lie. Advances `value`."""
    cdef double x = value[0], pivot = x, before = start, longest = 0
    cdef crn_integrals fresh = crn_integrals(x, start, 0, 0), sums = fresh
    cdef Py_ssize_t i = crn_integrate(chosen_isa(), &sums, pivot, events, sizeof(event_t), times, n, steps)
    cdef Moments moments = about(pivot, &sums, events + i, times + i, n - i, steps, start, end)
    if moments.offset * moments.offset * moments.duration > BLOCK_EVENTS * moments.squares:
        # The first value was far from the mean, and too many digits have cancelled.
        for i in range(n):
            if times[i] - before > longest:
                longest, pivot = times[i] - before, x
            before = times[i]
            x += steps[events[i]]
        sums = fresh
        moments = about(x if end - before > longest else pivot, &sums, events, times, n, steps, start, end)
    value[0] = sums.value
    return moments


def cut_moments(
    const event_t[::1] events, const double[::1] times, const double[::1] steps, double start,
    const double[::1] ends, const int64_t[::1] stops
):
    """A row of moments for each stretch from `start` up to the next of `ends`, and the last value.

    `stops` counts the events up to each end.
    """
    result = np.empty((len(ends), 4))
    cdef double[:, ::1] view = result
    cdef Moments* rows = <Moments*>&view[0, 0]
    cdef Moments total
    cdef const event_t* ids = &events[0] if len(events) else NULL
    cdef const double* clock = &times[0] if len(events) else NULL
    cdef const double* step = &steps[0] if len(events) else NULL
    cdef double end, value = 0
    cdef Py_ssize_t k, done = 0
    with nogil:
        for k in range(ends.shape[0]):
            total = Moments(0, 0, 0, 0)
            while stops[k] - done > BLOCK_EVENTS:
                end = clock[done + BLOCK_EVENTS - 1]
                total = merged(total, of_block(ids + done, clock + done, BLOCK_EVENTS, step, start, end, &value))
                done, start = done + BLOCK_EVENTS, end
            rows[k] = merged(total, of_block(ids + done, clock + done, stops[k] - done, step, start, ends[k], &value))
            done, start = stops[k], ends[k]
    return result, value


def add_moments(double[:, ::1] totals, const double[:, ::1] parts, double base):
    """Merges each row of `parts`, whose values count from `base`, into that of `totals`."""
    cdef Moments part
    cdef Py_ssize_t k
    with nogil:
        for k in range(parts.shape[0]):
            part = (<Moments*>&parts[k, 0])[0]
            part.pivot += base
            (<Moments*>&totals[k, 0])[0] = merged((<Moments*>&totals[k, 0])[0], part)


def slide(double[:, ::1] stretches, const int64_t[::1] firsts, const int64_t[::1] lasts):
    """The mean and variance of each window, which is the stretches from its first up to its last.

    Nothing is ever subtracted, so a spike leaves no rounding error behind. A window is the merger of a tail of
    older stretches, kept in their place, and a head that grows. When the tail runs out, the head replaces it.
    """
    result = np.empty((2, len(firsts)))
    cdef double[:, ::1] out = result
    cdef Moments* rows = <Moments*>&stretches[0, 0]
    cdef Moments window, head = Moments(0, 0, 0, 0)
    cdef Py_ssize_t k, i, split = 0, done = 0
    with nogil:
        for k in range(firsts.shape[0]):
            if firsts[k] >= split:
                split = done = lasts[k]
                head = Moments(0, 0, 0, 0)
                for i in reversed(range(firsts[k], split - 1)):
                    rows[i] = merged(rows[i], rows[i + 1])
            while done < lasts[k]:
                head = merged(head, rows[done])
                done += 1
            window = merged(rows[firsts[k]], head)
            out[0, k] = window.pivot + window.offset
            out[1, k] = window.squares / window.duration
    return result


def dwell_times(
    const event_t[::1] events, const double[::1] times, const int64_t[::1] steps, double start, double end,
    Py_ssize_t reach
):
    """The time spent at each value from `-reach` up to `reach`, a power of two, and the last value.

    None if the value goes further.
    """
    result = np.zeros((2 * reach, LANES))
    cdef double[:, ::1] view = result
    cdef double* table = &view[0, 0]
    cdef Py_ssize_t lane, i = 0, n = len(events)
    cdef size_t place = reach, visited = 0, last = 2 * reach - 1
    cdef double time
    with nogil:
        # Neighbours often add to one value, and would wait for each other without lanes of their own.
        while i + LANES <= n and visited <= last:
            __builtin_prefetch(&times[i] + EVENTS_AHEAD)
            for lane in range(LANES):
                time = times[i + lane]
                table[LANES * (place & last) + lane] += time - start
                start = time
                place += steps[events[i + lane]]
                visited |= place
            i += LANES
        while i < n and visited <= last:
            table[LANES * place] += times[i] - start
            start = times[i]
            place += steps[events[i]]
            visited |= place
            i += 1
    if visited > last:
        return None
    table[LANES * place] += end - start
    return result @ np.ones(LANES), <Py_ssize_t>place - reach
