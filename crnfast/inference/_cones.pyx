"""Lists the cones of a set of integer vectors, and finds the points that each one holds.

A wall is the hyperplane through d - 1 of the vectors. Far fewer than the cones, walls are what the points are
tested against: each side of a wall gets a bit for each point, and a cone holds the points in all its d sides.
"""

from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport fabs, pow, sqrt
from libc.stdint cimport int32_t, int64_t, uint64_t

import math

import numpy as np


cdef extern from *:
    ctypedef long long int128 "__int128"
    int count_trailing_zeros "__builtin_ctzll"(uint64_t) nogil

cdef enum:
    MAX_RANK = 32
    TURN = 1 << 12  # Walls or cones between looks for Ctrl-C.


cdef inline int see_signals(Py_ssize_t step) except -1 nogil:
    if step % TURN == TURN - 1:
        with gil:
            PyErr_CheckSignals()
    return 0


cdef inline void next_subset(int32_t* subset, int size) noexcept nogil:
    """In colexicographic order, where a subset's number is the sum of C(subset[i], i + 1)."""
    cdef int i = 0
    while i + 1 < size and subset[i] + 1 == subset[i + 1]:
        subset[i] = i
        i += 1
    subset[i] += 1


cdef void cofactors(const int64_t* vectors, const int32_t* rows, int d, int64_t* normal) noexcept nogil:
    """The n with n . x = +-det(rows, x), by elimination without fractions. `normal` starts as 0."""
    cdef int64_t basis[MAX_RANK][MAX_RANK]  # Of what is orthogonal to the rows so far.
    cdef int64_t products[MAX_RANK]
    cdef int64_t divisor = 1
    cdef int128 total
    cdef int i, j, last, pivot
    for i in range(d):
        for j in range(d):
            basis[i][j] = i == j
    for last in range(d - 1, 0, -1):
        pivot = -1
        for i in range(last + 1):
            total = 0
            for j in range(d):
                total += <int128>basis[i][j] * vectors[rows[last - 1] * d + j]
            products[i] = <int64_t>total
            if total:
                pivot = i
        if pivot < 0:
            return
        products[pivot], products[last] = products[last], products[pivot]
        for j in range(d):
            basis[pivot][j], basis[last][j] = basis[last][j], basis[pivot][j]
        for i in range(last):
            for j in range(d):
                total = <int128>products[last] * basis[i][j] - <int128>products[i] * basis[last][j]
                basis[i][j] = <int64_t>(total if divisor == 1 else total / divisor)
        divisor = products[last]
    for j in range(d):
        normal[j] = basis[0][j]


def list_cones(const int64_t[:, ::1] vectors):
    """The members, sides and |determinant| of each cone, and the normal of each wall.

    Side 2 w of wall w is where its normal points, and side 2 w + 1 the other. A cone's side i leaves out its
    member i. The caller sees to it that every minor, times d, fits in 63 bits.
    """
    cdef int m = vectors.shape[0], d = vectors.shape[1], i, j
    cdef Py_ssize_t n_walls = math.comb(m, d - 1), n_subsets = math.comb(m, d), step, wall, n = 0
    cdef int64_t[:, ::1] normals = np.zeros((n_walls, d), np.int64)
    cdef int32_t[:, ::1] members = np.empty((n_subsets, d), np.int32), sides = np.empty((n_subsets, d), np.int32)
    cdef double[::1] sizes = np.empty(n_subsets)
    cdef int64_t[:, ::1] choose = np.zeros((m, d + 1), np.int64)
    cdef int32_t[::1] subset = np.arange(d, dtype=np.int32)
    cdef int128 product = 0
    with nogil:
        for i in range(m):
            choose[i, 0] = 1
            for j in range(1, min(i, d) + 1):
                choose[i, j] = choose[i - 1, j - 1] + choose[i - 1, j]
        for step in range(n_walls):
            see_signals(step)
            cofactors(&vectors[0, 0], &subset[0], d, &normals[step, 0])
            next_subset(&subset[0], d - 1)
        for i in range(d):
            subset[i] = i
        for step in range(n_subsets):
            see_signals(step)
            wall = 0
            for i in range(1, d):
                wall += choose[subset[i], i]
            for i in range(d):
                if i:
                    wall += choose[subset[i - 1], i] - choose[subset[i], i]
                product = 0
                for j in range(d):
                    product += <int128>normals[wall, j] * vectors[subset[i], j]
                if not product:
                    break
                members[n, i], sides[n, i] = subset[i], 2 * wall + (product < 0)
            else:
                sizes[n] = fabs(<double><int64_t>product)
                n += 1
            next_subset(&subset[0], d)
    return np.asarray(members)[:n], np.asarray(sides)[:n], np.asarray(sizes)[:n], np.asarray(normals).astype(float)


