from libc.math cimport INFINITY

# The columns of a row, which goes on with the values that its event will set.
cdef enum:
    DUE, ROUND, EVENT, N_KEYS


cdef class Queue:
    cdef double* rows
    cdef Py_ssize_t n_rows, capacity, width
    cdef double round  # Rises between the tests of triggers, and so orders the events that are due at once.
    cdef Py_ssize_t[::1] row_of  # For an event that waits at most once, its row or -1.

    cdef bint add(self, double due, Py_ssize_t event, const double* values, Py_ssize_t n_values) noexcept nogil
    cdef void drop(self, Py_ssize_t row) noexcept nogil
    cdef void cancel(self, Py_ssize_t event) noexcept nogil
    cdef bytes saved(self)
    cdef bint restore(self, const double* saved, Py_ssize_t n_doubles) noexcept nogil

    cdef inline double* row(self, Py_ssize_t index) noexcept nogil:
        return self.rows + index * self.width

    cdef inline const double* values(self, Py_ssize_t index) noexcept nogil:
        return self.rows + index * self.width + <int>N_KEYS

    cdef inline double next_due(self) noexcept nogil:
        return self.rows[<int>DUE] if self.n_rows else INFINITY
