from libc.stdint cimport int32_t, int64_t, uint64_t

from crnfast.expr._tape cimport Tape, crn_interval, crn_tape
from crnfast.stochastic._arena cimport Arena


cdef extern from "laws.h" nogil:
    enum:
        CRN_KEY_INPUTS
        CRN_KEY_BITS

    ctypedef struct crn_law:
        int64_t place_values[CRN_KEY_INPUTS]
        int64_t limit
        int32_t digits[CRN_KEY_INPUTS]
        int32_t first_entry, entry_mask, first_input, n_inputs, first_step, n_steps, output, reads_time

    ctypedef struct crn_law_table:
        crn_tape tape
        const crn_law* laws
        const int32_t* inputs
        const int32_t* steps
        const int32_t* law_of
        const int32_t* reaction_start
        const int32_t* reactions
        int32_t n_laws

    ctypedef struct crn_law_entry:
        uint64_t key
        double value

    ctypedef struct crn_laws:
        crn_law_table table
        crn_law_entry* entries
        uint64_t era
        double* amounts
        double* registers
        crn_interval* intervals
        crn_interval times

    crn_interval crn_law_bounds(
        const crn_laws* self, const crn_law* law, const double* low, const double* high, crn_interval times
    )
    crn_interval crn_law_over(const crn_laws* self, int32_t index, const int64_t* counts, crn_interval times)
    double crn_law_at(const crn_laws* self, int32_t index, const int64_t* counts, double time)
    double crn_law_value(const crn_laws* self, int32_t index, const int64_t* counts)
    bint crn_law_exceeds(
        const crn_laws* self, int32_t index, const int64_t* counts, double scale, double low, double point
    )
    double crn_times_law(double mass_action, double law)


cdef class LawTable:
    cdef crn_law_table table
    cdef readonly object source
    cdef Py_ssize_t n_species, n_parameters, n_entries
    cdef const int32_t[::1] reader_start, readers  # For each species, the laws that read it.
    cdef const int32_t[::1] sum_start, sum_species, sum_weights
    cdef Arena arena
    cdef tuple owners

    cdef void add_up(self, int64_t* counts) noexcept nogil
    cdef double cost(self, Py_ssize_t index, const int64_t* counts) noexcept nogil


cdef class LawMemory:
    cdef crn_laws laws
    cdef LawTable shared
    cdef double* parameters  # Those that the entries and the invariant registers were made with.
    cdef Arena arena

    cdef void take_parameters(self, const double* parameters) noexcept nogil
    cdef void take_times(self, crn_interval times) noexcept nogil
    cdef void forget(self) noexcept nogil
