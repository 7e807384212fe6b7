from libc.stdint cimport int32_t


cdef extern from "tape.h" nogil:
    enum:
        CRN_TAPE_LANES
        CRN_CONSTANT
        CRN_SPECIES
        CRN_PARAMETER
        CRN_TIME
        CRN_WEIGHTED_SUM

    ctypedef struct crn_interval:
        double low, high

    ctypedef struct crn_instruction:
        int32_t opcode, a, b, c

    ctypedef struct crn_tape:
        int32_t n_invariant, n_instructions
        const crn_instruction* instructions
        const double* constants
        const double* term_weights
        const int32_t* term_species

    double crn_tape_value(
        const crn_tape* tape, long i, const double* species, const double* parameters, double time,
        const double* registers
    )
    crn_interval crn_tape_bounds(
        const crn_tape* tape, long i, const double* low, const double* high, const double* parameters,
        crn_interval times, const crn_interval* registers
    )
    void crn_tape_lanes(
        int isa, const crn_tape* tape, void* recall, long first, long end, const double* species,
        const double* parameters, const double* times, double* registers
    )


cdef class Tape:
    cdef readonly Py_ssize_t n_outputs
    cdef readonly Py_ssize_t n_scratch  # Doubles of scratch for any call; lanes need CRN_TAPE_LANES times that.
    cdef readonly object species_read  # The sorted int32 ids of the species that it reads.
    cdef readonly bint reads_time

    cdef Py_ssize_t n_species, n_parameters
    cdef int isa
    cdef tuple arrays  # Owns what the pointers below point to.
    cdef crn_tape code
    cdef const int32_t* outputs  # Their registers.

    # With NULL for `parameters`, this and `evaluate_lanes` take all that depends on parameters alone from
    # `scratch`, where an earlier call left it.
    cdef void evaluate(
        self, const double* species, const double* parameters, double time, double* scratch, double* out
    ) noexcept nogil

    # The lane is the last index of every array. `times` may be NULL if the tape does not read the time.
    cdef void evaluate_lanes(
        self, const double* species, const double* parameters, const double* times, double* scratch, double* out
    ) noexcept nogil

    # Bounds on what `evaluate` gives for any species in [low, high]. They are NaN if it may give NaN.
    cdef void enclose(
        self, const double* low, const double* high, const double* parameters, double time,
        double* scratch, double* out_low, double* out_high
    ) noexcept nogil

    # The same for any time from `first` to `last`.
    cdef void enclose_over(
        self, const double* low, const double* high, const double* parameters, double first, double last,
        double* scratch, double* out_low, double* out_high
    ) noexcept nogil
