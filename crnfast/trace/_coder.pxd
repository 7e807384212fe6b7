from libc.stdint cimport uint32_t, uint64_t

from crnfast.trace._windows cimport crn_windows


cdef class Coder:
    cdef int view
    cdef bint by_digits, by_bars, by_few_tallies
    cdef uint64_t base, empty_code
    cdef const uint64_t* weights
    cdef uint32_t* tally
    cdef uint64_t* codes
    # The arrays behind the pointers.
    cdef object _weights, _tally, _codes

    cdef size_t prepare(self, const crn_windows* windows) except 0
    cdef const uint64_t* code(self, const crn_windows* block) noexcept nogil
    cdef void code_narrow(self, const crn_windows* block, uint32_t* codes) noexcept nogil
