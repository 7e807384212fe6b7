"""Means and standard deviations over runs that come in blocks, in any order."""

import numpy as np
from numpy.typing import NDArray

from crnfast.results._moments import merge_moments, moments_of

CELLS_AT_ONCE = 1 << 24  # So that Ctrl-C is seen.


class MomentTree:
    """Merges runs along one binary tree over their indices, so how they were cut up changes no digit.

    A block has a power of two as its size and starts at a multiple of that. The last may be cut short.
    """

    def __init__(self, n_runs: int) -> None:
        self._n_runs = n_runs
        self._waiting: dict[tuple[int, int], NDArray[np.float64]] = {}

    def add(self, start: int, size: int, moments: NDArray[np.float64]) -> None:
        while size < self._n_runs:
            sibling = start ^ size
            if sibling < self._n_runs:
                other = self._waiting.pop((sibling, size), None)
                if other is None:
                    break
                if sibling < start:
                    start, moments, other = sibling, other, moments
                merge_moments(moments, size, other, min(size, self._n_runs - start - size))
            size *= 2
        self._waiting[start, size] = moments

    def mean_and_std(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """For each cell, once all the runs are in. One run has no standard deviation."""
        ((mean, squares),) = self._waiting.values()
        return mean, np.sqrt(squares / (self._n_runs - 1 or np.nan))


def block_moments(samples: NDArray[np.float64]) -> NDArray[np.float64]:
    return moments_of(samples.reshape(len(samples), samples[0].size))


def tree_of(samples: NDArray[np.float64]) -> MomentTree:
    tree = MomentTree(len(samples))
    size = 1 << (CELLS_AT_ONCE // (samples[0].size + 1)).bit_length()
    for start in range(0, len(samples), size):
        tree.add(start, size, block_moments(samples[start : start + size]))
    return tree
