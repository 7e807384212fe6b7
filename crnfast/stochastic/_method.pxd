from libc.stdint cimport int64_t

from crnfast.stochastic._arena cimport Arena
from crnfast.stochastic._compiled cimport CompiledNetwork
from crnfast.stochastic._laws cimport LawMemory, crn_laws
from crnfast.stochastic._ssa cimport crn_limits, crn_network, crn_stream


cdef class State:
    cdef CompiledNetwork compiled
    cdef const crn_network* network
    cdef Arena arena
    cdef crn_stream* stream
    cdef int64_t* counts
    cdef double* rates  # All the constants of the run, which begin with these.
    cdef LawMemory memory
    cdef const crn_laws* laws  # NULL if all is mass action.
    cdef int isa
    cdef Py_ssize_t last_able  # To fire.

    cdef void take_parameters(self) noexcept nogil
    cdef double propensity(self, Py_ssize_t j) noexcept nogil
    cdef double sum_propensities(self, double* sums) noexcept nogil
    cdef bint can_fire(self) noexcept nogil
    cdef bint has_impossible_law(self) noexcept nogil
    cdef int64_t events_before_overflow(self) noexcept nogil


cdef class Method:
    cdef State state
    cdef Arena arena
    cdef bint counts_on_demand  # The state's counts are out of date until `observe`.

    cdef int advance(self, crn_limits* limits) except -1 nogil
    cdef int observe(self, Py_ssize_t first) except -1 nogil
    cdef int rewind(self) except -1 nogil
    cdef void changed(self) noexcept nogil
    cdef void taken_back(self, Py_ssize_t j) noexcept nogil
    cdef void forget(self) noexcept nogil
    cdef int review(self) except -1 nogil
    cdef bint can_fire(self) noexcept nogil
    cdef double predicted(self) noexcept nogil
    cdef double spent(self) noexcept nogil
    cdef int equip(self) except -1
    cdef void shed(self) noexcept
    cdef object save(self)
    cdef int restore(self, saved) except -1
