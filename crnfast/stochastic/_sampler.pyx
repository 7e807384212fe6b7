"""Fills a table of outputs as a run passes its sample times."""

from libc.math cimport INFINITY, NAN

from crnfast._runtime._arrays cimport doubles, integers


cdef class Sampler:
    """A row is the first `n_species` counts, then the tape's outputs."""

    def __init__(self, Py_ssize_t n_species, Tape tape, parameters, times, rows):
        self.tape = tape
        self.n_species = n_species
        self.n_columns = n_species + tape.n_outputs
        self.n_times = len(times)
        self.owners = parameters, times, rows
        self.parameters = doubles(parameters, 0)
        self.times = doubles(times, self.n_times)
        self.rows = doubles(rows, self.n_times * self.n_columns)
        self.read = integers(tape.species_read)
        self.n_read = len(tape.species_read)
        self.arena = Arena()
        self.amounts = <double*>self.arena.claim((tape.n_species + tape.n_scratch) * sizeof(double))
        self.scratch = self.amounts + tape.n_species

    cdef double next_time(self) noexcept nogil:
        return self.times[self.n_taken] if self.n_taken < self.n_times else INFINITY

    cdef void write(self, double* row, const int64_t* counts, double time) noexcept nogil:
        cdef Py_ssize_t k
        for k in range(self.n_species):
            row[k] = counts[k]
        for k in range(self.n_read):
            self.amounts[self.read[k]] = counts[self.read[k]]
        self.tape.evaluate(self.amounts, self.parameters, time, self.scratch, row + self.n_species)

    cdef bint take(self, const int64_t* counts, double until) noexcept nogil:
        """Takes the next sample if it is due by `until`, and says whether it was."""
        if self.n_taken == self.n_times or self.times[self.n_taken] > until:
            return False
        self.write(self.rows + self.n_taken * self.n_columns, counts, self.times[self.n_taken])
        self.n_taken += 1
        return True

    cdef void blank_the_rest(self) noexcept nogil:
        cdef Py_ssize_t cell
        for cell in range(self.n_taken * self.n_columns, self.n_times * self.n_columns):
            self.rows[cell] = NAN
