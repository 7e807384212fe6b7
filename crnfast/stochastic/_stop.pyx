"""Finds the first event after which a condition holds, without testing it after every event.

Only reactions that change a species in the condition are counted. Interval arithmetic shows how many
of those can pass while it must stay false.
"""

from crnfast.stochastic._compiled cimport CompiledNetwork

import numpy as np

cdef int64_t MOST_REACH = 2**20
cdef double MOST_GROWTH = 1024


cdef class Condition:
    """A condition on a network's counts, and which reactions can move it how far."""

    def __init__(self, Tape tape, CompiledNetwork compiled):
        arrays = compiled.arrays
        self.tape = tape
        self.n_species = compiled.network.n_species
        self.species = tape.species_read
        n_reactions = compiled.network.n_reactions
        read = np.isin(arrays.change_species, tape.species_read)
        watched = np.zeros(n_reactions + 1, dtype=np.uint8)
        watched[np.repeat(np.arange(n_reactions), np.diff(arrays.change_start))[read]] = 1
        self.is_opaque = compiled.own_method is not None
        self.watched = watched | self.is_opaque
        self.first_read = tape.species_read.min(initial=self.n_species)
        fall = np.zeros(self.n_species, dtype=np.int32)
        np.minimum.at(fall, arrays.change_species, arrays.change_amount)
        self.largest_fall, self.largest_rise = fall, compiled.largest_rise


cdef class Watch:
    """A condition as one run meets it."""

    def __init__(self, Condition condition):
        self.condition = condition
        self.arena = Arena()
        self.low = <double*>self.arena.claim((2 * condition.n_species + condition.tape.n_scratch) * sizeof(double))
        self.high = self.low + condition.n_species
        self.scratch = self.high + condition.n_species

    cdef double value(self, const int64_t* counts) noexcept nogil:
        cdef double value
        cdef Py_ssize_t k
        for k in range(self.condition.species.shape[0]):
            self.low[self.condition.species[k]] = counts[self.condition.species[k]]
        self.condition.tape.evaluate(self.low, self.parameters, 0, self.scratch, &value)
        return value

    cdef bint stays_false(self, const int64_t* counts, int64_t n_events) noexcept nogil:
        cdef Py_ssize_t k, species
        for k in range(self.condition.species.shape[0]):
            species = self.condition.species[k]
            self.low[species] = max(counts[species] + n_events * self.condition.largest_fall[species], 0)
            self.high[species] = counts[species] + n_events * self.condition.largest_rise[species]
        return self.is_false_throughout()

    cdef bint could_grow_true(self, const int64_t* counts) noexcept nogil:
        """Whether the condition may hold once some counts have grown as far as a run can take them."""
        cdef Py_ssize_t k, species
        for k in range(self.condition.species.shape[0]):
            species = self.condition.species[k]
            self.low[species] = counts[species]
            self.high[species] = counts[species] * (MOST_GROWTH if self.condition.largest_rise[species] else 1)
        return self.condition.is_opaque or not self.is_false_throughout()

    cdef bint is_false_throughout(self) noexcept nogil:
        cdef double low, high
        self.condition.tape.enclose(self.low, self.high, self.parameters, 0, self.scratch, &low, &high)
        return low == 0 and high == 0

    cdef int64_t events_until_check(self, const int64_t* counts) noexcept nogil:
        """How many watched events may pass before the condition, now false, needs another look."""
        if self.condition.is_opaque:
            return 1
        self.reach = min(2 * self.reach + 1, MOST_REACH)
        while self.reach and not self.stays_false(counts, self.reach):
            self.reach //= 2
        return self.reach + 1
