"""Moves states to other totals by scaling the species of each conservation law."""

import numpy as np

from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, NAN, fabs
from libc.stdint cimport int32_t

from crnfast._runtime._arrays cimport doubles
from crnfast.model._kinetics cimport SparseMap, crn_sums


cdef object empty = np.empty


cdef class Pools:
    """`laws` is a basis of the conservation laws, and `own` has their terms for species that are in only one."""

    cdef SparseMap laws, own

    def __init__(self, laws, own):
        self.laws, self.own = laws, own

    def moved_one(self, state, amounts):
        """A copy of one state with these amounts for the first laws, or None if that fails."""
        cdef const crn_sums* laws = &self.laws.sums
        moved, totals = state.copy(), empty(laws.n)
        cdef double* total = doubles(totals, len(amounts))
        cdef Py_ssize_t law
        for law in range(laws.n):
            total[law] = NAN
        for law, amount in enumerate(amounts):
            total[law] = amount if amount == amount else INFINITY
        return moved if move(laws, &self.own.sums, doubles(moved, 0), total) else None

    def move(self, states, Py_ssize_t n_species, Py_ssize_t n_rows, totals):
        """Gives each row of `states` its row of `totals`, in which NaN keeps a total. Returns the rows that failed.

        The totals that are kept are filled in.
        """
        cdef const crn_sums* laws = &self.laws.sums
        cdef double* x = doubles(states, n_rows * n_species)
        cdef double* total = doubles(totals, n_rows * laws.n)
        cdef Py_ssize_t row
        return [
            row for row in range(n_rows) if not move(laws, &self.own.sums, x + row * n_species, total + row * laws.n)
        ]


cdef bint move(const crn_sums* laws, const crn_sums* own, double* x, double* totals) noexcept:
    cdef int32_t law
    cdef double gain, loss
    for law in range(laws.n):
        if totals[law] != totals[law]:
            totals[law] = side(laws, law, x, 1) - side(laws, law, x, -1)
    # A pool that is too full gives up the same share of all its species, complexes included.
    for law in range(laws.n):
        gain = side(laws, law, x, 1)
        if 0 <= totals[law] < gain and first_on_side(laws, law, -1) < 0:
            scale_side(laws, law, x, 1, totals[law] / gain)
    # Then each is filled up with its own species, which changes no other.
    for law in range(laws.n):
        gain, loss = side(laws, law, x, 1), side(laws, law, x, -1)
        if not fabs(totals[law] - (gain - loss)) <= 4 * DBL_EPSILON * (gain + loss):
            if not fill(own, law, x, totals[law] - (gain - loss)):
                return False
    return True


cdef bint fill(const crn_sums* own, int32_t law, double* x, double lack) noexcept:
    cdef int sign = 1 if lack > 0 else -1
    cdef int32_t first = first_on_side(own, law, sign)
    cdef double held = side(own, law, x, sign)
    if first < 0 or not fabs(lack) < INFINITY:
        return False
    if held > 0:
        scale_side(own, law, x, sign, (held + fabs(lack)) / held)
    else:
        x[own.index[first]] = lack / own.weight[first]
    return True


cdef double side(const crn_sums* laws, int32_t law, const double* x, int sign) noexcept:
    """The size of the law's terms with that sign."""
    cdef double total = 0
    cdef int32_t k
    for k in range(laws.start[law], laws.start[law + 1]):
        if sign * laws.weight[k] > 0:
            total += sign * laws.weight[k] * x[laws.index[k]]
    return total


cdef void scale_side(const crn_sums* laws, int32_t law, double* x, int sign, double factor) noexcept:
    cdef int32_t k
    for k in range(laws.start[law], laws.start[law + 1]):
        if sign * laws.weight[k] > 0:
            x[laws.index[k]] *= factor


cdef int32_t first_on_side(const crn_sums* laws, int32_t law, int sign) noexcept:
    cdef int32_t k
    for k in range(laws.start[law], laws.start[law + 1]):
        if sign * laws.weight[k] > 0:
            return k
    return -1
