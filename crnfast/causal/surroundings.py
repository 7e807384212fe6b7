"""Tests the events in responses against those around their windows.

    | far | near |    window    | near | far |      Each flank has `reach` events.

If events are independent, a response is exchangeable with its flanks whatever selected the window, and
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
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crnfast.causal._surroundings import add_surroundings
from crnfast.trace import Trace
from crnfast.trace.stores import Events

Reals = NDArray[np.float64]

# As in csrc/surroundings.h.
NEAR_BEFORE, NEAR_AFTER, FAR, VARIANCE, OBSERVED = range(N_SUMS := 5)
N_WINDOWS, SUM_OF_SQUARES, LARGEST_WEIGHT = range(N_WEIGHTS := 3)

# Longer flanks are less noisy, and shorter ones follow steeper drift.
LEAST_REACH, REACH_PER_EVENT = 50, 4
# Weights are counted in floats, which are exact up to here.
LONGEST_REACH = 1 << 24
# Few enough that the weights of a piece's events stay in cache.
PIECE_EVENTS = 1 << 15


class Frame(NamedTuple):
    """A window of `span` events, with its response of `length` at `offset`, and its flanks."""

    span: int
    offset: int
    length: int
    reach: int

    @property
    def margin(self) -> int:
        return 2 * self.reach

    @property
    def size(self) -> int:
        return self.span + 2 * self.margin


def default_reach(traces: Sequence[Trace], span: int) -> int:
    """Shortened where the flanks would leave out over half of a typical trace, but never below `span`."""
    lengths = np.sort([len(trace) for trace in traces])
    typical = int(lengths[lengths.cumsum().searchsorted(lengths.sum() / 2)])
    return max(span, min(max(LEAST_REACH, REACH_PER_EVENT * span), (typical - span) // 8))


class Sums:
    """The sums around the windows of each row, for each column of event types."""

    def __init__(self, frame: Frame, n_rows: int, columns: NDArray[np.uint32]) -> None:
        self.frame = frame
        self.sums = np.zeros((n_rows, int(columns.max(initial=0)) + 1, N_SUMS))
        self.weights = np.zeros((n_rows, N_WEIGHTS))
        self._columns = columns

    def add(self, events: Events, starts: NDArray[np.int64], bounds: NDArray[np.int64]) -> None:
        """Each row of `bounds` picks a slice of `starts`. Windows whose flanks do not fit are left out."""
        add_surroundings(events, self._columns, self.frame, starts, bounds, self.sums, self.weights)

    def absorb(self, other: "Sums") -> None:
        self.sums += other.sums
        self.weights[:, :LARGEST_WEIGHT] += other.weights[:, :LARGEST_WEIGHT]
        self.weights[:, LARGEST_WEIGHT] = np.maximum(self.weights, other.weights)[:, LARGEST_WEIGHT]


def expected_counts(frame: Frame, sums: Reals) -> Reals:
    """What the responses would hold in all at the frequencies of the near flanks."""
    return (sums[..., NEAR_BEFORE] + sums[..., NEAR_AFTER]) * (frame.length / (2 * frame.reach))


def local_scores(frame: Frame, sums: Reals, weights: Reals) -> Reals:
    """The z-scores of one row's `sums`, which are columns x sums."""
    before, after, far, variance, observed = sums.T
    share = frame.length / frame.reach
    references = np.array([before, after, far / 2, before + after - far / 2])
    above, below = observed - share * references.max(axis=0), observed - share * references.min(axis=0)
    excess = np.maximum(above, 0) + np.minimum(below, 0)
    frequency = variance / (weights[SUM_OF_SQUARES] or 1)
    return scores(excess, variance * (1 - frequency), weights[LARGEST_WEIGHT])


def scores(excess: Reals, variance: Reals, largest_weight: float) -> Reals:
    """The z-scores of weighted counts, which hold in the tails even if the events are rare.

    Each count is taken to move in steps of the largest weight, as a scaled Poisson count does, and gets
    that count's signed root deviance. This is the exponent of Bennett's inequality, so no weights of that
    variance have a heavier tail. With many events it comes to excess / standard deviation.
    """
    z = np.zeros(len(excess))
    # Half an event is the correction for continuity.
    at = np.flatnonzero((np.abs(excess) > 0.5) & (variance > 0))
    mean = variance[at] / largest_weight**2
    ratio = (np.abs(excess[at]) - 0.5) / largest_weight / mean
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
