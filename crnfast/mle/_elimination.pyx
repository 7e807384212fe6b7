"""Sparse elimination modulo a prime, which neither rounds nor lets entries grow.

Each column is an equation in the weights of the rows, and is solved for the first weight that is still free. Rows
that are independent modulo the prime are independent. The converse fails only if it divides all the largest minors.
"""

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport int64_t, uint64_t
from libc.stdlib cimport calloc, free, realloc

import numpy as np

from crnfast._runtime.memory import require_memory


cdef extern from *:
    ctypedef unsigned long long uint128 "unsigned __int128"


cdef enum:
    WORK_BETWEEN_CHECKS = 1 << 22

cdef uint64_t PRIME = 3141592653589793239
cdef uint64_t MONTGOMERY = pow(-<object>PRIME, -1, <object>1 << 64)


cdef struct Term:
    Py_ssize_t row
    uint64_t factor


cdef struct Weight:
    Term* terms  # Once it is solved for: the later weights whose multiples add up to it.
    Py_ssize_t n_terms, room
    bint solved
    Py_ssize_t fresh_at  # The rank at which its terms were last all free.
    Py_ssize_t n_seen, caller  # Its place in a walk down the terms.
    uint64_t total  # Its factor in the sum being formed.
    bint in_sum


def independent_rows(
    const int64_t[::1] start, const int64_t[::1] row, const double[::1] entry, Py_ssize_t n_rows, bint with_ones=False
):
    """The first rows that span all of them, for whole numbers in compressed columns and any last row of ones."""
    n_rows += with_ones
    cdef Elimination elimination = Elimination(n_rows)
    cdef Py_ssize_t j, k, count = 0
    with nogil:
        for j in range(start.shape[0] - 1):
            if elimination.rank == n_rows:
                break
            for k in range(start[j], start[j + 1]):
                elimination.add_weight(row[k], <int64_t>entry[k] + (PRIME if entry[k] < 0 else 0))
            if with_ones:
                elimination.add_weight(n_rows - 1, 1)
            elimination.solve()
    kept = np.empty(elimination.rank, np.intp)
    cdef Py_ssize_t[::1] indices = kept
    for k in range(n_rows):
        if elimination.weights[k].solved:
            indices[count] = k
            count += 1
    return kept


@cython.final
cdef class Elimination:
    cdef Weight* weights  # One more than the rows, for the equation at hand.
    cdef Py_ssize_t* summed  # The rows in the sum being formed.
    cdef Py_ssize_t n_rows, n_summed, rank, work, n_bytes

    def __cinit__(self, Py_ssize_t n_rows):
        self.weights = <Weight*>calloc(n_rows + 1, sizeof(Weight))
        self.summed = <Py_ssize_t*>calloc(n_rows + 1, sizeof(Py_ssize_t))
        if self.weights == NULL or self.summed == NULL:
            raise MemoryError
        self.n_rows = n_rows

    def __dealloc__(self):
        cdef Py_ssize_t k
        for k in range(self.n_rows + 1 if self.weights != NULL else 0):
            free(self.weights[k].terms)
        free(self.weights)
        free(self.summed)

    cdef inline void add_weight(self, Py_ssize_t row, uint64_t factor) noexcept nogil:
        cdef Weight* weight = self.weights + row
        if not weight.in_sum:
            weight.in_sum, weight.total = True, 0
            self.summed[self.n_summed] = row
            self.n_summed += 1
        weight.total = reduced(weight.total + factor)

    cdef int solve(self) except -1 nogil:
        """Makes the sum zero, if it is not so already."""
        cdef Weight* equation = self.weights + self.n_rows
        cdef Py_ssize_t k
        self.keep_sum(equation)
        self.refresh(self.n_rows)
        if not equation.n_terms:
            return 0
        cdef Term pivot = equation.terms[0]
        for k in range(equation.n_terms):
            if equation.terms[k].row < pivot.row:
                pivot = equation.terms[k]
        cdef uint64_t scale = PRIME - inverse(pivot.factor)
        for k in range(equation.n_terms):
            if equation.terms[k].row != pivot.row:
                self.add_weight(equation.terms[k].row, product(scale, equation.terms[k].factor))
        self.weights[pivot.row].solved = True
        self.rank += 1
        return self.keep_sum(self.weights + pivot.row)

    cdef int refresh(self, Py_ssize_t row) except -1 nogil:
        """Rewrites a weight in terms of free ones, after doing so for those that it depends on."""
        cdef Weight* weight
        cdef Weight* other
        cdef Py_ssize_t k, i
        self.weights[row].caller = -1
        while row >= 0:
            weight = self.weights + row
            if weight.n_seen < weight.n_terms:
                other = self.weights + weight.terms[weight.n_seen].row
                weight.n_seen += 1
                if other.solved and other.fresh_at < self.rank:
                    other.caller, row = row, other - self.weights
                continue
            for k in range(weight.n_terms):
                other = self.weights + weight.terms[k].row
                if other.solved:
                    for i in range(other.n_terms):
                        self.add_weight(other.terms[i].row, product(weight.terms[k].factor, other.terms[i].factor))
                    self.work += other.n_terms
                else:
                    self.add_weight(weight.terms[k].row, weight.terms[k].factor)
            self.keep_sum(weight)
            row = weight.caller
        return 0

    cdef int keep_sum(self, Weight* weight) except -1 nogil:
        """Makes the sum a weight's terms, and starts a new one."""
        cdef Py_ssize_t k
        cdef Weight* other
        cdef void* block
        if self.n_summed > weight.room:
            block = realloc(weight.terms, self.n_summed * sizeof(Term))
            if block == NULL:
                raise MemoryError
            self.n_bytes += (self.n_summed - weight.room) * sizeof(Term)
            weight.terms, weight.room = <Term*>block, self.n_summed
        weight.n_terms, weight.n_seen, weight.fresh_at = 0, 0, self.rank
        for k in range(self.n_summed):
            other = self.weights + self.summed[k]
            other.in_sum = False
            if other.total:
                weight.terms[weight.n_terms] = Term(self.summed[k], other.total)
                weight.n_terms += 1
        self.work += 1 + self.n_summed
        self.n_summed = 0
        if self.work >= WORK_BETWEEN_CHECKS:
            self.work = 0
            with gil:
                PyErr_CheckSignals()
                require_memory(self.n_bytes, "the rank of the design", "use fewer or smaller margins")
        return 0


cdef inline uint64_t reduced(uint64_t a) noexcept nogil:
    return a - PRIME if a >= PRIME else a


cdef inline uint64_t product(uint64_t a, uint64_t b) noexcept nogil:
    """Montgomery's a b / 2^64, which needs no division. It reads all entries as scaled by 2^-64, and keeps the rank."""
    cdef uint128 whole = <uint128>a * b
    return reduced(<uint64_t>((whole + <uint128>(<uint64_t>whole * MONTGOMERY) * PRIME) >> 64))


cdef uint64_t inverse(uint64_t a) noexcept nogil:
    """By Fermat, a to the power of the prime less 2."""
    cdef uint64_t result = a, exponent = PRIME - 3
    while exponent:
        if exponent & 1:
            result = product(result, a)
        a = product(a, a)
        exponent >>= 1
    return result
