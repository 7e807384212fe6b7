from libc.stdint cimport uint32_t


cdef extern from "column.h":
    ctypedef struct crn_column:
        char* data


cdef class Column:
    cdef crn_column memory
    cdef Py_ssize_t n_bytes

    cdef int resize(self, Py_ssize_t n_bytes) except -1


cdef class Recorder:
    cdef Column events, times, spare_events, spare_times
    cdef Py_ssize_t n_types
    cdef public object _header
    cdef readonly Py_ssize_t id_bytes, capacity, length
    cdef readonly bint timed, closed

    # Takes the GIL only when the columns are full. `times` may be NULL if they are not recorded.
    cdef int append(self, const uint32_t* events, const double* times, Py_ssize_t n) except -1 nogil
    cdef int on_full(self) except -1 with gil
    cpdef _resize(self, Py_ssize_t capacity)
