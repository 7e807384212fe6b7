from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t

from crnfast.stochastic._method cimport State

cdef enum Verdict:
    ACCEPTED, REJECTED, IMPOSSIBLE


cdef struct Window:
    double start, end  # It holds the start but not the end.
    double width  # That was aimed at.
    int64_t n_rejected, n_narrow
    uint64_t random_state
    bint is_stale, has_fired


cdef class Envelopes:
    cdef State state
    cdef Window* window
    cdef const int32_t[::1] timed_laws
    cdef double most_doubtful  # Firings in a window.
    cdef readonly uint8_t[::1] is_timed  # For each reaction.

    cdef void begin(self, uint64_t seed) noexcept nogil
    cdef bint renew(self, double time) noexcept nogil
    cdef void take_window(self) noexcept nogil
    cdef Verdict judge(self, int32_t j, double time) noexcept nogil
