"""Joins columns of text into the rows of a table."""

from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from libc.stdint cimport int64_t, uint32_t
from libc.string cimport memchr, memcpy


# A short cell is copied with what follows it, since a copy of fixed length takes no branch.
cpdef enum:
    SHORT_CELL = 32

cdef struct Run:
    const char* text
    const char* end
    bint flat
    # NULL for numbers.
    const int64_t* starts
    const uint32_t* codes


def join_rows(list runs, Py_ssize_t n_rows, char separator):
    """One or more rows, in UTF-8. A run of columns is either of two things.

    - A matrix of numbers in the form of JSON, with `separator` for its commas, or one column as a flat list.
    - A tuple of some texts joined together, where each starts and the last ends, and which of them each row has.
    """
    cdef Py_ssize_t row, k, n_runs = len(runs), size = n_rows * (n_runs + 2) + SHORT_CELL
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
                begin, flat = PyBytes_AS_STRING(run), not run.startswith(b"[[")
                sources[k] = Run(begin + (1 if flat else 2), begin + <Py_ssize_t>len(run), flat, NULL, NULL)
                size += len(run)
            else:
                text, starts, codes = run
                begin = PyBytes_AS_STRING(text)
                sources[k] = Run(begin, begin + <Py_ssize_t>len(text), False, &starts[0], &codes[0])
                for row in range(n_rows):
                    size += starts[codes[row] + 1] - starts[codes[row]]
        room = PyBytes_FromStringAndSize(NULL, size)
        begin = out = PyBytes_AS_STRING(room)
        with nogil:
            for row in range(n_rows):
                out = write_row(sources, n_runs, row, separator, out)
        return memoryview(room)[:out - begin]
    finally:
        PyMem_Free(sources)


cdef inline char* write_row(Run* runs, Py_ssize_t n_runs, Py_ssize_t row, char separator, char* out) noexcept nogil:
    cdef const char* cell
    cdef const char* stop
    cdef Py_ssize_t k, length = 0
    for k in range(n_runs):
        if runs[k].flat:
            cell = runs[k].text
            stop = <const char*>memchr(cell, c",", runs[k].end - cell)
            length = (stop if stop != NULL else runs[k].end - 1) - cell
            runs[k].text += length + 1
        elif runs[k].codes == NULL:
            cell = runs[k].text
            length = <const char*>memchr(cell, c"]", runs[k].end - cell) - cell
            runs[k].text += length + 3
        else:
            cell = runs[k].text + runs[k].starts[runs[k].codes[row]]
            length = runs[k].starts[runs[k].codes[row] + 1] - runs[k].starts[runs[k].codes[row]]
        if length <= SHORT_CELL <= runs[k].end - cell:
            memcpy(out, cell, SHORT_CELL)
        else:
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
