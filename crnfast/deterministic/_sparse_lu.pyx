# distutils: sources = csrc/simd/sparse_lu.c
"""LU factors of sparse matrices that share a pattern. Pivots stay on the diagonal, in an order that limits fill."""

import numpy as np

from crnfast._runtime.memory import require_memory
from crnfast.errors import TooLargeError

from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memcmp

from crnfast._runtime._arrays cimport doubles, integers
from crnfast._runtime._cpu cimport chosen_isa


cdef extern from "sparse_lu.h" nogil:
    void crn_lu_factor(
        int isa, const crn_lu_pattern* pattern, int width, const double* matrix, const double* shift, crn_lu* lu
    )
    void crn_lu_solve(int isa, const crn_lu_pattern* pattern, int width, const crn_lu* lu, const double* b, double* x)

cdef extern from * nogil:
    int lowest_bit "__builtin_ctzll"(uint64_t)


cdef int isa = chosen_isa()

# The search for an order keeps two bits for each pair of rows.
MOST_ROWS = 100_000


cdef class _Elimination:
    """Gaussian elimination on the pattern alone. Each pivot is the one that needs the fewest updates (Markowitz)."""

    cdef Py_ssize_t n, n_words
    cdef uint64_t[:, ::1] in_row, in_column
    cdef uint64_t[::1] left
    cdef int64_t[::1] row_count, column_count  # Of entries in the part that is left, the diagonal aside.
    cdef int32_t[::1] members
    cdef double work

    def __init__(self, Py_ssize_t n, const int32_t[::1] rows, const int32_t[::1] columns):
        if n > MOST_ROWS:
            raise TooLargeError(f"a sparse factorisation takes at most {MOST_ROWS:,} species, not {n:,}")
        require_memory(n * n // 4, "ordering the Jacobian", "use a smaller network")
        self.n, self.n_words = n, (n + 63) // 64
        self.in_row, self.in_column = np.zeros((2, n, self.n_words), np.uint64)
        self.left = np.full(self.n_words, 2**64 - 1, np.uint64)
        self.row_count, self.column_count = np.zeros((2, n), np.int64)
        self.members = np.empty(n, np.int32)
        cdef Py_ssize_t k
        for k in range(n):
            self.in_row[k, k >> 6] = self.in_column[k, k >> 6] = <uint64_t> 1 << (k & 63)
        for k in range(rows.shape[0]):
            self.add(rows[k], columns[k] >> 6, <uint64_t> 1 << (columns[k] & 63))

    cdef inline void add(self, Py_ssize_t i, Py_ssize_t word, uint64_t bits) noexcept:
        cdef Py_ssize_t j
        bits &= ~self.in_row[i, word]
        self.in_row[i, word] |= bits
        while bits:
            j = 64 * word + lowest_bit(bits)
            bits &= bits - 1
            self.in_column[j, i >> 6] |= <uint64_t> 1 << (i & 63)
            self.row_count[i] += 1
            self.column_count[j] += 1

    cdef Py_ssize_t list_left(self, const uint64_t* words) noexcept:
        cdef Py_ssize_t word, count = 0
        cdef uint64_t bits
        for word in range(self.n_words):
            bits = words[word] & self.left[word]
            while bits:
                self.members[count] = 64 * word + lowest_bit(bits)
                bits &= bits - 1
                count += 1
        return count

    cdef void eliminate(self, Py_ssize_t pivot, bint fill) noexcept:
        cdef Py_ssize_t k, word, count
        cdef uint64_t bits
        self.left[pivot >> 6] &= ~(<uint64_t> 1 << (pivot & 63))
        self.work += <double> self.row_count[pivot] * self.column_count[pivot]
        for k in range(self.list_left(&self.in_row[pivot, 0])):
            self.column_count[self.members[k]] -= 1
        count = self.list_left(&self.in_column[pivot, 0])
        for k in range(count):
            self.row_count[self.members[k]] -= 1
        for word in range(self.n_words if fill else 0):
            bits = self.in_row[pivot, word] & self.left[word]
            for k in range(count if bits else 0):
                self.add(self.members[k], word, bits)

    cdef int run(self, int32_t[::1] order, Py_ssize_t n_free, bint fill, double most_work) except -1:
        """Reorders the first `n_free` of `order`."""
        cdef Py_ssize_t step, k, best
        cdef int64_t cost, least
        for step in range(self.n):
            best, least = step, self.n * self.n
            for k in range(step, n_free):
                cost = self.row_count[order[k]] * self.column_count[order[k]]
                if cost < least:
                    best, least = k, cost
                    if cost == 0:
                        break
            order[step], order[best] = order[best], order[step]
            self.eliminate(order[step], fill)
            if self.work > most_work:
                raise TooLargeError(f"a sparse factorisation would take more than {most_work:g} operations")
            PyErr_CheckSignals()
        return 0

    cdef tuple compressed(self, const int32_t[::1] order):
        """The pattern of both factors: where rows start, their columns, their diagonals and their tails."""
        cdef Py_ssize_t i, j, k, q, n = self.n
        cdef int32_t[::1] rank = np.argsort(order).astype(np.int32)
        self.left[:] = ~<uint64_t> 0
        counts = np.bitwise_count(np.asarray(self.in_row)).sum(1, np.int64)[order]
        if counts.sum() >= 2**31:
            raise TooLargeError(f"the factors of the Jacobian have {counts.sum():,} entries, and the limit is 2^31")
        require_memory(12 * counts.sum(), "factoring the Jacobian", "use a smaller network")
        starts = np.concatenate([[0], np.cumsum(counts)]).astype(np.int32)
        arrays = starts, np.empty(starts[n], np.int32), np.empty(n, np.int32), np.empty(n, np.int32)
        cdef int32_t[::1] end = starts[:n].copy(), column = arrays[1], diagonal = arrays[2], tail = arrays[3]
        for j in range(n):
            diagonal[j] = end[j]
            for k in range(self.list_left(&self.in_column[order[j], 0])):
                i = rank[self.members[k]]
                column[end[i]] = j
                end[i] += 1
        for i in range(n):
            q = end[i]
            while q > diagonal[i] + 1 and (q == end[i] or column[q - 1] + 1 == column[q]):
                q -= 1
            tail[i] = q
        return arrays


cdef _leaders(const int32_t[::1] start, const int32_t[::1] column, const int32_t[::1] diagonal):
    """Marks each row of U that is its diagonal and then the next row's columns, three times over."""
    cdef Py_ssize_t i, length, n = diagonal.shape[0], run = 0
    leads = np.zeros(n, np.int32)
    cdef int32_t* is_leader = integers(leads)
    for i in range(n - 2, -1, -1):
        length = start[i + 2] - diagonal[i + 1]
        if start[i + 1] - diagonal[i] - 1 != length:
            run = 0
        else:
            run = 0 if memcmp(&column[diagonal[i] + 1], &column[diagonal[i + 1]], 4 * length) else run + 1
        is_leader[i] = run >= 3
    return leads


cdef class Pattern:
    """The layout of the factors of an n by n matrix with entries at the distinct places (`rows`, `columns`).

    The rows in `last` are the last pivots, and take no shift. Without `fill`, the factors keep to the pattern of the
    matrix, which must hold the diagonal, and are only a preconditioner. A factorisation takes `work` multiply-adds;
    past `most_work` the layout is refused with TooLargeError. Immutable, so threads can share one.
    """

    def __init__(self, Py_ssize_t n, rows, columns, last=(), bint fill=True, double most_work=INFINITY):
        rows, columns, last = [np.ascontiguousarray(each, np.int32) for each in (rows, columns, last)]
        shifted = np.ones(n)
        shifted[last] = 0
        order = np.concatenate([np.flatnonzero(shifted), last]).astype(np.int32)
        cdef _Elimination elimination = _Elimination(n, rows, columns)
        elimination.run(order, n - len(last), fill, most_work)
        start, column, diagonal, tail = elimination.compressed(order)
        leads = _leaders(start, column, diagonal)

        rank = np.argsort(order).astype(np.int32)
        entry = np.argsort(rank[rows], kind="stable").astype(np.int32)
        matrix_start = np.searchsorted(rank[rows[entry]], np.arange(n + 1)).astype(np.int32)
        matrix_column = rank[columns[entry]]
        self.arrays = order, matrix_start, matrix_column, entry, start, diagonal, column, tail, leads, shifted
        self.layout = crn_lu_pattern(
            n, integers(order), integers(matrix_start), integers(matrix_column), integers(entry), integers(start),
            integers(diagonal), integers(column), integers(tail), integers(leads), doubles(shifted, 0),
        )
        self.n, self.n_entries, self.n_values, self.work = n, len(rows), len(column), elimination.work


cdef class SparseLU:
    """The factors of one matrix at a time."""

    def __init__(self, Pattern pattern):
        cdef Py_ssize_t n = pattern.n
        self.pattern, self.memory = pattern, np.zeros(3 * n + pattern.n_values)
        self.lu.nudges = doubles(self.memory, 0)
        self.lu.row, self.lu.sweep, self.lu.values = self.lu.nudges + n, self.lu.nudges + 2 * n, self.lu.nudges + 3 * n

    cdef bint factor_values(self, const double* matrix, double shift) noexcept nogil:
        crn_lu_factor(isa, &self.pattern.layout, 1, matrix, &shift, &self.lu)
        return not self.lu.nudged[0]

    cdef void solve_into(self, const double* b, double* x) noexcept nogil:
        crn_lu_solve(isa, &self.pattern.layout, 1, &self.lu, b, x)

    def factor(self, entries, double shift=0.0):
        """Factors the matrix plus `shift` on its diagonal. False if a pivot vanished and had to be replaced."""
        cdef const double* matrix = doubles(entries, self.pattern.n_entries)
        cdef bint is_exact
        with nogil:
            is_exact = self.factor_values(matrix, shift)
        return is_exact

    def solve(self, b):
        x = np.empty(self.pattern.n)
        self.solve_into(doubles(b, self.pattern.n), doubles(x, 0))
        return x
