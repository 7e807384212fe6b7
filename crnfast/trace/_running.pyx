# distutils: sources = csrc/simd/running_sums.c csrc/simd/variety.c
"""Sums of the effects of one batch's events up to given points, and the points at which given times fall."""

from libc.stdint cimport INT16_MAX, int16_t, int32_t, int64_t, uint32_t

from crnfast._runtime._cpu cimport chosen_isa
from crnfast.trace._windows cimport address

import numpy as np


cdef extern from "running_sums.h" nogil:
    enum:
        CRN_GROUP, CRN_TALLIES

    ctypedef struct crn_effects:
        size_t n_types, n_columns
        const int32_t* start
        const int32_t* column
        const int32_t* amount
        const int16_t* dense
        size_t dense_events

    void crn_running_sums(
        int isa, const crn_effects* effects, const void* events, int width, size_t n, const int64_t* stops,
        size_t n_stops, int64_t* rows, int64_t* total, uint32_t* tallies
    )

ctypedef fused number:
    int64_t
    double

cdef enum:
    # Dense rows pay only if they are short, stay in cache, and can be added many times in 16 bits.
    MOST_DENSE_COLUMNS = 64
    MOST_DENSE_VALUES = 1 << 17
    LARGEST_DENSE_AMOUNT = 1 << 10
    # Searches that go side by side wait for memory together.
    SEARCHES_AT_ONCE = 64


cdef class Effects:
    """What each event type adds to each of `n_columns`, from the arrays of a CSR matrix."""

    cdef crn_effects effects
    cdef object arrays

    def __init__(self, const int32_t[::1] start, const int32_t[::1] column, const int32_t[::1] amount, n_columns):
        cdef Py_ssize_t event, k, largest = 1, n_types = len(start) - 1
        cdef Py_ssize_t n_groups = (n_columns + CRN_GROUP - 1) // CRN_GROUP
        cdef int16_t[:, :, ::1] dense = None
        for k in range(len(amount)):
            largest = max(largest, abs(<Py_ssize_t>amount[k]))
        self.effects = crn_effects(
            n_types, n_columns, &start[0], <int32_t*>address(column), <int32_t*>address(amount), NULL,
            INT16_MAX // largest
        )
        if (
            n_columns <= MOST_DENSE_COLUMNS
            and 0 < n_groups * n_types * CRN_GROUP <= MOST_DENSE_VALUES
            and largest <= LARGEST_DENSE_AMOUNT
        ):
            dense = np.zeros((n_groups, n_types, CRN_GROUP), np.int16)
            for event in range(n_types):
                for k in range(start[event], start[event + 1]):
                    dense[column[k] // CRN_GROUP, event, column[k] % CRN_GROUP] += amount[k]
            self.effects.dense = &dense[0, 0, 0]
        self.arrays = start, column, amount, dense

    def total(self, events, stops=None, rows=None):
        """The sums over all `events`. Each of `rows` gets those over as many as its stop, which never decrease."""
        total = np.zeros(self.effects.n_columns + CRN_GROUP, np.int64)
        tallies = np.zeros(self.effects.n_types * CRN_TALLIES + 1, np.uint32)
        cdef size_t n = len(events), n_stops = 0 if stops is None else len(stops)
        cdef int width = events.itemsize
        cdef const void* ids = address(events)
        cdef int64_t* ends = <int64_t*>address(stops) if n_stops else NULL
        cdef int64_t* out = <int64_t*>address(rows) if n_stops else NULL
        cdef int64_t* sums = <int64_t*>address(total)
        cdef uint32_t* scratch = <uint32_t*>address(tallies)
        with nogil:
            crn_running_sums(chosen_isa(), &self.effects, ids, width, n, ends, n_stops, out, sums, scratch)
        return total[:self.effects.n_columns]


def add_start(const number[::1] start, number[:, ::1] rows):
    """Adds `start` to rows that `Effects.total` filled with integers, and leaves them in their own type."""
    cdef Py_ssize_t row, column, n_columns = rows.shape[1]
    cdef number* values
    cdef const number* added = <number*>address(start)
    with nogil:
        for row in range(rows.shape[0] if n_columns else 0):
            values = &rows[row, 0]
            for column in range(n_columns):
                values[column] = added[column] + (<int64_t*>values)[column]


def subtract_rows(int64_t[:, ::1] rows, const int64_t[::1] firsts, const int64_t[::1] lasts):
    """Replaces row k by row `lasts[k]` less row `firsts[k]`, neither of which comes before it."""
    cdef Py_ssize_t k, column, n_columns = rows.shape[1]
    cdef int64_t* values = <int64_t*>address(rows)
    cdef int64_t* first
    cdef int64_t* last
    with nogil:
        for k in range(firsts.shape[0]):
            first, last = values + firsts[k] * n_columns, values + lasts[k] * n_columns
            for column in range(n_columns):
                values[k * n_columns + column] = last[column] - first[column]


def counts_until(const double[::1] times, const double[::1] cuts):
    """How many of `times` are at or before each of `cuts`. Neither decreases."""
    result = np.empty(len(cuts), np.int64)
    cdef int64_t[::1] counts = result
    cdef Py_ssize_t k, last, size, half, first = 0, done = 0, n = len(times)
    cdef Py_ssize_t stride = SEARCHES_AT_ONCE * n // max(1, len(cuts)) // 2 + 1
    with nogil:
        while first < cuts.shape[0]:
            last = min(first + SEARCHES_AT_ONCE, cuts.shape[0])
            size = stride
            while done + size <= n and times[done + size - 1] <= cuts[last - 1]:
                size *= 2
            size = min(size, n - done + 1)
            for k in range(first, last):
                counts[k] = done
            while size > 1:
                half = size >> 1
                for k in range(first, last):
                    counts[k] += half & -<Py_ssize_t>(times[counts[k] + half - 1] <= cuts[k])
                size -= half
            first, done = last, counts[last - 1]
    return result
