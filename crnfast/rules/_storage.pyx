"""Memory that grows without the GIL."""

import numpy as np

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t
from libc.stdlib cimport free, realloc
from libc.string cimport memcmp, memcpy, memset


@cython.final
cdef class Buffer:
    """Bytes. Pointers into it last until it next grows."""

    def __dealloc__(self):
        free(self.data)

    cdef void* room(self, Py_ssize_t n_bytes) except NULL nogil:
        """Its start, once it can hold `n_bytes` in all."""
        cdef void* larger
        if n_bytes >= self.capacity:
            larger = realloc(self.data, 2 * n_bytes + 64)
            if larger == NULL:
                with gil:
                    raise MemoryError
            self.data, self.capacity = <char*>larger, 2 * n_bytes + 64
        return self.data

    cdef void* grow(self, Py_ssize_t n_bytes) except NULL nogil:
        """Adds `n_bytes` at its end, and points to them."""
        self.room(self.size + n_bytes)
        self.size += n_bytes
        return self.data + self.size - n_bytes

    cdef int push(self, int32_t value) except -1 nogil:
        (<int32_t*>self.grow(4))[0] = value
        return 0

    def array(self, dtype=np.int32):
        """A copy."""
        return np.frombuffer(self.data[:self.size] if self.size else b"", dtype)


ctypedef struct Cell:
    uint32_t hash
    int32_t number  # One more than an item's index, or 0 in an empty cell.


@cython.final
cdef class Catalogue:
    """Numbers the distinct items that it is given, in order. An item is a whole number of 4-byte words."""

    def __cinit__(self):
        self._items, self._starts, self._cells = Buffer(), Buffer(), Buffer()
        self.clear()

    cdef int clear(self) except -1 nogil:
        self._items.size = self._starts.size = self.count = 0
        (<int64_t*>self._starts.grow(8))[0] = 0
        self._mask = 15
        memset(self._cells.room(16 * sizeof(Cell)), 0, 16 * sizeof(Cell))
        return 0

    cdef int32_t add(self, const void* item, Py_ssize_t n_bytes) except -1 nogil:
        cdef uint32_t hashed = <uint32_t>hash_of(<const char*>item, n_bytes)
        cdef Cell* cells = <Cell*>self._cells.data
        cdef uint64_t i = hashed & self._mask
        cdef int32_t index
        while cells[i].number:
            index = cells[i].number - 1
            if cells[i].hash == hashed and self.length(index) == n_bytes:
                if not memcmp(self.item(index), item, n_bytes):
                    return index
            i = (i + 1) & self._mask
        memcpy(self._items.grow(n_bytes), item, n_bytes)
        (<int64_t*>self._starts.grow(8))[0] = self._items.size
        self.count += 1
        cells[i].hash, cells[i].number = hashed, self.count
        if 2 * <uint64_t>self.count > self._mask:
            self._spread()
        return self.count - 1

    cdef const void* item(self, int32_t index) noexcept nogil:
        return self._items.data + (<int64_t*>self._starts.data)[index]

    cdef Py_ssize_t length(self, int32_t index) noexcept nogil:
        return (<int64_t*>self._starts.data)[index + 1] - (<int64_t*>self._starts.data)[index]

    cdef int _spread(self) except -1 nogil:
        """Doubles the cells. The old ones wait behind the new."""
        cdef uint64_t i, j, n = self._mask + 1
        cdef Cell* cells = <Cell*>self._cells.room(3 * n * sizeof(Cell))
        cdef Cell* old = cells + 2 * n
        memcpy(old, cells, n * sizeof(Cell))
        memset(cells, 0, 2 * n * sizeof(Cell))
        self._mask = 2 * n - 1
        for i in range(n):
            if old[i].number:
                j = old[i].hash & self._mask
                while cells[j].number:
                    j = (j + 1) & self._mask
                cells[j] = old[i]
        return 0

    def arrays(self):
        """Where each item starts, and all their words."""
        return self._starts.array(np.int64) // 4, self._items.array()


cdef inline uint64_t hash_of(const char* data, Py_ssize_t n_bytes) noexcept nogil:
    cdef uint64_t hashed = n_bytes, word = 0
    cdef Py_ssize_t i
    for i in range(n_bytes // 8):
        memcpy(&word, data + 8 * i, 8)
        hashed = (hashed ^ word) * 0x9E3779B97F4A7C15ULL
        hashed ^= hashed >> 32
    if n_bytes & 4:
        memcpy(&word, data + n_bytes - 4, 4)
    return mix(hashed + word)


cdef int check_signals() except -1 nogil:
    with gil:
        return PyErr_CheckSignals()
