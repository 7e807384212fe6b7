from libc.stdint cimport int32_t


# Instruction i writes register i. An operation's a, b and c are earlier registers.
cdef struct Instruction:
    int32_t opcode, a, b, c


cdef class Tape:
    cdef readonly Py_ssize_t n_outputs
    cdef readonly Py_ssize_t n_scratch  # Doubles of scratch that either call needs.
    cdef readonly object species_read  # The sorted int32 ids of the species that it reads.
    cdef readonly bint reads_time

    cdef Py_ssize_t n_instructions, n_species, n_parameters
    cdef tuple arrays  # Owns what the pointers below point to.
    cdef const Instruction* instructions
    cdef const double* constants
    cdef const int32_t* term_species
    cdef const double* term_weights
    cdef const int32_t* outputs

    cdef void evaluate(
        self, const double* species, const double* parameters, double time, double* scratch, double* out
    ) noexcept nogil

    # Bounds on what `evaluate` gives for any species in [low, high]. They are NaN if it may give NaN.
    cdef void enclose(
        self, const double* low, const double* high, const double* parameters, double time,
        double* scratch, double* out_low, double* out_high
    ) noexcept nogil
