"""The tapes of a run's laws, weights and observables, and the one array of inputs that they read."""

cimport cython

from crnfast._runtime._arrays cimport integers
from crnfast.expr._tape cimport Tape


@cython.final
cdef class Formulas:
    def __init__(self, list tapes, Py_ssize_t n_totals, list ranges):
        """`ranges` has the bounds of each input after the totals."""
        cdef Py_ssize_t i, n_inputs = n_totals + len(ranges)
        cdef Tape tape
        self.arena, self._scratch, self._owners, self._n_formulas = Arena(), Arena(), [tapes], len(tapes)
        self.inputs = <double*>self.arena.claim(3 * n_inputs * sizeof(double))
        self.low, self.high = self.inputs + n_inputs, self.inputs + 2 * n_inputs
        self.inputs[n_totals - 1] = 1
        for i in range(n_totals, n_inputs):
            self.low[i], self.high[i] = ranges[i - n_totals]
        self._table = <Formula*>self._scratch.claim(len(tapes) * sizeof(Formula))
        longest = max([tape.n_scratch for tape in tapes], default=0)
        self._intervals = <double*>self._scratch.claim(longest * sizeof(double))
        for i, tape in enumerate(tapes):
            read = tape.species_read
            self._owners.append(read)
            self._table[i].tape = <PyObject*>tape
            self._table[i].registers = <double*>self._scratch.claim(tape.n_scratch * sizeof(double))
            self._table[i].totals_read, self._table[i].n_read = integers(read), read.searchsorted(n_totals)

    cdef void take_parameters(self, const double* parameters) noexcept nogil:
        cdef Py_ssize_t i
        cdef double unused
        self._parameters = parameters
        for i in range(self._n_formulas):
            (<Tape>self._table[i].tape).evaluate(self.inputs, parameters, 0, self._table[i].registers, &unused)

    cdef double value(self, int32_t formula) noexcept nogil:
        cdef double value
        (<Tape>self._table[formula].tape).evaluate(self.inputs, NULL, 0, self._table[formula].registers, &value)
        return value

    cdef crn_interval bounds(self, int32_t formula) noexcept nogil:
        """At the present totals, and over the ranges of the other inputs."""
        cdef const Formula* own = self._table + formula
        cdef crn_interval bounds
        cdef int32_t i
        for i in range(own.n_read):
            self.low[own.totals_read[i]] = self.high[own.totals_read[i]] = self.inputs[own.totals_read[i]]
        (<Tape>own.tape).enclose(self.low, self.high, self._parameters, 0, self._intervals, &bounds.low, &bounds.high)
        return bounds
