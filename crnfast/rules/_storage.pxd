cimport cython
from libc.stdint cimport int32_t, int64_t, uint64_t


@cython.final
cdef class Buffer:
    cdef char* data
    cdef Py_ssize_t size, capacity

    cdef void* room(self, Py_ssize_t n_bytes) except NULL nogil
    cdef void* grow(self, Py_ssize_t n_bytes) except NULL nogil
    cdef int push(self, int32_t value) except -1 nogil


@cython.final
cdef class Catalogue:
    cdef Buffer _items, _starts, _cells
    cdef readonly int32_t count
    cdef uint64_t _mask

    cdef int clear(self) except -1 nogil
    cdef int32_t add(self, const void* item, Py_ssize_t n_bytes) except -1 nogil
    cdef const void* item(self, int32_t index) noexcept nogil
    cdef Py_ssize_t length(self, int32_t index) noexcept nogil
    cdef int _spread(self) except -1 nogil


cdef inline uint64_t mix(uint64_t x) noexcept nogil:
    x = (x ^ (x >> 32)) * 0x9E3779B97F4A7C15ULL
    x = (x ^ (x >> 29)) * 0xBF58476D1CE4E5B9ULL
    return x ^ (x >> 32)


cdef int check_signals() except -1 nogil


cdef inline int pace(int64_t* work, int64_t amount) except -1 nogil:
    """Counts work, and every few milliseconds' worth lets Ctrl-C through."""
    work[0] += amount
    if work[0] > 1 << 20:
        work[0] = 0
        check_signals()
    return 0
