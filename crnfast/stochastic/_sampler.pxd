from libc.stdint cimport int32_t, int64_t

from crnfast.expr._tape cimport Tape
from crnfast.stochastic._arena cimport Arena


cdef class Sampler:
    cdef Tape tape
    cdef Py_ssize_t n_species, n_columns, n_times, n_taken, n_read
    cdef const int32_t* read
    cdef const double* times
    cdef const double* parameters
    cdef double* rows
    cdef double* amounts  # The counts that the tape reads, as doubles.
    cdef double* scratch
    cdef Arena arena
    cdef object owners

    cdef double next_time(self) noexcept nogil
    cdef void write(self, double* row, const int64_t* counts, double time) noexcept nogil
    cdef bint take(self, const int64_t* counts, double until) noexcept nogil
    cdef void blank_the_rest(self) noexcept nogil
