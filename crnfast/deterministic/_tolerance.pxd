cdef class Tolerance:
    cdef Py_ssize_t n
    cdef object array
    cdef double rtol
    cdef bint is_automatic
    cdef double *atol
    cdef double *peak  # Each species' largest size so far.
    cdef double *noise  # The rounding error of its rate of change.
    cdef const unsigned char[::1] breeds  # Whether it makes more of itself.
    cdef double step  # The length of the last one.
    cdef double leeway

    cdef void follow_scale(self, const double* x, const double* f, double span) noexcept nogil
    cdef void weigh(self, const double* x, double* weights) noexcept nogil
    cdef void note_step(self, double step, double clock) noexcept nogil
    cdef bint is_overshoot(self, Py_ssize_t species, double amount) noexcept nogil
