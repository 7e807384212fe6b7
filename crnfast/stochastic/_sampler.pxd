from libc.stdint cimport int32_t, int64_t

from crnfast.expr._tape cimport Tape
from crnfast.stochastic._arena cimport Arena


cdef class Sampler:
    cdef Tape tape
    cdef Py_ssize_t n_species, n_columns, n_times, n_rows, n_taken, n_read
    cdef double next_time  # Infinite if no sample is left.
    cdef const int32_t* read
    cdef const double* times
    cdef const double* parameters
    cdef double* rows
    cdef double* amounts  # The counts that the tape reads, as doubles.
    cdef double* scratch
    cdef Arena arena
    cdef object owner

    cdef void begin(self, const double* parameters, double* rows) noexcept nogil
    cdef void write(self, const int64_t* counts, double time) noexcept nogil
    cdef void finish(self, const int64_t* counts, double time, bint failed) noexcept nogil
