# `width` is 1 or WIDE, and the lane is the last index of every array. All three classes are immutable.

from libc.stdint cimport int32_t

from crnfast.expr._tape cimport Tape


cdef extern from "kinetics.h" nogil:
    enum: WIDE "CRN_WIDE"

    ctypedef struct crn_products:
        int32_t n
        const int32_t *reaction
        const int32_t *start
        const int32_t *factor

    ctypedef struct crn_sums:
        int32_t n
        const int32_t *start
        const int32_t *index
        const double *weight


cdef class SparseMap:
    cdef readonly object start, index, weight
    cdef readonly Py_ssize_t n_rows
    cdef crn_sums sums

    cdef void apply(self, int width, const double* x, double* out) noexcept nogil


cdef class Products:
    cdef readonly object reaction, start, factor
    cdef readonly Py_ssize_t n_species
    cdef readonly Py_ssize_t n_scratch  # Doubles for each lane.
    cdef readonly bint reads_time
    cdef Tape tape
    cdef crn_products products

    cdef void evaluate(
        self, int width, const double* x, const double* rates, const double* parameters, double time,
        double* scratch, double* out
    ) noexcept nogil


cdef class Kinetics(Products):
    cdef readonly Py_ssize_t n_reactions
    cdef readonly SparseMap stoichiometry  # From fluxes to the rates of change of species.

    cdef void fluxes(
        self, int width, const double* x, const double* rates, const double* parameters, double time,
        double* scratch, double* v
    ) noexcept nogil


cdef class Jacobian(Products):
    cdef readonly Py_ssize_t n_partials, n_entries
    cdef readonly object partial_reaction, partial_species  # A pair may repeat, and repeats add up.
    cdef readonly SparseMap assembly  # From partials to the entries of the Jacobian.
    cdef readonly object column_start, rows  # Where those entries stand. The whole diagonal is among them.

    cdef void partials(
        self, int width, const double* x, const double* rates, const double* parameters, double time,
        double* scratch, double* d
    ) noexcept nogil
