from libc.stdint cimport int32_t, int64_t, uint8_t

from crnfast.expr._tape cimport crn_interval
from crnfast.stochastic._arena cimport Arena
from crnfast.stochastic._laws cimport LawTable, crn_laws, crn_times_law
from crnfast.stochastic._method cimport State


cdef extern from "ssa.h" nogil:
    ctypedef struct crn_range:
        int64_t low, high


cdef struct Leeway:
    int64_t slack, n_renewals


cdef class Boxes:
    cdef State state
    cdef LawTable table
    cdef const crn_laws* laws
    cdef crn_range* ranges  # Of each count.
    cdef Leeway* leeways
    cdef crn_interval* bounds  # Of each law, while the counts are in their ranges. NaN if it is impossible.
    cdef int32_t* renewed  # The laws whose bounds the last `follow` changed.
    cdef double work  # What that took, in the units of _auto.pyx.

    cdef Arena scratch
    cdef uint8_t* is_renewed
    cdef double* lows
    cdef double* highs

    cdef void reset(self) noexcept nogil
    cdef Py_ssize_t follow(self, int32_t fired) noexcept nogil


cdef inline double times_upper_bound(Boxes boxes, int32_t j, double mass_action) noexcept nogil:
    """`mass_action` times the bound on the law of reaction j, if it has one. `boxes` may be None."""
    if boxes is None or boxes.laws.table.law_of[j] < 0:
        return mass_action
    return crn_times_law(mass_action, boxes.bounds[boxes.laws.table.law_of[j]].high)
