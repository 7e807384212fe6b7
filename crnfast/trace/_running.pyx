# distutils: sources = csrc/simd/running_sums.c
"""Sums of the effects of one batch's events up to given points, and the points at which given times fall."""

from libc.stdint cimport int32_t, int64_t, uint32_t

from crnfast._runtime._cpu cimport chosen_isa
from crnfast.trace._windows cimport address

import numpy as np


cdef extern from "running_sums.h" nogil:
    enum:
        CRN_NARROW, CRN_TALLIES

    ctypedef struct crn_effects:
        size_t n_types, n_columns
        const int32_t* start
        const int32_t* column
        const int32_t* amount
        const int64_t* narrow

    void crn_running_sums(
        int isa, const crn_effects* effects, const void* events, int width, size_t n, const int64_t* stops,
        size_t n_stops, int64_t* rows, int64_t* total, uint32_t* tallies
    )

ctypedef fused number:
    int64_t
    double

# With more types, a row for each would not stay in cache.
cdef enum:
    MOST_NARROW_TYPES = 1 << 13


cdef class Effects:
    """What each event type adds to each of `n_columns`, from the arrays of a CSR matrix."""

    cdef crn_effects effects
    cdef object arrays

    def __init__(self, const int32_t[::1] start, const int32_t[::1] column, const int32_t[::1] amount, n_columns):
        cdef Py_ssize_t event, k, n_types = len(start) - 1
        cdef int64_t[:, ::1] narrow = None
        self.effects = crn_effects(n_types, n_columns, &start[0], <int32_t*>address(column),
                                   <int32_t*>address(amount), NULL)
        if n_columns <= CRN_NARROW and 0 < n_types <= MOST_NARROW_TYPES:
            narrow = np.zeros((n_types, CRN_NARROW), np.int64)
            for event in range(n_types):
                for k in range(start[event], start[event + 1]):
                    narrow[event, column[k]] += amount[k]
            self.effects.narrow = &narrow[0, 0]
        self.arrays = start, column, amount, narrow

    def total(self, events, stops=None, rows=None):
        """The sums over all `events`. Each of `rows` gets those over as many as its stop, which never decrease."""
        total = np.zeros(self.effects.n_columns + CRN_NARROW, np.int64)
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
    cdef Py_ssize_t row, column
    with nogil:
        for row in range(rows.shape[0]):
            for column in range(rows.shape[1]):
                rows[row, column] = start[column] + (<int64_t*>&rows[row, column])[0]


def counts_until(const double[::1] times, const double[::1] cuts):
    """How many of `times` are at or before each of `cuts`. Neither decreases."""
    result = np.empty(len(cuts), np.int64)
    cdef int64_t[::1] counts = result
    cdef Py_ssize_t k, size, half, done = 0, n = len(times), stride = 2 * (n // max(1, len(cuts))) + 1
    with nogil:
        for k in range(cuts.shape[0]):
            while done + stride <= n and times[done + stride - 1] <= cuts[k]:
                done += stride
            size = min(stride, n - done + 1)
            while size > 1:
                half = size >> 1
                done += half & -<Py_ssize_t>(times[done + half - 1] <= cuts[k])
                size -= half
            counts[k] = done
    return result
