"""Joins columns of text into the rows of a table."""

from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from cpython.unicode cimport PyUnicode_DecodeUTF8
from libc.stdint cimport int64_t, uint32_t
from libc.string cimport memchr, memcpy


cdef struct Run:
    const char* text
    const char* end
    # NULL for numbers.
    const int64_t* starts
    const uint32_t* codes


def join_rows(list runs, Py_ssize_t n_rows, char separator):
    """The text of one or more rows. A run of columns is either of two things.

    - A matrix of numbers in the form of JSON, with `separator` for its commas.
    - A tuple of some texts joined together, where each starts and the last ends, and which of them each row has.
    """
    cdef Py_ssize_t row, k, n_runs = len(runs), size = n_rows * (n_runs + 2)
    cdef const int64_t[::1] starts
    cdef const uint32_t[::1] codes
    cdef Run* sources = <Run*>PyMem_Malloc(n_runs * sizeof(Run))
    cdef char* out
    cdef char* begin
    if sources == NULL:
        raise MemoryError
    try:
        for k, run in enumerate(runs):
            if isinstance(run, bytes):
                sources[k] = Run(PyBytes_AS_STRING(run) + 2, PyBytes_AS_STRING(run) + <Py_ssize_t>len(run), NULL, NULL)
                size += len(run)
            else:
                text, starts, codes = run
                sources[k] = Run(PyBytes_AS_STRING(text), NULL, &starts[0], &codes[0])
                for row in range(n_rows):
                    size += starts[codes[row] + 1] - starts[codes[row]]
        room = PyBytes_FromStringAndSize(NULL, size)
        begin = out = PyBytes_AS_STRING(room)
        with nogil:
            for row in range(n_rows):
                out = write_row(sources, n_runs, row, separator, out)
        return PyUnicode_DecodeUTF8(begin, out - begin, NULL)
    finally:
        PyMem_Free(sources)


cdef inline char* write_row(Run* runs, Py_ssize_t n_runs, Py_ssize_t row, char separator, char* out) noexcept nogil:
    cdef const char* cell
    cdef Py_ssize_t k, length = 0
    for k in range(n_runs):
        if runs[k].codes == NULL:
            cell = runs[k].text
            length = <const char*>memchr(cell, c"]", runs[k].end - cell) - cell
            runs[k].text += length + 3
        else:
            cell = runs[k].text + runs[k].starts[runs[k].codes[row]]
            length = runs[k].starts[runs[k].codes[row] + 1] - runs[k].starts[runs[k].codes[row]]
        memcpy(out, cell, length)
        out[length] = separator
        out += length + 1
    # Readers skip a blank line, so a lone empty cell needs quotes.
    out -= 1
    if n_runs == 1 and length == 0:
        out[0] = out[1] = c'"'
        out += 2
    out[0] = c"\n"
    return out + 1
