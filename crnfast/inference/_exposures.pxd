from libc.stdint cimport int32_t


cdef class Structure:
    cdef object arrays
    cdef Py_ssize_t n_reactions
    cdef int32_t* reactant_start
    cdef int32_t* reactants
    cdef int32_t* change_start
    cdef int32_t* changed
    cdef int32_t* amounts

    cdef int32_t offset(self, Py_ssize_t reaction, Py_ssize_t k) noexcept nogil
    cdef double monomial(self, Py_ssize_t reaction, const double* state) noexcept nogil
