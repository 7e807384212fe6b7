"""Two ways to count pairs of numbers, each pair as one code of two digits."""

import math

import numpy as np
from numpy.typing import NDArray

from crnfast._runtime.memory import require_memory
from crnfast.trace._counts import add_pairs
from crnfast.trace.counters import MOST_PAIRS, Counted, new_counter
from crnfast.trace.counting import is_mostly_distinct, may_group_at_once
from crnfast.trace.keys import FEWER_KEYS, Keys, choose_coding
from crnfast.trace.stores import Events
from crnfast.trace.walk import Piece

# A table's numbers are below this, so two fit in one code.
MOST_KEYS = 2**32 - 1
# Up to this many codes are quicker to count as events, by comparing in vectors.
COMPARED_CODES = 48
# A kept code, and at worst its key, its count and its parts.
BYTES_PER_PAIR = 48


class TabledPairs:
    """Has a cell for every code, and suits as many as stay in cache."""

    def __init__(self, n_earlier: int, n_later: int) -> None:
        self.base, self.coding = n_later, choose_coding(1, "sequence", n_earlier * n_later)
        self._recent = np.zeros(n_earlier * n_later, np.uint32)
        self._counts = np.zeros(len(self._recent), np.int64)
        self._n_recent = 0

    def add(self, earlier: Events, later: Events) -> None:
        if self._n_recent + len(earlier) > MOST_KEYS:
            self._counts += self._recent
            self._recent[:] = self._n_recent = 0
        self._n_recent += len(earlier)
        add_pairs(np.ascontiguousarray(earlier), np.ascontiguousarray(later), self.base, self._recent)

    def n_keys(self) -> float:
        return int(np.count_nonzero(self._recent))

    def result(self) -> Counted:
        counts = self._counts + self._recent
        codes = np.flatnonzero(counts != 0)
        return Keys(self.coding, codes.view(np.uint64), np.empty(0, self.coding.dtype)), counts[codes]


class CodedPairs:
    """Counts a code as a single event if it fits one, and otherwise as a window of two.

    If most of the first pairs are distinct, all codes are kept and then sorted, which beats a large table.
    """

    def __init__(self, n_earlier: int, n_later: int, n_pairs: int) -> None:
        if n_earlier * n_later <= MOST_KEYS:
            self.base, self.coding = n_later, choose_coding(1, "sequence", n_earlier * n_later)
        else:
            self.base, self.coding = MOST_KEYS, choose_coding(2, "sequence", MOST_KEYS)
        self._counter = new_counter(self.coding, self.coding.n, n_pairs)
        self._n_pairs, self._n_added = n_pairs, 0
        self._kept: NDArray[np.uint64] | None = None

    def add(self, earlier: Events, later: Events) -> None:
        if not self._n_added and self._suits_sorting(earlier, later):
            what = f"sorting {self._n_pairs:,} mostly distinct pairs"
            require_memory(BYTES_PER_PAIR * self._n_pairs, what, FEWER_KEYS)
            self._kept = np.empty(self._n_pairs, np.uint64)
        if self._kept is None:
            self._counter.add(Piece(0, self._as_events(earlier, later), len(earlier), self.coding.n))
        else:
            codes = self._kept[self._n_added :][: len(earlier)]
            np.multiply(earlier, np.uint64(self.base), out=codes)
            codes += later
        self._n_added += len(earlier)

    def n_keys(self) -> float:
        return self._counter.n_keys() if self._kept is None else math.inf

    def result(self) -> Counted:
        if self._kept is None:
            return self._counter.result()
        codes = self._kept[: self._n_added]
        codes.sort()
        edges = np.flatnonzero(np.concatenate([[True], codes[1:] != codes[:-1], [True]]))
        return Keys(self.coding, codes.take(edges[:-1]), np.empty(0, self.coding.dtype)), np.diff(edges)

    def _suits_sorting(self, earlier: Events, later: Events) -> bool:
        coding, n = self.coding, self.coding.n
        return may_group_at_once(self._n_pairs * n, coding, n) and is_mostly_distinct(
            self._as_events(earlier, later), coding, n
        )

    def _as_events(self, earlier: Events, later: Events) -> Events:
        dtype = self.coding.dtype
        if self.coding.n == 2:
            return np.stack([earlier, later], axis=1, dtype=dtype).ravel()
        events = earlier.astype(dtype)
        events *= self.base
        events += later.astype(dtype, copy=False)
        return events


def pair_counter(n_earlier: int, n_later: int, n_pairs: int) -> TabledPairs | CodedPairs:
    """For `n_pairs` pairs of numbers below `n_earlier` and `n_later`."""
    if COMPARED_CODES < n_earlier * n_later <= min(MOST_PAIRS, n_pairs):
        return TabledPairs(n_earlier, n_later)
    return CodedPairs(n_earlier, n_later, n_pairs)
