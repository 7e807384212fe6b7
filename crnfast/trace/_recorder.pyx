# distutils: sources = csrc/column.c
"""The columns into which a run's events go. Subclasses say what happens when they fill."""

from cpython.buffer cimport PyBuffer_FillInfo
from libc.stdint cimport uint8_t, uint16_t, uint32_t
from libc.string cimport memcpy

from crnfast.errors import ArgumentError
from crnfast.trace.stores import id_type


cdef extern from "column.h":
    int crn_column_resize(crn_column* column, size_t size)
    void crn_column_free(crn_column* column)


ctypedef fused narrow_id:
    uint8_t
    uint16_t


cdef class Column:
    """Bytes that Python can only read."""

    cdef int resize(self, Py_ssize_t n_bytes) except -1:
        if crn_column_resize(&self.memory, n_bytes) < 0:
            raise MemoryError
        self.n_bytes = n_bytes
        return 0

    def __getbuffer__(self, Py_buffer* view, int flags):
        PyBuffer_FillInfo(view, self, self.memory.data, self.n_bytes, True, flags)

    def __dealloc__(self):
        crn_column_free(&self.memory)


cdef inline void narrow(narrow_id* target, const uint32_t* events, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        target[i] = <narrow_id>events[i]


cdef class Recorder:
    """Takes the events of one run, and gives their trace at the end."""

    def __init__(self, header, bint timed, Py_ssize_t capacity):
        self._header, self.timed = header, timed
        self.n_types = len(header.names)
        self.id_bytes = id_type(self.n_types).itemsize
        self.events, self.times = Column.__new__(Column), Column.__new__(Column)
        self._resize(capacity)

    cdef int append(self, const uint32_t* events, const double* times, Py_ssize_t n) except -1 nogil:
        cdef Py_ssize_t taken
        cdef char* target
        while n > 0:
            if self.length == self.capacity:
                self.on_full()
            taken = min(n, self.capacity - self.length)
            target = self.events.memory.data + self.length * self.id_bytes
            if self.id_bytes == 1:
                narrow(<uint8_t*>target, events, taken)
            elif self.id_bytes == 2:
                narrow(<uint16_t*>target, events, taken)
            else:
                memcpy(target, events, taken * sizeof(uint32_t))
            if self.timed:
                memcpy(<double*>self.times.memory.data + self.length, times, taken * sizeof(double))
                times += taken
            events += taken
            self.length += taken
            n -= taken
        return 0

    cdef int on_full(self) except -1 with gil:
        if self.closed:
            raise ArgumentError("this recording has ended")
        self._make_room()
        return 0

    def extend(self, const uint32_t[::1] events not None, const double[::1] times not None):
        """`append` for callers in Python."""
        cdef Py_ssize_t i, n = events.shape[0]
        cdef uint32_t largest = 0
        if n == 0:
            return
        for i in range(n):
            largest = max(largest, events[i])
        if largest >= self.n_types or times.shape[0] != n:
            raise ArgumentError(f"each event needs a time and an id below {self.n_types}")
        with nogil:
            self.append(&events[0], &times[0], n)

    cpdef _resize(self, Py_ssize_t capacity):
        self.events.resize(capacity * self.id_bytes)
        self.times.resize(capacity * sizeof(double) * self.timed)
        self.capacity = capacity

    def _exchange(self):
        """Gives the full columns, which keep their contents until the next exchange, and starts on others."""
        if self.spare_events is None:
            self.spare_events, self.spare_times = Column.__new__(Column), Column.__new__(Column)
        self.spare_events.resize(self.events.n_bytes)
        self.spare_times.resize(self.times.n_bytes)
        self.events, self.spare_events = self.spare_events, self.events
        self.times, self.spare_times = self.spare_times, self.times
        self.length = 0
        return self.spare_events, self.id_bytes, self.spare_times if self.timed else None

    def _close(self):
        """Gives the columns away, cut to what they hold."""
        if self.closed:
            raise ArgumentError("this recording has ended")
        self.closed = True
        self._resize(self.length)
        columns = self.events, self.id_bytes, self.times if self.timed else None
        self.events = self.times = self.spare_events = self.spare_times = None
        return columns
