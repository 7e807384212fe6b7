# distutils: sources = csrc/simd/profile.c
"""The kernels of the matrix profile. csrc/profile.h says what the arrays mean."""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t

from crnfast._runtime._cpu cimport chosen_isa
from crnfast.trace._events cimport event_t
from crnfast.trace._windows cimport address

import numpy as np


cdef extern from "profile.h" nogil:
    enum:
        CRN_PLACES, CRN_TOKENS, CRN_TOKEN_RATIO, CRN_MOST_LANES

    ctypedef struct crn_profile:
        int kind, width, bias, weight, size_weight, counts_ties
        Py_ssize_t length, n_windows, exclusion
        const void* events
        const uint32_t* leaving
        const uint32_t* entering
        const void* sizes
        Py_ssize_t first_target, n_targets, first_source, n_sources
        int32_t* best
        int32_t* denominator
        int64_t* index
        int64_t* ties
        void* limits
        void* factors
        uint8_t* in_target
        uint32_t* rows
        void* table

    void crn_profile_search(int isa, const crn_profile* profile)

PLACES, TOKENS, TOKEN_RATIO, MOST_LANES = CRN_PLACES, CRN_TOKENS, CRN_TOKEN_RATIO, CRN_MOST_LANES


def fill_tokens(
    const event_t[::1] events,
    Py_ssize_t length,
    const int64_t[::1] first_tokens,
    uint32_t[::1] leaving,
    uint32_t[::1] entering,
):
    """The tokens of type t run up to `first_tokens[t + 1]`, and a window has one for each of its events."""
    cdef int64_t[::1] next_tokens = np.array(first_tokens)
    cdef Py_ssize_t i, event
    with nogil:
        for i in range(events.shape[0]):
            if i >= length:
                event = events[i - length]
                next_tokens[event] -= 1
                leaving[i] = next_tokens[event] * (next_tokens[event] < first_tokens[event + 1])
            event = events[i]
            entering[i] = next_tokens[event] * (next_tokens[event] < first_tokens[event + 1])
            next_tokens[event] += 1


def search(windows, key, Py_ssize_t exclusion, bint counts_ties, targets, sources):
    """For each of the targets: the best key or numerator, the denominator, the source and the ties."""
    cdef crn_profile p
    p.kind, p.width = windows.kind, windows.lanes.itemsize
    p.length, p.n_windows, p.exclusion, p.counts_ties = windows.n, windows.n_windows, exclusion, counts_ties
    p.bias, p.weight, p.size_weight = key
    p.events = p.sizes = address(windows.lanes)
    p.leaving, p.entering = <uint32_t*> address(windows.leaving), <uint32_t*> address(windows.entering)
    p.first_target, p.n_targets = targets.start, len(targets)
    p.first_source, p.n_sources = sources.start, len(sources)

    best, denominator = np.ones((2, len(targets)), np.int32)
    index, ties = np.empty((2, len(targets)), np.int64)
    p.best, p.denominator = <int32_t*> address(best), <int32_t*> address(denominator)
    p.index, p.ties = <int64_t*> address(index), <int64_t*> address(ties)
    by_target = np.empty((3, len(targets)), windows.lanes.dtype)
    in_target, rows = np.zeros(windows.n_tokens, np.uint8), np.zeros(windows.n_tokens, np.uint32)
    table = np.empty((3 + 2 * CRN_MOST_LANES) * CRN_MOST_LANES, np.uint8)
    p.limits, p.factors = address(by_target), address(by_target[1:])
    p.in_target, p.rows = <uint8_t*> address(in_target), <uint32_t*> address(rows)
    p.table = <void*> ((<size_t> address(table) | 63) + 1)
    with nogil:
        crn_profile_search(chosen_isa(), &p)
    return best, denominator, index, ties
