"""Exact elimination in machine integers, which for most small designs is far quicker than a call to FLINT."""

from libc.stdint cimport int64_t
from libc.stdlib cimport llabs

import numpy as np

cdef int64_t LIMIT = 1 << 30


def independent_rows(matrix):
    """The first rows that span all of them, or None if entries grow too large."""
    cdef int64_t[:, ::1] rows = np.array(matrix, np.int64, order="C")
    kept = np.empty(rows.shape[0], np.intp)
    cdef Py_ssize_t[::1] indices = kept
    cdef Py_ssize_t i, j, later, pivot, rank = 0, n = rows.shape[1]
    cdef int64_t scale, factor, sizes
    for i in range(rows.shape[0]):
        pivot, sizes = -1, 0
        for j in range(n):
            sizes |= llabs(rows[i, j])
            if rows[i, j] and (pivot < 0 or llabs(rows[i, j]) < llabs(rows[i, pivot])):
                pivot = j
        if pivot < 0:
            continue
        if sizes >= LIMIT:
            return None
        indices[rank] = i
        rank += 1
        for later in range(i + 1, rows.shape[0]):
            scale, factor = rows[i, pivot], rows[later, pivot]
            if factor:
                sizes = 0
                for j in range(n):
                    sizes |= llabs(rows[later, j])
                if sizes >= LIMIT:
                    return None
                for j in range(n):
                    rows[later, j] = scale * rows[later, j] - factor * rows[i, j]
    return kept[:rank]
