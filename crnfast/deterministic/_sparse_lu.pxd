from libc.stdint cimport int32_t


cdef extern from "sparse_lu.h" nogil:
    ctypedef struct crn_lu_pattern:
        int32_t n
        const int32_t* order
        const int32_t* matrix_start
        const int32_t* matrix_column
        const int32_t* matrix_entry
        const int32_t* start
        const int32_t* diagonal
        const int32_t* column
        const int32_t* tail
        const int32_t* leads
        const double* shifted

    ctypedef struct crn_lu:
        double* values
        double* nudges
        double* row
        double* sweep
        double* nudged


cdef class Pattern:
    cdef readonly Py_ssize_t n, n_entries, n_values
    cdef readonly double work
    cdef tuple arrays  # Owns what `layout` points to.
    cdef crn_lu_pattern layout


cdef class SparseLU:
    cdef readonly Pattern pattern
    cdef object memory
    cdef crn_lu lu

    cdef bint factor_values(self, const double* matrix, double shift) noexcept nogil
    cdef void solve_into(self, const double* b, double* x) noexcept nogil
