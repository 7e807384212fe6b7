"""Fills a table of outputs as a run passes its sample times."""

from libc.math cimport INFINITY, NAN
from libc.stdint cimport INT32_MAX

from crnfast._runtime._arrays cimport doubles, integers


cdef class Sampler:
    """A row is the first `n_species` counts, then the tape's outputs.

    With `open_ended`, the last of `times` stands for whenever the run ends.
    """

    def __init__(self, Py_ssize_t n_species, Tape tape, times, bint open_ended):
        self.tape = tape
        self.n_species = n_species
        self.n_columns = n_species + tape.n_outputs
        self.n_rows = len(times)
        self.n_times = self.n_rows - open_ended
        self.owner = times
        self.times = doubles(times, self.n_rows)
        self.read = integers(tape.species_read)
        self.n_read = len(tape.species_read)
        self.first_read = 0 if n_species else self.read[0] if self.n_read else INT32_MAX
        self.arena = Arena()
        self.amounts = <double*>self.arena.claim((tape.n_species + tape.n_scratch) * sizeof(double))
        self.scratch = self.amounts + tape.n_species

    cdef void begin(self, const double* parameters, double* rows) noexcept nogil:
        self.parameters, self.rows = parameters, rows
        self.n_taken = 0
        self.next_time = self.times[0] if self.n_times else INFINITY

    cdef void finish(self, const int64_t* counts, double time, bint failed) noexcept nogil:
        cdef Py_ssize_t cell
        if self.n_rows > self.n_times and not failed:
            write_sample(self, counts, 1, time)
        for cell in range(self.n_taken * self.n_columns, self.n_rows * self.n_columns):
            self.rows[cell] = NAN
