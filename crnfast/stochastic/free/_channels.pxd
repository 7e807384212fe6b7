cimport cython
from libc.stdint cimport int32_t, int64_t, uint64_t

from crnfast.stochastic._arena cimport Arena
from crnfast.stochastic._sum_tree cimport Shape
from crnfast.stochastic.free._firing cimport Firer
from crnfast.stochastic.free._formulas cimport Formulas
from crnfast.stochastic.free._matches cimport Matches
from crnfast.stochastic.free._mixture cimport Mixture
from crnfast.stochastic.free._probing cimport Prober
from crnfast.stochastic.free._records cimport Channel, Pick


# What a run knows of a channel.
ctypedef struct Flow:
    double rate  # With the ceilings of its loose reactants.
    int32_t first, second  # The inputs that multiply it, if it is plain.
    bint is_plain
    bint is_stalled  # None of its candidates can fire, until the next event.
    double ceiling  # Its law's value, or the bound on that.
    int64_t n_rejected, rejected_since  # How many candidates in a row, and after which event.


# What it knows of a wide watch while that is loose.
ctypedef struct Slack:
    double ceiling  # On the weight of a match.
    int64_t n_misses


ctypedef struct Totals:
    double propensity
    uint64_t random_state
    int64_t n_events
    bint has_stalled


@cython.final
cdef class Channels:
    cdef Mixture mixture
    cdef Matches matches
    cdef Prober prober
    cdef Formulas formulas
    cdef Firer firer
    cdef const int32_t* code
    cdef const Channel* table
    cdef int32_t n
    cdef const double* rates
    cdef Arena arena
    cdef Totals* totals
    cdef Flow* flows
    cdef Slack* slacks
    cdef Shape shape
    cdef double* tree  # Of the propensities.
    cdef double* propensities

    cdef int take_parameters(self, bint reweighs) except -1 nogil
    cdef void renew(self) noexcept nogil
    cdef double _propensity(self, int32_t c) noexcept nogil
    cdef void refresh(self, int32_t c) noexcept nogil
    cdef void follow(self) noexcept nogil
    cdef double combinations(self, int32_t c) noexcept nogil
    cdef int offer(self, int32_t c, bint ignores_law) except -1 nogil
    cdef inline int _try(self, int32_t c, bint thins) except -1 nogil
    cdef int _judge_law(self, int32_t c) noexcept nogil
    cdef double _place(self, const Pick* pick, int32_t root, double target) except -1 nogil
    cdef int _note_rejection(self, int32_t c) except -1 nogil
    cdef int _has_candidate(self, const Channel* channel, int32_t reactant) except -1 nogil
