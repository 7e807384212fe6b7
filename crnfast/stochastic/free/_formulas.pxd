cimport cython
from cpython.object cimport PyObject
from libc.stdint cimport int32_t

from crnfast.expr._tape cimport crn_interval
from crnfast.stochastic._arena cimport Arena


ctypedef struct Formula:
    PyObject* tape
    double* registers
    const int32_t* totals_read
    int32_t n_read


@cython.final
cdef class Formulas:
    cdef list _owners
    cdef Formula* _table
    cdef Py_ssize_t _n_formulas
    cdef Arena arena, _scratch
    cdef double* _intervals
    cdef const double* _parameters
    cdef double* inputs
    cdef double* low  # The range of each input that is not a total.
    cdef double* high

    cdef void take_parameters(self, const double* parameters) noexcept nogil
    cdef double value(self, int32_t formula) noexcept nogil
    cdef crn_interval bounds(self, int32_t formula) noexcept nogil
