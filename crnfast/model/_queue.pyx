"""The events that are waiting, as a binary heap: by the time due, then in the order in which they were triggered."""

from libc.stdlib cimport free, realloc
from libc.string cimport memcpy, memset

import numpy as np

cdef Py_ssize_t MOST_ROWS = 1_000_000


cdef class Queue:
    def __cinit__(self, Py_ssize_t n_events, Py_ssize_t most_values):
        self.width = <int>N_KEYS + most_values
        self.row_of = np.empty(n_events, np.intp)

    def __dealloc__(self):
        free(self.rows)

    cdef bint add(self, double due, Py_ssize_t event, const double* values, Py_ssize_t n_values) noexcept nogil:
        """Returns False if there is no room."""
        if not make_room(self, self.n_rows + 1):
            return False
        self.n_rows += 1
        cdef double* new = self.row(self.n_rows)
        memset(new, 0, self.width * sizeof(double))
        new[<int>DUE], new[<int>ROUND], new[<int>EVENT] = due, self.round, event
        memcpy(new + <int>N_KEYS, values, n_values * sizeof(double))
        settle(self, self.n_rows - 1)
        return True

    cdef void drop(self, Py_ssize_t row) noexcept nogil:
        self.row_of[<Py_ssize_t>self.row(row)[<int>EVENT]] = -1
        self.n_rows -= 1
        if row < self.n_rows:
            settle(self, row)

    cdef void cancel(self, Py_ssize_t event) noexcept nogil:
        if self.row_of[event] >= 0:
            self.drop(self.row_of[event])

    cdef bytes saved(self):
        return (<char*>self.rows)[:self.n_rows * self.width * sizeof(double)]

    cdef bint restore(self, const double* saved, Py_ssize_t n_doubles) noexcept nogil:
        cdef Py_ssize_t k
        self.n_rows, self.round = 0, 0
        for k in range(self.row_of.shape[0]):
            self.row_of[k] = -1
        if not make_room(self, n_doubles // self.width):
            return False
        self.n_rows = n_doubles // self.width
        for k in range(self.n_rows):
            put(self, k, saved + k * self.width)
            self.round = max(self.round, self.row(k)[<int>ROUND])
        return True


cdef bint make_room(Queue self, Py_ssize_t n_rows) noexcept nogil:
    """For these, and for one more that is being placed."""
    if n_rows <= self.capacity or n_rows > MOST_ROWS:
        return n_rows <= self.capacity
    cdef Py_ssize_t capacity = min(2 * n_rows + 8, MOST_ROWS)
    cdef double* larger = <double*>realloc(self.rows, (capacity + 1) * self.width * sizeof(double))
    if larger != NULL:
        self.rows, self.capacity = larger, capacity
    return larger != NULL


cdef void settle(Queue self, Py_ssize_t hole) noexcept nogil:
    """Moves the hole to where the row just past the heap belongs, and puts that there."""
    cdef const double* loose = self.row(self.n_rows)
    cdef Py_ssize_t child
    while hole and precedes(loose, self.row((hole - 1) // 2)):
        put(self, hole, self.row((hole - 1) // 2))
        hole = (hole - 1) // 2
    while 2 * hole + 1 < self.n_rows:
        child = 2 * hole + 1
        child += child + 1 < self.n_rows and precedes(self.row(child + 1), self.row(child))
        if not precedes(self.row(child), loose):
            break
        put(self, hole, self.row(child))
        hole = child
    put(self, hole, loose)


cdef inline void put(Queue self, Py_ssize_t index, const double* row) noexcept nogil:
    memcpy(self.row(index), row, self.width * sizeof(double))
    self.row_of[<Py_ssize_t>row[<int>EVENT]] = index


cdef inline bint precedes(const double* a, const double* b) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(<int>N_KEYS):
        if a[k] != b[k]:
            return a[k] < b[k]
    return False
