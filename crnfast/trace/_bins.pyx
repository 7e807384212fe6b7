"""Counts durations in bins of any widths."""

from libc.stdint cimport int64_t

import numpy as np

# The exponent and the first 8 bits of the fraction name a cell of values, which holds an edge only rarely.
cdef enum:
    IGNORED_BITS = 44


cdef class Bins:
    """Bins between rising `edges`. Each includes its lower edge, and the last its upper one too."""

    cdef double[::1] edges
    # How many edges are at or below the least value of each cell, from `first_cell`.
    cdef int64_t[::1] below
    cdef int64_t first_cell

    def __init__(self, edges):
        edges = np.append(edges[:len(edges) - 1], np.nextafter(edges[len(edges) - 1], np.inf))
        cells = edges[(edges > 0) & (edges < np.inf)].view(np.int64) >> IGNORED_BITS
        first, last = (cells.min(), cells.max() + 1) if len(cells) else (1, 1)
        least = (np.arange(first, last + 1) << IGNORED_BITS).view(np.float64)
        # All lower values share one cell, and all higher ones another.
        self.below = np.searchsorted(edges, np.concatenate([[0], least, [np.finfo(float).max]]), "right")
        self.edges, self.first_cell = edges, first - 1

    def count(self, const double[::1] values):
        """The number of `values`, none of which is negative, in each bin."""
        result = np.zeros(len(self.edges) + 1, np.int64)
        cdef int64_t[::1] counts = result
        cdef const int64_t* below = &self.below[0]
        cdef const double* edges = &self.edges[0]
        cdef int64_t cell, low, high, middle, first_cell = self.first_cell, last_cell = len(self.below) - 2
        cdef Py_ssize_t i
        with nogil:
            for i in range(values.shape[0]):
                cell = min(max(((<int64_t*>&values[i])[0] >> IGNORED_BITS) - first_cell, 0), last_cell)
                low, high = below[cell], below[cell + 1]
                while low < high:
                    middle = (low + high) >> 1
                    if edges[middle] <= values[i]:
                        low = middle + 1
                    else:
                        high = middle
                counts[low] += 1
        return result[1:len(self.edges)]
