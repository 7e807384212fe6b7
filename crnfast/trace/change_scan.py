"""Finds the cells in which running totals change their pace, by binary segmentation with a multiscale scan.

Each test is the deviance between the two halves of a window. Events of a reaction network are correlated, so
it is divided by the dispersion: the mean deviance of short windows elsewhere, at the scale where that is
greatest. This is the quasi-likelihood F test, with an Allan variance for the long-run variance.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

# Windows of one scale are centred this many to a half-width.
CENTRES_PER_HALF = 4
# Overlapping differences of n blocks give a variance about this many degrees of freedom for each.
FREEDOM_PER_BLOCK = 1.3
# A segment's own dispersion is taken at the scales of which it has this many half-widths.
LEAST_BLOCKS = 8


class Totals(NamedTuple):
    """At each edge of the cells: the events so far, those of each type in a column, and perhaps the time."""

    events: Floats
    counts: Floats
    time: Floats | None
    # Added to each duration if the clock is so coarse that some are 0.
    tick: float = 0.0

    @property
    def n_channels(self) -> int:
        """The types, and then the total rate."""
        return int(self.counts.shape[1]) + (self.time is not None)

    def channel(self, index: int) -> "Totals":
        is_rate = index == self.counts.shape[1]
        return self._replace(counts=self.counts[:, index : index + 1], time=self.time if is_rate else None)

    def deviance(self, low: Integers, centre: Integers, high: Integers) -> Floats:
        """Twice the log-likelihood that a change at each centre gains, for each window and channel."""
        return np.maximum(2 * (self._fit(low, centre) + self._fit(centre, high) - self._fit(low, high)), 0)

    def _fit(self, low: Integers, high: Integers) -> Floats:
        """The greatest log-likelihood of binomial counts and of exponential gaps, but for a constant."""
        n = (self.events[high] - self.events[low])[:, None]
        count = self.counts[high] - self.counts[low]
        fit = _x_log_x(count) + _x_log_x(n - count) - _x_log_x(n)
        if self.time is None:
            return fit
        duration = (self.time[high] - self.time[low] + self.tick)[:, None]
        return np.hstack([fit, n * np.log(n / duration)])


def _x_log_x(counts: Floats) -> Floats:
    return counts * np.log(np.maximum(counts, 1))


class Change(NamedTuple):
    """A change in one channel at about the edge `centre`, found in the window from `low` to `high`."""

    pvalue: float
    channel: int
    low: int
    centre: int
    high: int


class Noise:
    """The deviances of all whole windows of one half-width, summed so that any range can be averaged."""

    def __init__(self, totals: Totals, half: int) -> None:
        self.half = half
        self._centres = centres = np.arange(half, len(totals.events) - half, _stride(half))
        deviance = totals.deviance(centres - half, centres, centres + half)
        # A window without a type says nothing about its dispersion.
        informs = np.ones_like(deviance)
        informs[:, : totals.counts.shape[1]] = totals.counts[centres + half] > totals.counts[centres - half]
        self._terms = np.stack([deviance, informs])
        self._sum()

    def _sum(self) -> None:
        self._sums = np.zeros((2, len(self._centres) + 1, self._terms.shape[2]))
        np.cumsum(self._terms, axis=1, out=self._sums[:, 1:])

    def _around(self, edges: Integers | int) -> Integers:
        return np.searchsorted(self._centres, np.array([edges - self.half, edges + self.half + 1]))

    def forget(self, edge: int) -> None:
        """Leaves out the windows that reach a change."""
        self._terms[:, slice(*self._around(edge))] = 0
        self._sum()

    def dispersion(self, low: int, high: int, edges: Integers) -> Floats:
        """The mean over the windows from `low` to `high` that miss each edge, for its column's channel."""
        first, last = np.searchsorted(self._centres, [low + self.half, high - self.half + 1])
        near, far = np.clip(self._around(edges), first, last)
        sums, channels = self._sums, np.arange(edges.shape[1])
        total, n = (sums[:, last] - sums[:, first])[:, None] - (
            sums[:, far, channels] - sums[:, near, channels]
        )
        mean: Floats = total / np.maximum(n, 1)
        return mean


class Scan:
    """`memory` is the number of cells beyond which events are taken to be uncorrelated, a power of two."""

    def __init__(self, totals: Totals, memory: int) -> None:
        self._totals = totals
        self._n_cells = n_cells = len(totals.events) - 1
        self._halves = [1 << power for power in range(n_cells.bit_length() - 1)]
        self._noises = [Noise(totals, half) for half in self._halves if half <= memory]
        self._freedom = FREEDOM_PER_BLOCK * max(1, n_cells / memory - 2)
        # Bonferroni's bound, with an equal share of the risk for each scale.
        n_tests = np.array([n_cells / _stride(half) - 1 for half in self._halves])
        self._n_tests = n_tests[:, None] * len(self._halves) * totals.n_channels

    def changes(self, alpha: float) -> Iterator[Change]:
        segments = [(0, self._n_cells)]
        while segments:
            low, high = segments.pop()
            if high - low >= 2 and (change := self._strongest(low, high)).pvalue <= alpha:
                yield change
                for noise in self._noises:
                    noise.forget(change.centre)
                # The cells on either side may be mixtures, and would show the same change again.
                segments += [(change.centre + 1, high), (low, change.centre - 1)]

    def _strongest(self, low: int, high: int) -> Change:
        from scipy.special import fdtrc

        shape = len(self._halves), self._totals.n_channels
        peaks, places = np.zeros(shape), np.full(shape, low + 1)
        for scale, half in enumerate(self._halves):
            centres = np.arange(low - low % _stride(half) + _stride(half), high, _stride(half))
            if len(centres):
                lows, highs = np.maximum(centres - half, low), np.minimum(centres + half, high)
                deviance = self._totals.deviance(lows, centres, highs)
                peaks[scale], places[scale] = deviance.max(axis=0), centres[deviance.argmax(axis=0)]
        dispersion = np.ones(shape)
        for noise in self._noises:
            dispersion = np.maximum(dispersion, noise.dispersion(0, self._n_cells, places))
            if LEAST_BLOCKS * noise.half <= high - low < self._n_cells:
                dispersion = np.maximum(dispersion, noise.dispersion(low, high, places))
        ratios = peaks / dispersion
        pvalues = fdtrc(1, self._freedom, ratios) * self._n_tests
        scale, channel = divmod(int(np.lexsort((-ratios.ravel(), pvalues.ravel()))[0]), shape[1])
        place, half = int(places[scale, channel]), self._halves[scale]
        low, high = max(place - half, low), min(place + half, high)
        centre = best_split(self._totals.channel(channel), low, high)
        return Change(float(pvalues[scale, channel]), channel, low, centre, high)


def best_split(channel: Totals, low: int, high: int) -> int:
    """The edge between `low` and `high` at which a change is likeliest."""
    centres = np.arange(low + 1, high)
    return int(centres[channel.deviance(np.array([low]), centres, np.array([high])).argmax()])


def _stride(half: int) -> int:
    return max(1, half // CENTRES_PER_HALF)
