"""Means and sums of squared deviations, by the pairwise updates of Chan, Golub and LeVeque (1979).

The moments of some runs are two rows: each cell's mean, and its sum of squared deviations from that.
"""

from libc.string cimport memcpy, memset

from crnfast._runtime._arrays cimport doubles

import numpy as np


def moments_of(rows):
    """The moments of the rows of a contiguous table, merged as a tree whose left parts are powers of two."""
    cdef Py_ssize_t n_rows = rows.shape[0], n_cells = rows.shape[1]
    levels = np.empty((int(n_rows).bit_length() + 1, 2, n_cells))
    cdef const double* data = doubles(rows, n_rows * n_cells)
    cdef double* out = doubles(levels, 0)
    with nogil:
        fill(data, n_rows, n_cells, out)
    return levels[0].copy()


def merge_moments(first, double n_first, second, double n_second):
    """Makes `first` the moments of both."""
    cdef Py_ssize_t n_cells = first.shape[1]
    merge(doubles(first, 2 * n_cells), n_first, doubles(second, 2 * n_cells), n_second, n_cells)


cdef void fill(const double* rows, Py_ssize_t n_rows, Py_ssize_t n_cells, double* out) noexcept nogil:
    """What follows `out` is room for the levels below."""
    cdef Py_ssize_t n_left = 1, cell
    cdef double gap
    if n_rows == 1:
        memcpy(out, rows, n_cells * sizeof(double))
        memset(out + n_cells, 0, n_cells * sizeof(double))
        return
    if n_rows == 2:  # What `merge` would give, in one pass.
        for cell in range(n_cells):
            gap = rows[n_cells + cell] - rows[cell]
            out[cell] = rows[cell] + gap * 0.5
            out[n_cells + cell] = gap * gap * 0.5
        return
    while 2 * n_left < n_rows:
        n_left *= 2
    fill(rows, n_left, n_cells, out)
    fill(rows + n_left * n_cells, n_rows - n_left, n_cells, out + 2 * n_cells)
    merge(out, n_left, out + 2 * n_cells, n_rows - n_left, n_cells)


cdef void merge(
    double* first, double n_first, const double* second, double n_second, Py_ssize_t n_cells
) noexcept nogil:
    cdef double share = n_second / (n_first + n_second), weight = n_first * share, gap
    cdef Py_ssize_t cell
    for cell in range(n_cells):
        gap = second[cell] - first[cell]
        first[cell] += gap * share
        first[n_cells + cell] += second[n_cells + cell] + gap * gap * weight
