# The data of contiguous arrays that the caller keeps alive. Far quicker to get than a memoryview.

from cpython.buffer cimport PyBUF_C_CONTIGUOUS, PyBUF_FORMAT, PyBuffer_Release, PyObject_GetBuffer
from libc.stdint cimport int32_t


cdef inline void* data_of(array, char code, Py_ssize_t at_least) except NULL:
    cdef Py_buffer view
    PyObject_GetBuffer(array, &view, PyBUF_C_CONTIGUOUS | PyBUF_FORMAT)
    cdef bint fits = view.format[0] == code and view.len >= at_least * view.itemsize
    cdef void* data = view.buf
    PyBuffer_Release(&view)
    if not fits:
        from crnfast.errors import ArgumentError

        raise ArgumentError(f"expected an array of type {chr(code)!r} with at least {at_least} values")
    return data


cdef inline double* doubles(array, Py_ssize_t at_least) except NULL:
    return <double*>data_of(array, b"d", at_least)


cdef inline int32_t* integers(array) except NULL:
    return <int32_t*>data_of(array, b"i", 0)
