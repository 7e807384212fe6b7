from crnfast.expr._tape cimport Tape


# A stretch of time that hides nothing. If the laws jump at its end, `last` is the double before it.
cdef struct Stretch:
    double end, last


cdef class Lookahead:
    cdef Tape tape
    cdef Py_ssize_t n_switches
    cdef object arrays
    cdef const double* parameters
    cdef double *scratch
    cdef double *at_start
    cdef double *values
    cdef double *floor
    cdef double *ceiling
    cdef double *low
    cdef double *high
    cdef double *queue

    cdef Stretch next(self, double start, double end) noexcept nogil
    cdef bint has_switched(self, double time) noexcept nogil
    cdef double excursion(self, double start, double end) noexcept nogil
    cdef bint strays(self, const double* low, const double* high) noexcept nogil


cdef inline bint differ(const double* a, const double* b, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        if a[i] != b[i] and (a[i] == a[i] or b[i] == b[i]):
            return True
    return False
