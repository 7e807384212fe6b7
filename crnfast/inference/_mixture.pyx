"""The likelihood of points under a mixture of cones, and its local maxima."""

from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport INFINITY, exp, fabs, log
from libc.stdint cimport int32_t, int64_t

import numpy as np

cdef enum:
    MEMORY = 8  # Of L-BFGS.
    MOST_STEPS = 500
    MOST_HALVINGS = 20

cdef double NEGLIGIBLE = 1e-12  # A cone's share of every point's likelihood, below which it is passed over.
cdef double LONGEST_STEP = 4


cdef class Mixture:
    """Cone c holds the `points` from `start[c]` up to `start[c + 1]`, with the densities `values`.

    Point k counts `counts[k]` times, and some cone holds each point that counts.
    """

    cdef const int32_t[:, ::1] members
    cdef const int64_t[::1] start
    cdef const int32_t[::1] points
    cdef const double[::1] values, counts
    cdef double[::1] weights, peaks, likelihoods, ratios, theta, inclusion, posterior
    cdef int32_t[::1] active
    cdef double total, log_range, lowest
    cdef Py_ssize_t m

    def __init__(self, members, m, start, points, values, counts):
        self.members, self.m, self.start, self.points, self.values = members, m, start, points, values
        self.counts, self.total = counts, counts.sum()
        self.weights = np.empty(len(members))
        self.likelihoods, self.ratios = np.empty((2, len(counts)))
        self.theta, self.inclusion, self.posterior = np.empty((3, m))
        self.peaks = None
        # No product of d thetas may leave the range of a double.
        self.log_range = min(60, 600 / members.shape[1])

    def single_cones(self):
        """The cones that hold every point, and the log-likelihood of each on its own."""
        cdef Py_ssize_t cone, k, n_held, n_needed = np.count_nonzero(self.counts)
        cdef double score
        cones, scores = [], []
        for cone in range(self.members.shape[0]):
            if self.start[cone + 1] - self.start[cone] >= n_needed:
                n_held = 0
                for k in range(self.start[cone], self.start[cone + 1]):
                    n_held += self.counts[self.points[k]] > 0 and self.values[k] > 0
                if n_held == n_needed:
                    score = 0
                    for k in range(self.start[cone], self.start[cone + 1]):
                        if self.counts[self.points[k]]:
                            score += self.counts[self.points[k]] * log(self.values[k])
                    cones.append(cone)
                    scores.append(score)
        return np.array(cones, np.int64), np.array(scores)

    def assess(self, const double[::1] weights):
        """The log-likelihood of any weights of the cones, and a bound on how much higher that of others is."""
        cdef Py_ssize_t cone
        cdef double score, steepest = 0
        with nogil:
            self.likelihoods[:] = 0
            for cone in range(weights.shape[0]):
                if weights[cone]:
                    self.add_cone(cone, weights[cone])
            score = self.score()
            for cone in range(weights.shape[0]):
                steepest = max(steepest, self.slope(cone))
        return score, max(0, self.total * log(steepest / self.total))

    cdef inline void add_cone(self, Py_ssize_t cone, double weight) noexcept nogil:
        cdef Py_ssize_t k
        for k in range(self.start[cone], self.start[cone + 1]):
            self.likelihoods[self.points[k]] += weight * self.values[k]

    cdef inline double slope(self, Py_ssize_t cone) noexcept nogil:
        cdef Py_ssize_t k
        cdef double total = 0
        for k in range(self.start[cone], self.start[cone + 1]):
            total += self.ratios[self.points[k]] * self.values[k]
        return total

    cdef double score(self) noexcept nogil:
        cdef Py_ssize_t k
        cdef double total = 0
        for k in range(self.counts.shape[0]):
            self.ratios[k] = 0
            if self.counts[k]:
                self.ratios[k] = self.counts[k] / self.likelihoods[k]
                total += self.counts[k] * log(self.likelihoods[k])
        return total

    cdef double evaluate(self, const double* log_theta) noexcept nogil:
        """The log-likelihood for each point. Sets the weights up to a factor, and the members' shares."""
        cdef Py_ssize_t cone, j, k, n_active = 0, d = self.members.shape[1]
        cdef double weight, share, total, least
        cdef const int32_t* members = &self.members[0, 0]
        cdef double* theta = &self.theta[0]
        cdef double* weights = &self.weights[0]
        cdef int32_t* active = &self.active[0]
        for j in range(self.m):
            theta[j], self.inclusion[j], self.posterior[j] = exp(log_theta[j]), 0, 0
        if d == 4:  # The commonest ranks are quicker with the inner loop unrolled.
            total = products(members, 4, self.members.shape[0], theta, weights)
        elif d == 3:
            total = products(members, 3, self.members.shape[0], theta, weights)
        else:
            total = products(members, d, self.members.shape[0], theta, weights)
        # Light cones are passed over. If the likelihoods turn out too low for that, more cones are taken.
        least = NEGLIGIBLE * self.lowest
        while True:
            n_active = 0
            for cone in range(self.members.shape[0]):
                active[n_active] = cone
                n_active += weights[cone] * self.peaks[cone] >= least * total
            self.likelihoods[:] = 0
            for k in range(n_active):
                self.add_cone(active[k], weights[active[k]] / total)
            self.lowest = INFINITY
            for k in range(self.counts.shape[0]):
                if self.counts[k]:
                    self.lowest = min(self.lowest, self.likelihoods[k])
            if least <= 100 * NEGLIGIBLE * self.lowest:
                break
            least = NEGLIGIBLE * self.lowest
        cdef double score = self.score()
        for k in range(n_active):
            cone = active[k]
            weight = weights[cone] / total
            share = weight * self.slope(cone) / self.total
            for j in range(d):
                self.inclusion[members[cone * d + j]] += weight
                self.posterior[members[cone * d + j]] += share
        return score / self.total

    def climb(self, start, double tolerance):
        """Goes uphill from log theta, and returns the log theta and the cones' weights at the top.

        It stops once a step gains less than `tolerance` for each point.

        This is L-BFGS. Its first guess at a step moves each candidate's odds to their posterior value, which
        stays quick where theta is bound for 0 or infinity and the gradient vanishes.
        """
        cdef Py_ssize_t m = self.m, j, k, cone
        cdef double[:, ::1] moves = np.zeros((MEMORY, m)), turns = np.zeros((MEMORY, m))
        cdef double[::1] x = start.copy(), trial, gradient, scale, direction
        trial, gradient, scale, direction = np.zeros((4, m))
        cdef double height, new_height = 0, length, rise
        cdef int _step, _, n_stored = 0, slot
        if self.peaks is None:
            # A cone that holds nothing still counts by its weight, so no peak is below the mean density.
            self.peaks = np.full(len(self.members), np.mean(self.values))
            self.active = np.empty(len(self.members), np.int32)
            for cone in range(self.members.shape[0]):
                for k in range(self.start[cone], self.start[cone + 1]):
                    self.peaks[cone] = max(self.peaks[cone], self.values[k])
        self.lowest = 0
        self.confine(&x[0])
        height = self.evaluate(&x[0])
        for _step in range(MOST_STEPS):
            rise = length = 0
            for j in range(m):
                gradient[j] = self.posterior[j] - self.inclusion[j]
                scale[j] = odds_scale(self.inclusion[j], self.posterior[j])
            quasi_newton(moves, turns, n_stored, scale, gradient, direction)
            for j in range(m):
                direction[j] = min(max(direction[j], -LONGEST_STEP), LONGEST_STEP)
                rise += direction[j] * gradient[j]
            length = 1
            for _ in range(MOST_HALVINGS if rise > 0 else 0):
                PyErr_CheckSignals()
                with nogil:
                    for j in range(m):
                        trial[j] = x[j] + length * direction[j]
                    self.confine(&trial[0])
                    new_height = self.evaluate(&trial[0])
                if new_height > height + 1e-4 * length * rise or rise < tolerance:
                    break
                length /= 2
            if not (rise > 0 and new_height > height + tolerance):
                if rise > 0 and new_height > height:
                    x[:] = trial
                height = self.evaluate(&x[0])
                if n_stored == 0:
                    break
                n_stored = 0
                continue
            slot, rise = n_stored % MEMORY, 0
            for j in range(m):
                rise += direction[j] * (gradient[j] - self.posterior[j] + self.inclusion[j])
            if rise > 0:
                for j in range(m):
                    moves[slot, j] = length * direction[j]
                    turns[slot, j] = gradient[j] - self.posterior[j] + self.inclusion[j]
                n_stored += 1
            x[:] = trial
            height = new_height
        return np.asarray(x), np.divide(self.weights, np.sum(self.weights))

    cdef void confine(self, double* log_theta) noexcept nogil:
        """Uses the free scale to put the greatest at 0, and bounds the others."""
        cdef Py_ssize_t j
        cdef double greatest = -INFINITY
        for j in range(self.m):
            greatest = max(greatest, log_theta[j])
        for j in range(self.m):
            log_theta[j] = max(log_theta[j] - greatest, -self.log_range)


