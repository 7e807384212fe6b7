# distutils: sources = csrc/simd/at_least.c csrc/simd/sequences.c
"""The inner loops of a query, each over one piece of a trace."""

from libc.stdint cimport int64_t, uint8_t, uint32_t

from crnfast._runtime._cpu cimport chosen_isa
from crnfast.trace._events cimport event_t
from crnfast.trace._windows cimport (
    CRN_SHORT_WINDOW,
    address,
    crn_has_at_least,
    crn_may_exceed,
    crn_windows,
    whole_windows,
)

import numpy as np

from crnfast._runtime.memory import require_memory


cdef extern from "sequences.h" nogil:
    ctypedef struct crn_step:
        const uint8_t* is_member
        const int64_t* members
        size_t n_members

    size_t crn_sequence_room(size_t length)
    void crn_has_sequence(
        int isa, const crn_windows* windows, const crn_step* steps, size_t n_steps, bint adjacent, void* room,
        uint8_t* holds
    )

cdef enum:
    RUN = 16


def has_at_least(
    events, length, stride, const uint8_t[::1] is_member, const int64_t[::1] members, size_t least
):
    """Whether each window has `least` or more events whose types are members."""
    cdef crn_windows windows = whole_windows(events, length, 1)
    result = np.empty(windows.count, np.bool_)
    cdef uint8_t[::1] holds = result.view(np.uint8)
    with nogil:
        crn_has_at_least(chosen_isa(), &windows, &is_member[0], &members[0], len(members), least, &holds[0])
    return np.ascontiguousarray(result[::stride])


def has_sequence(events, length, stride, steps, bint adjacent):
    """Whether each window has a member of each step, in order. A step is its flags by type and its ids."""
    cdef crn_windows windows = whole_windows(events, length, 1)
    n_bytes = crn_sequence_room(length)
    require_memory(n_bytes, f"finding a sequence among {length:,} events", "use shorter windows")
    result = np.empty(windows.count, np.bool_)
    cdef uint8_t[::1] holds = result.view(np.uint8), room = np.empty(n_bytes, np.uint8)
    cdef uint8_t[::1] listed = np.empty(len(steps) * sizeof(crn_step), np.uint8)
    cdef crn_step* each = <crn_step*> &listed[0]
    cdef size_t n_steps = 0
    for is_member, members in steps:
        each[n_steps] = crn_step(<uint8_t*> address(is_member), <int64_t*> address(members), len(members))
        n_steps += 1
    with nogil:
        crn_has_sequence(chosen_isa(), &windows, each, n_steps, adjacent, &room[0], &holds[0])
    return np.ascontiguousarray(result[::stride])


def mark_keys(const uint32_t[::1] numbers, const uint8_t[::1] marks, uint8_t[::1] key_marks, uint8_t watched):
    """Adds windows' marks to their keys. Returns the windows that first give a key the `watched` one."""
    result = np.empty(len(numbers) + 1, np.int64)
    cdef int64_t[::1] firsts = result
    cdef Py_ssize_t i, start, stop = 0, n_firsts = 0
    cdef uint8_t fresh
    with nogil:
        while stop < numbers.shape[0]:
            start = stop
            stop = min(start + RUN, numbers.shape[0])
            # With few keys, most runs bring nothing new, and reading alone shows that sooner.
            if stop - start == RUN and not has_fresh_marks(&numbers[start], &marks[start], &key_marks[0]):
                continue
            for i in range(start, stop):
                fresh = marks[i] & ~key_marks[numbers[i]]
                key_marks[numbers[i]] |= fresh
                firsts[n_firsts] = i
                n_firsts += (fresh & watched) != 0
    return result[:n_firsts]


cdef inline bint has_fresh_marks(
    const uint32_t* numbers, const uint8_t* marks, const uint8_t* key_marks
) noexcept nogil:
    cdef int i
    for i in range(RUN):
        if marks[i] & ~key_marks[numbers[i]]:
            return True
    return False


def may_widen(events, length, minimum, maximum):
    """Flags the sliding windows whose counts are not all within the ranges, and perhaps others."""
    cdef crn_windows windows = whole_windows(events, length, 1)
    if length > CRN_SHORT_WINDOW or (minimum > maximum).any():
        return np.ones(windows.count, np.bool_)
    result = np.zeros(windows.count, np.bool_)
    cdef const uint8_t[::1] most = maximum.astype(np.uint8)
    cdef uint8_t[::1] flags = result.view(np.uint8)
    with nogil:
        crn_may_exceed(chosen_isa(), &windows, &most[0], &flags[0])
    for member in np.flatnonzero(minimum):
        is_member = np.zeros(len(minimum), np.uint8)
        is_member[member] = 1
        result |= ~has_at_least(events, length, 1, is_member, np.array([member], np.int64), minimum[member])
    return result


def widen_ranges(
    const event_t[::1] events, Py_ssize_t length, Py_ssize_t stride, const int64_t[::1] windows,
    int64_t[::1] minimum, int64_t[::1] maximum,
):
    """Widens each type's range of counts to take in the given windows, which are in order."""
    if not len(windows):
        return
    cdef int64_t[::1] tally = np.zeros(len(minimum), np.int64)
    cdef const event_t* old = &events[windows[0] * stride]
    cdef const event_t* new
    cdef const event_t* gained
    cdef Py_ssize_t i, k, moved
    with nogil:
        for k in range(length):
            tally[old[k]] += 1
        for k in range(tally.shape[0]):
            minimum[k] = min(minimum[k], tally[k])
            maximum[k] = max(maximum[k], tally[k])
        # From one window to the next, only types that left can reach a new low, and those that came a high.
        for i in range(1, windows.shape[0]):
            new = &events[windows[i] * stride]
            moved = min(new - old, length)
            gained = new + length - moved
            if moved == 1:  # By far the commonest, and quicker with its loops compiled away.
                move_window(old, gained, 1, &tally[0], &minimum[0], &maximum[0])
            else:
                move_window(old, gained, moved, &tally[0], &minimum[0], &maximum[0])
            old = new


cdef inline void move_window(
    const event_t* lost, const event_t* gained, Py_ssize_t count,
    int64_t* tally, int64_t* minimum, int64_t* maximum,
) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(count):
        tally[lost[k]] -= 1
        tally[gained[k]] += 1
    for k in range(count):
        if tally[lost[k]] < minimum[lost[k]]:
            minimum[lost[k]] = tally[lost[k]]
        if tally[gained[k]] > maximum[gained[k]]:
            maximum[gained[k]] = tally[gained[k]]
