"""The state of a run, and the interface of the methods that move it."""

from libc.math cimport isnan

from crnfast._runtime._cpu cimport chosen_isa
from crnfast.stochastic._laws cimport crn_law_value
from crnfast.stochastic._ssa cimport crn_has_reactants, crn_propensity

# Results and expressions take counts as doubles, which hold every whole number up to here.
MAX_COUNT = 2**53
cdef int64_t max_count = MAX_COUNT


cdef class State:
    """The counts, rate constants and random stream, which all of a run's methods work on."""

    def __cinit__(self, CompiledNetwork compiled):
        self.compiled = compiled
        self.network = &compiled.network
        self.isa = chosen_isa()
        self.arena = Arena()
        self.stream = <crn_stream*>self.arena.claim(sizeof(crn_stream))
        self.counts = <int64_t*>self.arena.claim(compiled.n_counts * sizeof(int64_t))
        self.rates = <double*>self.arena.claim(compiled.n_constants * sizeof(double))
        self.counts[self.network.n_species] = 1
        if compiled.laws is not None:
            self.memory = LawMemory(compiled.laws)
            self.laws = &self.memory.laws

    cdef void take_parameters(self) noexcept nogil:
        if self.laws != NULL:
            self.memory.take_parameters(self.rates + self.network.n_reactions)

    cdef double propensity(self, Py_ssize_t j) noexcept nogil:
        """NaN if the reaction's law is impossible and nothing else keeps it from firing."""
        cdef double rate = self.rates[j]
        if self.laws != NULL and self.laws.table.law_of[j] >= 0:
            rate *= crn_law_value(self.laws, self.laws.table.law_of[j], self.counts)
            if isnan(rate) and not (self.rates[j] and crn_has_reactants(self.network, j, self.counts)):
                return 0
        return crn_propensity(self.network, j, rate, self.counts)

    cdef double sum_propensities(self, double* sums) noexcept nogil:
        """The total, with the running sums in `sums` unless that is NULL."""
        cdef double total = 0
        cdef Py_ssize_t j
        for j in range(self.network.n_reactions):
            total += self.propensity(j)
            if sums != NULL:
                sums[j] = total
        return total

    cdef bint can_fire(self) noexcept nogil:
        cdef Py_ssize_t _
        for _ in range(self.network.n_reactions):
            if self.propensity(self.last_able) != 0:
                return True
            self.last_able = self.last_able + 1 if self.last_able + 1 < self.network.n_reactions else 0
        return False

    cdef bint has_impossible_law(self) noexcept nogil:
        cdef Py_ssize_t j
        for j in range(self.network.n_reactions if self.laws != NULL else 0):
            if self.laws.table.law_of[j] >= 0 and isnan(self.propensity(j)):
                return True
        return False

    cdef int64_t events_before_overflow(self) noexcept nogil:
        """How many events are sure to keep every count exact. Methods need no check of their own."""
        cdef int64_t n_events = max_count, rise
        cdef Py_ssize_t species
        for species in range(self.network.n_species):
            rise = self.compiled.largest_rise[species]
            if rise:
                n_events = min(n_events, (max_count - self.counts[species]) // rise)
        return max(n_events, 0)


cdef class Method:
    """An exact SSA method. All that it changes lives in its arena or in the state.

    What it does must depend only on the variates used so far, never on where it was paused.
    """

    def __cinit__(self, State state):
        self.state = state
        self.arena = Arena()

    cdef int advance(self, crn_limits* limits) except -1 nogil:
        """Fires events into the stream, at most to the end of its block, and returns why it stopped."""
        return 0

    cdef int observe(self, Py_ssize_t first) except -1 nogil:
        """Brings the counts from `first` on up to date."""
        return 0

    cdef int rewind(self) except -1 nogil:
        """Puts back whatever state it keeps besides the counts, for a new run."""
        return 0

    cdef void changed(self) noexcept nogil:
        """Takes up counts or rates that something else has set. Comes before the first `advance` too."""

    cdef void taken_back(self, Py_ssize_t j) noexcept nogil:
        """Takes up the counts from before reaction j, which has just fired."""
        self.changed()

    cdef void forget(self) noexcept nogil:
        """Drops whatever would outlast `changed`, so that the next run owes nothing to the last."""

    cdef int review(self) except -1 nogil:
        """Runs once when a block of variates is used up: the place to adapt to the work that it took."""
        return 0

    cdef bint can_fire(self) noexcept nogil:
        return self.state.can_fire()

    cdef double predicted(self) noexcept nogil:
        """What the events of that block would cost with this method, in the units of _auto.pyx."""
        return 0

    cdef double spent(self) noexcept nogil:
        """What they did cost, if this method fired them."""
        return self.predicted()

    cdef int equip(self) except -1:
        """Claims now any memory that would otherwise make it take the GIL in mid-run."""
        return 0

    cdef void shed(self) noexcept:
        """Frees memory that can be claimed again without changing the run."""

    cdef object save(self):
        return self.arena.save()

    cdef int restore(self, saved) except -1:
        return self.arena.restore(saved)