cdef inline double products(
    const int32_t* members, Py_ssize_t d, Py_ssize_t n_cones, const double* theta, double* weights
) noexcept nogil:
    """Sets each cone's product of thetas, and returns their sum."""
    cdef Py_ssize_t cone, j
    cdef double weight, total = 0
    for cone in range(n_cones):
        weight = theta[members[cone * d]]
        for j in range(1, d):
            weight *= theta[members[cone * d + j]]
        weights[cone] = weight
        total += weight
    return total


cdef inline double odds_scale(double prior, double posterior) noexcept nogil:
    """The change of the log-odds from prior to posterior, over the change of the probability."""
    prior, posterior = min(max(prior, 1e-13), 1 - 1e-13), min(max(posterior, 1e-13), 1 - 1e-13)
    if fabs(posterior - prior) < 1e-3 * prior * (1 - prior):
        return 1 / (prior * (1 - prior))
    return log(posterior * (1 - prior) / (prior * (1 - posterior))) / (posterior - prior)


cdef inline double dot(const double[::1] a, const double[::1] b) noexcept nogil:
    cdef Py_ssize_t j
    cdef double total = 0
    for j in range(a.shape[0]):
        total += a[j] * b[j]
    return total


cdef void quasi_newton(
    double[:, ::1] moves, double[:, ::1] turns, int n_stored, double[::1] scale, double[::1] gradient,
    double[::1] direction,
) noexcept nogil:
    """The two-loop recursion over the last moves and the falls of the gradient along them."""
    cdef double parts[MEMORY]
    cdef double part
    cdef int step, slot, oldest = max(0, n_stored - MEMORY)
    cdef Py_ssize_t j
    direction[:] = gradient
    for step in range(n_stored - 1, oldest - 1, -1):
        slot = step % MEMORY
        parts[slot] = dot(moves[slot], direction) / dot(moves[slot], turns[slot])
        for j in range(direction.shape[0]):
            direction[j] -= parts[slot] * turns[slot, j]
    for j in range(direction.shape[0]):
        direction[j] *= scale[j]
    for step in range(oldest, n_stored):
        slot = step % MEMORY
        part = parts[slot] - dot(turns[slot], direction) / dot(moves[slot], turns[slot])
        for j in range(direction.shape[0]):
            direction[j] += part * moves[slot, j]
