"""Finds each window's nearest or farthest other window, by comparing all pairs."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from crnfast._runtime.progress import progress
from crnfast.errors import TooLargeError
from crnfast.trace._neighbours import MOST_LANES, PLACES, TOKEN_RATIO, TOKENS, fill_tokens, search
from crnfast.trace.distances import Metric
from crnfast.trace.stores import Events, id_type, read_only
from crnfast.trace.threads import in_order
from crnfast.trace.walk import count_windows

# A job is short enough for Ctrl-C to wait for. Its targets must repay setting up each tile of sources.
PAIRS_PER_JOB = 1 << 32
FEWEST_TARGETS, MOST_TARGETS, FEWEST_JOBS = 1 << 12, 1 << 15, 8
LARGEST_JACCARD_SET = 2**15 - 1

Job = tuple[range, range]


class Neighbours(NamedTuple):
    """By window: the distance, the first window at that distance, and their number if they were counted."""

    distance: NDArray[np.float64]
    first: NDArray[np.int64]
    ties: NDArray[np.int64]


class Windows:
    """All the sliding windows of some events, as the kernel reads them.

    `lanes` holds the events for the Hamming distance. For the others a window is a set of tokens, and `lanes`
    holds their number. A set has a token for each of its types, and a multiset one for each of its events.
    """

    def __init__(self, events: Events, counts: NDArray[np.int64], n: int, metric: Metric) -> None:
        self.n, self.metric = n, metric
        self.n_windows = count_windows(len(events), n, 1)
        self.kind = PLACES if metric == "hamming" else TOKEN_RATIO if metric == "jaccard" else TOKENS
        self.leaving = self.entering = np.empty(0, np.uint32)
        self.n_tokens = 0
        if metric == "hamming":
            labels = np.cumsum(counts > 0) - 1
            lane = _lane_type(max(n, int(labels.max(initial=0)) - 1))
            self.lanes = _padded(labels.astype(lane)[events], lane)
            return
        first_tokens = np.cumsum(np.append(1, np.minimum(counts, n if metric == "multiset" else 1)))
        self.n_tokens = int(first_tokens[-1])
        self.leaving, self.entering = np.zeros((2, len(events) + MOST_LANES), np.uint32)
        fill_tokens(events, n, first_tokens, self.leaving, self.entering)
        sizes = np.cumsum((self.entering > 0).view(np.int8) - (self.leaving > 0))[n - 1 : len(events)]
        largest = int(sizes.max(initial=0))
        if metric == "jaccard" and largest > LARGEST_JACCARD_SET:
            raise TooLargeError(
                f"a window has {largest:,} event types, and the Jaccard distance allows "
                f"{LARGEST_JACCARD_SET:,}; use shorter windows, by_rule() or metric='symmetric_difference'"
            )
        spans = {"multiset": n, "symmetric_difference": 2 * largest + 1, "jaccard": max(255, 4 * largest**2)}
        self.lanes = _padded(sizes, _lane_type(spans[metric]))

    def neighbours(
        self, exclusion: int, farthest: bool, counts_ties: bool, threads: int | None
    ) -> Neighbours:
        # Distances are negated while the farthest are sought.
        sign = -1 if farthest else 1
        least = np.full(self.n_windows, np.inf)
        first, ties = np.full(self.n_windows, -1, np.int64), np.zeros(self.n_windows, np.int64)

        def work(job: Job) -> tuple[Job, Neighbours]:
            return job, self._search(job, min(exclusion, self.n_windows), sign, counts_ties)

        with progress("comparing windows", self.n_windows, "windows") as report:
            for (targets, _), found in in_order(work, self._jobs(), threads):
                part = slice(targets.start, targets.stop)
                is_better = found.distance < least[part]
                least[part][is_better] = found.distance[is_better]
                first[part][is_better] = found.first[is_better]
                ties[part][is_better] = 0
                ties[part] += found.ties * (found.distance == least[part])
                report(targets.start)
        return Neighbours(read_only(sign * least), read_only(first), read_only(ties))

    def _jobs(self) -> Iterator[Job]:
        n_windows = self.n_windows
        height = min(max(FEWEST_TARGETS, n_windows // FEWEST_JOBS, self.n), MOST_TARGETS)
        pairs = PAIRS_PER_JOB // self.lanes.itemsize
        width = max(1, pairs // (height + self.n) // MOST_LANES) * MOST_LANES
        for top in range(0, n_windows, height):
            targets = range(top, min(top + height, n_windows))
            for left in range(1 - len(targets) if self.kind == PLACES else 0, n_windows, width):
                yield targets, range(left, min(left + width, n_windows))

    def _search(self, job: Job, exclusion: int, sign: int, counts_ties: bool) -> Neighbours:
        targets, sources = job
        lowest = int(np.iinfo(self.lanes.dtype).min)
        if self.metric == "jaccard":
            key = 0, -sign, 0
        elif self.metric == "symmetric_difference":
            key = 0, -2 * sign, sign
        else:
            key = lowest + self.n * (sign > 0), -sign, 0
        best, both_sizes, first, ties = search(self, key, exclusion, counts_ties, targets, sources)
        found = best.astype(np.float64)
        if self.metric == "jaccard":
            distance = (both_sizes - 2 * found) / np.maximum(both_sizes - found, 1)
        elif self.metric == "symmetric_difference":
            distance = sign * found + self.lanes[targets.start : targets.stop]
        else:
            distance = self.n + sign * (found - key[0])
        return Neighbours(np.where(first < 0, np.inf, sign * distance), first, ties)


def _lane_type(span: int) -> np.dtype[Any]:
    """The narrowest signed type with room for keys that differ by up to `span`, and for one beyond."""
    return np.dtype(f"i{id_type(span + 2).itemsize}")


def _padded(values: NDArray[Any], dtype: DTypeLike) -> NDArray[Any]:
    room = np.zeros(len(values) + 2 * MOST_LANES, dtype)
    inner = room[MOST_LANES:-MOST_LANES]
    inner[:] = values
    return inner
