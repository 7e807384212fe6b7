from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t

from crnfast.expr._tape cimport Tape
from crnfast.stochastic._arena cimport Arena

ctypedef fused count:
    int64_t
    double


cdef class Sampler:
    cdef Tape tape
    cdef Py_ssize_t n_species, n_columns, n_times, n_rows, n_taken, n_read
    cdef Py_ssize_t first_read  # The first count that a row needs.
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
    cdef void finish(self, const int64_t* counts, double time, bint failed) noexcept nogil


cdef inline void write_sample(Sampler self, const count* counts, Py_ssize_t stride, double time) noexcept nogil:
    """Fills the next row from counts that lie `stride` apart."""
    cdef double* row = self.rows + self.n_taken * self.n_columns
    cdef const double* amounts = row
    cdef Py_ssize_t k
    for k in range(self.n_species):
        row[k] = counts[k * stride]
    if self.n_columns > self.n_species:
        if self.n_species < self.tape.n_species:
            amounts = self.amounts
            for k in range(self.n_read):
                self.amounts[self.read[k]] = counts[self.read[k] * stride]
        self.tape.evaluate(amounts, self.parameters, time, self.scratch, row + self.n_species)
    self.n_taken += 1
    self.next_time = self.times[self.n_taken] if self.n_taken < self.n_times else INFINITY
