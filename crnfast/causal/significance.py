"""Tests the events in responses against those in the flanks around their windows.

If events are independent, a response is exchangeable with its flanks, whatever selected the window and
whatever the local frequencies. So the flanks give a local shuffle's mean without drawing one, and without
the bias of shuffling blocks, which mixes a query's own events into its baseline. An excess counts only as far
as it goes beyond each of four references:

- the near flank before, and the near flank after. A trend puts the response between the two, and an event
  that merely precedes the query, or follows much later, changes only one of them;
- the far flanks;
- the line from the far flanks through the near ones, continued inwards. Bursts and waves make neighbours
  more alike the closer they are, and the line allows twice what a sudden step would add.

The excess over that line is a weighted sum of events, each counted once however many windows cover it. It
is the noisiest of the four, and its variance serves for all.

A burst that is shorter than the flanks passes these, though it is a single occasion however many windows it
fills. So the excess must also recur across the folds into which the trace's stretches are dealt. That check
is lenient enough to afford flanks of half the length, which follow drift that is twice as steep.
"""

import math

import numpy as np

from crnfast.causal.surroundings import (
    FAR,
    NEAR_AFTER,
    NEAR_BEFORE,
    OBSERVED,
    SUM_OF_FOURTHS,
    SUM_OF_SQUARES,
    VARIANCE,
    Frame,
    Reals,
)

# Student's t across the folds. It takes five equal ones of sixteen to reach this.
LEAST_RECURRENCE = 2.5
TINY = 1e-100


def expected_counts(frame: Frame, sums: Reals) -> Reals:
    """What the responses would hold in all at the frequencies of the near flanks."""
    return (sums[..., NEAR_BEFORE] + sums[..., NEAR_AFTER]) * (frame.length / (2 * frame.reach))


def local_scores(frame: Frame, sums: Reals, weights: Reals) -> Reals:
    """The z-scores of cells x sums, with the `weights` of each cell or of all."""
    excesses, variance = _excesses(frame, sums), sums[:, VARIANCE]
    excess = np.maximum(excesses.min(axis=0), 0) + np.minimum(excesses.max(axis=0), 0)
    frequency = variance / np.maximum(weights[..., SUM_OF_SQUARES], TINY)
    return scores(excess, variance * (1 - frequency), weights)


def recurring(frame: Frame, z: Reals, folds: Reals) -> Reals:
    """Lowers each z-score to its t across `folds`, which are folds x columns x sums, where that is small."""
    excesses = _excesses(frame, folds) * np.sign(z)
    nearest = excesses.sum(axis=1).argmin(axis=0)
    excess = excesses[nearest, :, np.arange(len(z))]
    error = excess.std(axis=1, ddof=1) / math.sqrt(len(folds))
    t = np.maximum(excess.mean(axis=1), 0) / np.maximum(error, TINY)
    return np.where(t < LEAST_RECURRENCE, z.clip(-t, t), z)


def scores(excess: Reals, variance: Reals, weights: Reals) -> Reals:
    """The z-scores of weighted counts, which hold in the tails even if the events are rare.

    Each count is taken to move in steps of one size, as a scaled Poisson count does, and gets that count's
    signed root deviance. The step gives it the true kurtosis, and so at least the true skewness. With many
    events the score comes to excess / standard deviation.
    """
    squared_step = weights[..., SUM_OF_FOURTHS] / np.maximum(weights[..., SUM_OF_SQUARES], TINY)
    z = np.zeros(len(excess))
    # Half an event is the correction for continuity.
    at = np.flatnonzero((np.abs(excess) > 0.5) & (variance > 0))
    step = np.sqrt(np.broadcast_to(squared_step, z.shape)[at].clip(min=1))
    mean = variance[at] / step**2
    ratio = (np.abs(excess[at]) - 0.5) / step / mean
    deviance = 2 * mean * ((1 + ratio) * np.log1p(ratio) - ratio)
    z[at] = np.copysign(np.sqrt(np.maximum(deviance, 0)), excess[at])
    return z


def pvalues(z: Reals) -> Reals:
    """Two-sided."""
    return np.array([math.erfc(each) for each in (np.abs(z) / math.sqrt(2)).tolist()])


def qvalues(p: Reals, n_tests: int) -> Reals:
    """Benjamini and Hochberg's adjustment of the smallest p-values among `n_tests`."""
    order = np.argsort(p, kind="stable")
    q = np.empty(len(p))
    q[order] = np.minimum.accumulate((p[order] * n_tests / np.arange(1, len(p) + 1))[::-1])[::-1]
    return np.minimum(q, 1)


def _excesses(frame: Frame, sums: Reals) -> Reals:
    """The observed counts less each of the references, along a new first axis."""
    before, after, far = sums[..., NEAR_BEFORE], sums[..., NEAR_AFTER], sums[..., FAR] / 2
    references = np.array([before, after, far, before + after - far])
    return sums[..., OBSERVED] - frame.length / frame.reach * references