def points_in_sides(const double[:, ::1] normals, const double[:, ::1] coordinates, double tolerance):
    """A row of bits for each side: the unit points, given by columns, that lie in it or within `tolerance`."""
    cdef Py_ssize_t n_points = coordinates.shape[1], wall, word, k, size
    cdef int d = normals.shape[1], j
    result = np.empty((2 * len(normals), (n_points + 63) // 64), np.uint64)
    cdef uint64_t[:, ::1] bits = result
    cdef double heights[64]
    cdef double slack, component
    cdef const double* row
    cdef uint64_t above, below
    with nogil:
        for wall in range(normals.shape[0]):
            slack = 0
            for j in range(d):
                slack += normals[wall, j] * normals[wall, j]
            slack = tolerance * sqrt(slack)
            for word in range(bits.shape[1]):
                see_signals(wall * bits.shape[1] + word)
                size = min(64, n_points - 64 * word)
                for k in range(size):
                    heights[k] = 0
                for j in range(d):
                    component, row = normals[wall, j], &coordinates[j, 64 * word]
                    for k in range(size):
                        heights[k] += component * row[k]
                above = below = 0
                for k in range(size - 1, -1, -1):
                    above = 2 * above + (heights[k] >= -slack)
                    below = 2 * below + (heights[k] <= slack)
                bits[2 * wall, word], bits[2 * wall + 1, word] = above, below
    return result


cdef inline uint64_t held_in_word(
    const uint64_t[:, ::1] bits, const int32_t* sides, int d, Py_ssize_t word
) noexcept nogil:
    cdef uint64_t held = bits[sides[0], word]
    cdef int i
    for i in range(1, d):
        held &= bits[sides[i], word]
    return held


def count_held(const int32_t[:, ::1] sides, const uint64_t[:, ::1] bits, Py_ssize_t copies):
    """Where each cone's entries start. A point has `copies` bits: one, or some whole words."""
    result = np.zeros(len(sides) + 1, np.int64)
    cdef int64_t[::1] start = result
    cdef Py_ssize_t cone, word, point, last, total = 0
    cdef uint64_t held
    with nogil:
        for cone in range(sides.shape[0]):
            last = -1
            for word in range(bits.shape[1]):
                see_signals(cone * bits.shape[1] + word)
                held = held_in_word(bits, &sides[cone, 0], sides.shape[1], word)
                if copies > 1 and held:
                    point = 64 * word // copies
                    total += point != last
                    last = point
                while copies == 1 and held:
                    held &= held - 1
                    total += 1
            start[cone + 1] = total
    return result


def list_held(
    const int32_t[:, ::1] sides, const uint64_t[:, ::1] bits, int32_t copies, Py_ssize_t n_entries,
    const double[:, ::1] normals, const double[::1] sizes, const double[:, ::1] points, const double[::1] shares,
    double alpha, double tolerance,
):
    """The point of each entry, and the sum over its copies in the cone of their share times their density.

    The density is that of rate constants from Gamma(alpha), up to a factor, or 1 if `alpha` is 0.
    """
    results = np.empty(n_entries, np.int32), np.zeros(n_entries)
    cdef int32_t[::1] owners = results[0]
    cdef double[::1] values = results[1]
    cdef Py_ssize_t cone, word, copy, entry = -1
    cdef int32_t end
    cdef int d = sides.shape[1]
    cdef uint64_t held
    cdef double value
    with nogil:
        for cone in range(sides.shape[0]):
            end = 0
            for word in range(bits.shape[1]):
                see_signals(cone * bits.shape[1] + word)
                held = held_in_word(bits, &sides[cone, 0], d, word)
                while held:
                    copy = 64 * word + count_trailing_zeros(held)
                    held &= held - 1
                    if copy >= end:
                        entry += 1
                        owners[entry] = <int32_t>copy // copies
                        end = (owners[entry] + 1) * copies
                    value = shares[copy]
                    if alpha:
                        value *= density(
                            &normals[0, 0], &sides[cone, 0], d, sizes[cone], &points[copy, 0], alpha, tolerance
                        )
                    values[entry] += value
    return results


cdef inline double density(
    const double* normals, const int32_t* sides, int d, double size, const double* point, double alpha,
    double tolerance,
) noexcept nogil:
    cdef double rates[MAX_RANK]  # Times the size.
    cdef double total = 0, product = 1, scale = 1
    cdef int i, j
    for i in range(d):
        rates[i] = 0
        for j in range(d):
            rates[i] += normals[sides[i] // 2 * d + j] * point[j]
        rates[i] = fabs(rates[i])
        total += rates[i]
    total = 1 / total
    for i in range(d):
        # A point on a wall keeps a trace of density, or no cone at all might explain it.
        product *= max(rates[i] * total, tolerance)
        scale *= size * total
    return scale * (sqrt(product) if alpha == 1.5 else pow(product, alpha - 1))


def simplex_integrals(
    const double[:, :, ::1] inverses, const double[:, :, ::1] simplices, const double[::1] sizes,
    const double[:, ::1] nodes, const double[::1] weights, double alpha,
):
    """For each cone's inverse, the sum over simplices of size times the integral of `density`.

    A simplex has a row for each of its rays, and `nodes` a column of barycentric coordinates for each weight.
    """
    cdef int d = nodes.shape[0], i, j, k, _
    cdef Py_ssize_t cone, simplex, first, size, node
    result = np.zeros(len(inverses))
    cdef double[::1] integrals = result
    cdef double corners[MAX_RANK][MAX_RANK]
    cdef double rates[64]
    cdef double totals[64]
    cdef double products[64]
    cdef double total
    cdef const double* row
    for cone in range(inverses.shape[0]):
        for simplex in range(simplices.shape[0]):
            PyErr_CheckSignals()
            with nogil:
                for i in range(d):
                    for j in range(d):
                        total = 0
                        for k in range(d):
                            total += inverses[cone, i, k] * simplices[simplex, j, k]
                        corners[i][j] = max(total, 0)
                total = 0
                for first in range(0, weights.shape[0], 64):
                    size = min(64, weights.shape[0] - first)
                    for node in range(size):
                        totals[node], products[node] = 0, 1
                    for i in range(d):
                        for node in range(size):
                            rates[node] = 0
                        for j in range(d):
                            row = &nodes[j, first]
                            for node in range(size):
                                rates[node] += corners[i][j] * row[node]
                        for node in range(size):
                            totals[node] += rates[node]
                            products[node] *= rates[node]
                    for node in range(size):
                        totals[node], rates[node] = 1 / totals[node], 1
                    for _ in range(d):
                        for node in range(size):
                            rates[node] *= totals[node]
                    if alpha == 1.5:
                        for node in range(size):
                            products[node] = sqrt(products[node] * rates[node])
                    else:
                        for node in range(size):
                            products[node] = pow(products[node] * rates[node], alpha - 1)
                    for node in range(size):
                        total += weights[first + node] * products[node] * rates[node]
                integrals[cone] += sizes[simplex] * total
    return result
