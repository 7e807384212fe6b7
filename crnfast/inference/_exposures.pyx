# distutils: sources = csrc/simd/exposures.c
"""Integrals of each reaction's propensity, without its rate constant, along one batch of a trace."""

from libc.stdint cimport int32_t, int64_t

from crnfast._runtime._arrays cimport doubles, integers
from crnfast._runtime._cpu cimport chosen_isa
from crnfast.trace._windows cimport address

import numpy as np


cdef extern from "exposures.h" nogil:
    ctypedef struct crn_block:
        double count[4]
        double integral[4]
        double since[4]

    ctypedef struct crn_pairs:
        double sum[4]
        int32_t block, own_lane

    ctypedef struct crn_long_monomial:
        double sum
        int32_t first, end

    ctypedef struct crn_dependents:
        int32_t first_pairs, end_pairs, first_long, end_long

    ctypedef struct crn_event_type:
        int32_t first, second, repeat, long_monomial, first_change, end_change

    ctypedef struct crn_exposures:
        int32_t n_places, n_types
        crn_block* blocks
        double* tallies
        crn_pairs* pairs
        crn_long_monomial* longs
        crn_dependents* dependents
        crn_event_type* types
        int32_t* change_place
        int32_t* change_amount
        int32_t* long_dependents
        int32_t* factor_place
        int32_t* factor_offset
        double log_monomials
        int64_t impossible
        int went_negative

    void crn_exposures_walk(
        int isa, crn_exposures* self, const void* events, int width, const double* times, int64_t n, double t_end
    )

cdef enum:
    MOST_TALLIES = 1 << 19  # Blocks, of 32 bytes.
    LEAST_SAVING = 16  # For each event. Tallies are the less exact way, and may be in vain.


cdef class Structure:
    """Pointers to a network's `Arrays`."""

    def __init__(self, arrays):
        self.arrays = arrays
        self.n_reactions = len(arrays.reactant_start) - 1
        self.reactant_start, self.reactants = integers(arrays.reactant_start), integers(arrays.reactant_species)
        self.change_start, self.changed = integers(arrays.change_start), integers(arrays.change_species)
        self.amounts = integers(arrays.change_amount)

    cdef int32_t offset(self, Py_ssize_t reaction, Py_ssize_t k) noexcept nogil:
        """How many earlier factors of the reaction are the same species as factor k."""
        cdef Py_ssize_t first = k
        while first > self.reactant_start[reaction] and self.reactants[first - 1] == self.reactants[k]:
            first -= 1
        return k - first

    cdef double monomial(self, Py_ssize_t reaction, const double* state) noexcept nogil:
        """The product of the mass-action factors, or 0 if firing would make a count negative."""
        cdef Py_ssize_t k
        cdef double product = 1
        for k in range(self.change_start[reaction], self.change_start[reaction + 1]):
            if state[self.changed[k]] + self.amounts[k] < 0:
                return 0
        for k in range(self.reactant_start[reaction], self.reactant_start[reaction + 1]):
            if state[self.reactants[k]] <= self.offset(reaction, k):
                return 0
            product *= state[self.reactants[k]] - self.offset(reaction, k)
        return product


