"""The weights of the cones that make the points likeliest, and how firmly the points pick them."""

from typing import NamedTuple

import numpy as np

from crnfast._runtime.progress import progress
from crnfast.inference._mixture import Mixture
from crnfast.inference.cones import Cones
from crnfast.inference.flats import Flats
from crnfast.inference.weightings import Problem
from crnfast.model.definition import Floats

# Log-likelihoods that differ by less, for each point, are equal.
TIED = 1e-9
# The gain of a step, for each point, at which a climb stops unless it is the best so far.
ROUGHLY = 1e-6
# The gain over the best single cone from which the points are taken to need several.
MIXED = 5


class Peak(NamedTuple):
    """A local maximum. `inclusion` and `theta` have a value for each of the cones' candidates."""

    score: float
    inclusion: Floats
    theta: Floats


class Solution(NamedTuple):
    weights: Floats
    peaks: list[Peak]  # The best first.
    gap: float
    certified: bool
    gain: float  # Of the log-likelihood over that of the best single cone.


def inclusion_of(cones: Cones, weights: Floats) -> Floats:
    used = np.flatnonzero(weights)
    shares = np.bincount(cones.members[used].ravel(), np.repeat(weights[used], cones.rank), len(cones.ids))
    return np.minimum(shares, 1.0)


def maximise(
    cones: Cones, mixture: Mixture, n_points: int, starts: int, seed: int, penalty: float = 0
) -> Solution:
    """Takes the best cone that holds all the points if that is provably best, and otherwise climbs too.

    What a climb finds loses the `penalty` from its score.
    """
    peaks, best, best_score = [], np.zeros(len(cones)), -np.inf
    singles, scores = mixture.single_cones()
    if len(singles):
        best[singles[scores.argmax()]] = 1
        best_score, gap = mixture.assess(best)
        if certified := gap <= TIED * n_points:
            tied = singles[scores >= best_score - TIED * n_points]
            best[tied] = 1 / len(tied)
        inclusion = inclusion_of(cones, best)
        peaks.append(Peak(best_score, inclusion, inclusion / cones.rank))
        if certified:
            return Solution(best, peaks, 0.0, True, 0.0)
    random, single_score = np.random.default_rng(seed), best_score
    with progress("climbing", starts, "starts") as report:
        for start in range(starts):
            log_theta, weights = mixture.climb(random.normal(0, 2 if start else 0, len(cones.ids)), ROUGHLY)
            if mixture.assess(weights)[0] - penalty > best_score:
                log_theta, weights = mixture.climb(log_theta, TIED / 10)
            theta = np.exp(log_theta)
            peak = Peak(
                mixture.assess(weights)[0] - penalty, inclusion_of(cones, weights), theta / theta.sum()
            )
            if peak.score > best_score + TIED * n_points:
                best, best_score = weights, peak.score
                peaks.insert(0, peak)
            else:
                peaks.append(peak)
            report(start + 1)
    distinct = peaks[:1]
    for peak in sorted(peaks[1:], key=lambda each: -each.score):
        if all(np.abs(peak.inclusion - other.inclusion).max() > 0.01 for other in distinct):
            distinct.append(peak)
    score, gap = mixture.assess(best)
    return Solution(best, distinct, gap, False, score - single_score)


def posterior_of_cones(problem: Problem, counts: Floats) -> Floats:
    """The chance of each cone under fitted weights, if one of those that hold all the points is true."""
    table, singles = problem.fitted, problem.around_all
    scores = np.log(table.values[table.start[singles, None] + np.arange(len(counts))]) @ counts
    chances = np.zeros(len(problem.cones))
    chances[singles] = np.exp(scores - scores.max())
    return chances / float(chances.sum())


def support_of(
    problem: Problem, solution: Solution, flats: Flats | None, resamples: int, seed: int
) -> Floats:
    """The mean, over resamples of the points, of each candidate's chance to be true.

    A vote for the best cone alone would be unanimous however narrowly it won.
    """
    cones, n, best = problem.cones, len(problem.ones), solution.peaks[0]
    start = np.log(np.maximum(best.theta / best.theta.max(), 1e-3))
    random, total = np.random.default_rng(seed), np.zeros(len(cones.ids))
    with progress("resampling", resamples, "resamples") as report:
        for done in range(resamples):
            counts = np.bincount(random.integers(n, size=n), minlength=n).astype(float)
            if solution.gain < MIXED:
                weights = posterior_of_cones(problem, counts)
            else:
                weights = problem.mixture(problem.fitted, counts).climb(start, ROUGHLY)[1]
            total += inclusion_of(cones, weights) * (1 if flats is None else flats.shares(counts)[0])
            report(done + 1)
    return (total / resamples).round(6)
