from libc.stdint cimport int64_t, uint64_t

from crnfast.stochastic._envelopes cimport Envelopes
from crnfast.stochastic._method cimport Method, State
from crnfast.stochastic._scheduler cimport Scheduler


cdef struct Position:
    uint64_t seed, run, leg, n_branches
    double time
    int64_t safe_events  # That cannot overflow a count.


cdef class Run:
    cdef State state
    cdef readonly Method method
    cdef Scheduler scheduler  # None without events.
    cdef Envelopes envelopes  # None unless a law reads the time.
    cdef Position* position
    cdef readonly str method_name

    cdef void reseed(self, uint64_t seed, uint64_t run, uint64_t leg) noexcept nogil
    cdef int begin(self) except -1 nogil
    cdef uint64_t own_seed(self, uint64_t use) noexcept nogil
    cdef void place(self, double time, const double* counts, const double* constants) noexcept nogil
    cdef void take_up(self) noexcept nogil