cdef class MassActionWalk:
    """The layout of csrc/exposures.h that suits a batch in which each reaction `fired` so often."""

    cdef crn_exposures walk
    cdef Structure network
    cdef list memory
    cdef int32_t* place
    cdef int32_t* pairs_of  # For each reaction that is not long.

    def __init__(self, Structure network, fired, Py_ssize_t n_species, bint may_tally):
        cdef const int64_t* counts = <int64_t*>address(fired)
        self.network, self.memory = network, []
        self.walk.n_places, self.walk.n_types = n_species + 1, network.n_reactions
        self.walk.blocks = <crn_block*>self.zeros(n_species // 4 + 1, sizeof(crn_block))
        self.walk.dependents = <crn_dependents*>self.zeros(n_species + 1, sizeof(crn_dependents))
        self.walk.types = <crn_event_type*>self.zeros(network.n_reactions, sizeof(crn_event_type))
        self.place_species(counts, n_species)
        self.describe_types()
        self.gather_pairs()
        self.gather_long_monomials()
        if may_tally and self.tallies_pay(counts):
            self.walk.tallies = <double*>self.zeros(network.n_reactions * (n_species // 4 + 1), 4 * sizeof(double))

    cdef void* zeros(self, Py_ssize_t count, size_t size) except NULL:
        cdef bytearray memory = bytearray(count * size + 32)
        self.memory.append(memory)
        return <void*>((<size_t><char*>memory + 31) & ~<size_t>31)

    cdef int32_t* new_integers(self, Py_ssize_t count) except NULL:
        return <int32_t*>self.zeros(count, sizeof(int32_t))

    cdef place_species(self, const int64_t* counts, Py_ssize_t n_species):
        cdef Structure network = self.network
        cdef Py_ssize_t r, k
        quietness = np.zeros(n_species)
        cdef double* quiet = doubles(quietness, n_species)
        for r in range(network.n_reactions):
            if counts[r]:
                for k in range(network.change_start[r], network.change_start[r + 1]):
                    quiet[network.changed[k]] -= counts[r]
        order = quietness.argsort(kind="stable")
        cdef const Py_ssize_t* species = <Py_ssize_t*>address(order)
        self.place = self.new_integers(n_species)
        for k in range(n_species):
            self.place[species[k]] = k
        self.walk.change_amount = network.amounts
        self.walk.change_place = self.new_integers(network.change_start[network.n_reactions])
        for k in range(network.change_start[network.n_reactions]):
            self.walk.change_place[k] = self.place[network.changed[k]]

    cdef describe_types(self):
        cdef Structure network = self.network
        cdef Py_ssize_t r, order
        cdef int32_t first, second, spare = self.walk.n_places - 1, n_long = 0
        for r in range(network.n_reactions):
            order = network.reactant_start[r + 1] - network.reactant_start[r]
            first = self.place[network.reactants[network.reactant_start[r]]] if order > 0 else spare
            second = self.place[network.reactants[network.reactant_start[r] + 1]] if order > 1 else spare
            self.walk.types[r] = crn_event_type(
                min(first, second), max(first, second), order > 1 and first == second, n_long if order > 2 else -1,
                network.change_start[r], network.change_start[r + 1]
            )
            n_long += order > 2
        self.walk.longs = <crn_long_monomial*>self.zeros(n_long, sizeof(crn_long_monomial))

    cdef gather_pairs(self):
        """Gives each reaction of up to two factors to the quieter of them, which may be the spare count."""
        cdef int32_t n_places = self.walk.n_places, r, place, block, n_pairs = 0, first
        cdef int32_t* last_of_place = self.new_integers(n_places)  # Linked lists of reactions, from 1.
        cdef int32_t* earlier = self.new_integers(self.network.n_reactions)
        cdef int32_t* end_of_block = self.new_integers(n_places)  # One past the last pairs that had it.
        cdef int32_t* blocks = self.new_integers(n_places + self.network.n_reactions)
        self.pairs_of = self.new_integers(self.network.n_reactions)
        for r in range(self.network.n_reactions):
            if self.walk.types[r].long_monomial < 0:
                place = self.walk.types[r].second
                earlier[r], last_of_place[place] = last_of_place[place], r + 1
        for place in range(n_places):
            first, r = n_pairs, last_of_place[place] - 1
            while r >= 0:
                block = self.walk.types[r].first // 4
                if end_of_block[block] <= first:
                    blocks[n_pairs] = block
                    n_pairs = end_of_block[block] = n_pairs + 1
                self.pairs_of[r] = end_of_block[block] - 1
                r = earlier[r] - 1
            n_pairs = max(n_pairs, first + 1)
            self.walk.dependents[place] = crn_dependents(first, n_pairs, 0, 0)
        self.walk.pairs = <crn_pairs*>self.zeros(n_pairs, sizeof(crn_pairs))
        for place in range(n_places):
            for r in range(self.walk.dependents[place].first_pairs, self.walk.dependents[place].end_pairs):
                self.walk.pairs[r].block = blocks[r]
                self.walk.pairs[r].own_lane = place % 4 if blocks[r] == place // 4 and place < n_places - 1 else 4

    cdef gather_long_monomials(self):
        cdef Structure network = self.network
        cdef Py_ssize_t r, k, place, n_factors = network.reactant_start[network.n_reactions], n_long = 0, total = 0
        cdef int32_t* places = self.new_integers(n_factors)
        cdef int32_t* offsets = self.new_integers(n_factors)
        cdef crn_long_monomial* monomial
        cdef crn_dependents* dependents = self.walk.dependents
        self.walk.factor_place, self.walk.factor_offset = places, offsets
        for r in range(network.n_reactions):
            if self.walk.types[r].long_monomial >= 0:
                monomial = &self.walk.longs[n_long]
                n_long += 1
                monomial.first, monomial.end = network.reactant_start[r], network.reactant_start[r + 1]
                for k in range(monomial.first, monomial.end):
                    places[k], offsets[k] = self.place[network.reactants[k]], network.offset(r, k)
                    # Both have the offset 0, being the first factors of their species.
                    if places[k] < places[monomial.first]:
                        places[k], places[monomial.first] = places[monomial.first], places[k]
                for k in range(monomial.first + 1, monomial.end):
                    dependents[places[k]].end_long += 1
        for place in range(self.walk.n_places):
            dependents[place].first_long = total
            total += dependents[place].end_long
            dependents[place].end_long = dependents[place].first_long
        self.walk.long_dependents = self.new_integers(total)
        for r in range(n_long):
            for k in range(self.walk.longs[r].first + 1, self.walk.longs[r].end):
                self.walk.long_dependents[dependents[places[k]].end_long] = r
                dependents[places[k]].end_long += 1

    cdef bint tallies_pay(self, const int64_t* counts) noexcept:
        """Counts the work of both ways, in units of one block's tally."""
        cdef Py_ssize_t r, k, n_pairs, n_blocks = (self.walk.n_places + 3) // 4, saving = 0
        cdef crn_dependents* own
        if n_blocks * self.walk.n_types > MOST_TALLIES:
            return False
        for r in range(self.walk.n_types):
            if self.walk.types[r].long_monomial >= 0:
                return False
            n_pairs = 0
            for k in range(self.walk.types[r].first_change, self.walk.types[r].end_change):
                own = &self.walk.dependents[self.walk.change_place[k]]
                n_pairs += own.end_pairs - own.first_pairs
            saving += counts[r] * (2 * n_pairs - n_blocks - LEAST_SAVING) - 2 * n_pairs - 8 * n_blocks
        return saving > 0

    cdef bint has_cancelled(self) noexcept:
        """Whether tallies gave an integral so far below its terms that rounding may show."""
        cdef Py_ssize_t r, first
        cdef double total
        for r in range(self.walk.n_types if self.walk.tallies else 0):
            first = self.walk.types[r].first
            total = self.walk.pairs[self.pairs_of[r]].sum[first % 4]
            if total and total < 0.1 * self.walk.blocks[first // 4].integral[first % 4]:
                return True
        return False

    def run(self, events, times, double t_start, double t_end, state, exposures):
        """Moves `state` on and adds to `exposures`, once. The monomial of a whole law counts as 1.

        Returns the sum of the logarithms of the events' monomials, the first event whose monomial was 0 or
        else -1, and whether a count went negative. If tallies were too rough, it does nothing but return None.
        """
        cdef Py_ssize_t n = len(events), n_species = self.walk.n_places - 1, k
        cdef double* counts = doubles(state, n_species)
        cdef double* sums = doubles(exposures, self.network.n_reactions)
        cdef const double* clock = doubles(times, n)
        cdef const void* ids = address(events)
        cdef int width = events.itemsize
        cdef crn_block* blocks = self.walk.blocks
        cdef crn_event_type* own
        with nogil:
            for k in range(n_species):
                blocks[self.place[k] // 4].count[self.place[k] % 4] = counts[k]
            blocks[n_species // 4].count[n_species % 4] = 1
            for k in range(4 * (n_species // 4 + 1)):
                blocks[k // 4].since[k % 4] = t_start
            crn_exposures_walk(chosen_isa(), &self.walk, ids, width, clock, n, t_end)
        if self.has_cancelled():
            return None
        with nogil:
            for k in range(n_species):
                counts[k] = blocks[self.place[k] // 4].count[self.place[k] % 4]
            for k in range(self.network.n_reactions):
                own = &self.walk.types[k]
                if own.long_monomial < 0:
                    sums[k] += self.walk.pairs[self.pairs_of[k]].sum[own.first % 4]
                else:
                    sums[k] += self.walk.longs[own.long_monomial].sum
        return self.walk.log_monomials, self.walk.impossible, self.walk.went_negative
