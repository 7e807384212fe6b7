"""Bounds on rate laws for the rejection methods, by interval arithmetic.

Each count that a law reads has a range, and the law's bounds hold until one leaves it. Ranges are narrowed,
to single points if need be, until the bounds are positive and close together or are exact. So few candidates
are rejected, a bound is 0 just when its law is, and an impossible value is seen in the state where it arises.
"""

from libc.math cimport INFINITY, sqrt
from libc.stdint cimport INT64_MAX

from crnfast.stochastic._laws cimport crn_law, crn_law_bounds, crn_law_value
from crnfast.stochastic._ssa cimport crn_network

cdef double WIDEST_RATIO = 3
cdef enum:
    RENEWALS_PER_WIDENING = 8

# Work, in the units of _auto.pyx.
cdef double BOUND_COST = 30, STEP_COST = 12


cdef class Boxes:
    """What must be saved with the run goes in the method's `arena`."""

    def __cinit__(self, State state, Arena arena):
        cdef Py_ssize_t n_laws = state.laws.table.n_laws, n_species = state.network.n_species
        self.state, self.table, self.laws = state, state.compiled.laws, state.laws
        self.ranges = <crn_range*>arena.claim(state.compiled.n_counts * sizeof(crn_range))
        self.leeways = <Leeway*>arena.claim(n_species * sizeof(Leeway))
        self.bounds = <crn_interval*>arena.claim(n_laws * sizeof(crn_interval))
        self.scratch = Arena()
        self.renewed = <int32_t*>self.scratch.claim(n_laws * sizeof(int32_t))
        self.is_renewed = <uint8_t*>self.scratch.claim(n_laws)
        self.lows = <double*>self.scratch.claim(2 * n_species * sizeof(double))
        self.highs = self.lows + n_species

    cdef void reset(self) noexcept nogil:
        cdef Py_ssize_t species, law
        for species in range(self.state.compiled.n_counts):
            self.ranges[species] = crn_range(0, INT64_MAX)
        for species in range(self.state.network.n_species):
            if self.table.reader_start[species] < self.table.reader_start[species + 1]:
                self.leeways[species] = Leeway(INT64_MAX // 4, 0)
                centre(self, species)
        for law in range(self.laws.table.n_laws):
            bound(self, law)

    cdef Py_ssize_t follow(self, int32_t fired) noexcept nogil:
        """Renews the ranges that an event has left and the bounds that use them, and says of how many laws."""
        cdef const crn_network* network = self.state.network
        cdef Py_ssize_t change, species, k, n_renewed = 0
        cdef int32_t law
        self.work = 0
        for change in range(network.change_start[fired], network.change_start[fired + 1]):
            species = network.change_species[change]
            if self.ranges[species].low <= self.state.counts[species] <= self.ranges[species].high:
                continue
            centre(self, species)
            for k in range(self.table.reader_start[species], self.table.reader_start[species + 1]):
                law = self.table.readers[k]
                if not self.is_renewed[law]:
                    self.is_renewed[law] = True
                    self.renewed[n_renewed] = law
                    n_renewed += 1
        for k in range(n_renewed):
            self.is_renewed[self.renewed[k]] = False
            bound(self, self.renewed[k])
        return n_renewed


cdef inline void centre(Boxes self, Py_ssize_t species) noexcept nogil:
    """Keeps the slack that last served, and now and then tries more."""
    cdef Leeway* leeway = &self.leeways[species]
    cdef int64_t count = self.state.counts[species]
    leeway.n_renewals += 1
    if leeway.n_renewals % RENEWALS_PER_WIDENING == 0:
        leeway.slack = 2 * leeway.slack + 1
    leeway.slack = min(leeway.slack, 4 + (count >> 5) + <int64_t>(3 * sqrt(count)))
    self.ranges[species] = crn_range(max(count - leeway.slack, 0), count + leeway.slack)


cdef void bound(Boxes self, Py_ssize_t index) noexcept nogil:
    cdef const crn_law* law = &self.laws.table.laws[index]
    cdef const int32_t* inputs = self.laws.table.inputs + law.first_input
    cdef crn_interval* result = &self.bounds[index]
    cdef Py_ssize_t k
    cdef double widest
    while True:
        widest = 0
        for k in range(law.n_inputs):
            self.lows[inputs[k]], self.highs[inputs[k]] = self.ranges[inputs[k]].low, self.ranges[inputs[k]].high
            widest = max(widest, relative_width(self, inputs[k]))
        if widest == 0:
            result.low = result.high = crn_law_value(self.laws, index, self.state.counts)
            self.work += BOUND_COST
            return
        self.work += BOUND_COST + STEP_COST * (law.n_steps + law.n_inputs)
        result[0] = crn_law_bounds(self.laws, law, self.lows, self.highs, self.laws.times)
        if 0 <= result.low and result.high <= WIDEST_RATIO * result.low and result.high < INFINITY:
            return
        for k in range(law.n_inputs):
            if 2 * relative_width(self, inputs[k]) > widest:
                narrow(self, inputs[k])


cdef inline double relative_width(Boxes self, Py_ssize_t species) noexcept nogil:
    return (self.ranges[species].high - self.ranges[species].low) / (self.state.counts[species] + 1.0)


cdef inline void narrow(Boxes self, Py_ssize_t species) noexcept nogil:
    """The new range lies within the old, so the bounds of other laws still hold."""
    cdef crn_range* own = &self.ranges[species]
    cdef int64_t count = self.state.counts[species], slack = self.leeways[species].slack // 2
    self.leeways[species].slack = slack
    own[0] = crn_range(max(own.low, count - slack), min(own.high, count + slack))
