from libc.stdint cimport int32_t, int64_t, uint8_t

from crnfast.expr._tape cimport Tape
from crnfast.stochastic._arena cimport Arena


cdef class Condition:
    cdef Tape tape
    cdef Py_ssize_t n_species, first_read
    cdef bint is_opaque  # Nothing says how far an event can move the counts.
    cdef const uint8_t[::1] watched
    cdef const int32_t[::1] species
    cdef const int32_t[::1] largest_fall, largest_rise


cdef class Watch:
    cdef Condition condition
    cdef const double* parameters
    cdef double* low
    cdef double* high
    cdef double* scratch
    cdef int64_t reach
    cdef Arena arena

    cdef double value(self, const int64_t* counts) noexcept nogil
    cdef bint stays_false(self, const int64_t* counts, int64_t n_events) noexcept nogil
    cdef bint could_grow_true(self, const int64_t* counts) noexcept nogil
    cdef bint is_false_throughout(self) noexcept nogil
    cdef int64_t events_until_check(self, const int64_t* counts) noexcept nogil
