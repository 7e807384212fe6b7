"""Clusters of the windows' keys within each block of a trace: Tables S5 to S9 of P. Loskot, "A Query-Response
Causal Analysis of Reaction Events in Biochemical Reaction Networks"."""

from bisect import bisect_right
from collections.abc import Iterator
from itertools import groupby
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from crnfast._runtime.arguments import whole_number
from crnfast._runtime.progress import progress
from crnfast.errors import ArgumentError
from crnfast.trace._key_table import KeyTable
from crnfast.trace._levels import block_levels
from crnfast.trace.clusters import checked_method, drops
from crnfast.trace.counting import count_keys
from crnfast.trace.histogram import counted
from crnfast.trace.keys import Coding, View, checked_view, choose_coding
from crnfast.trace.stores import read_only
from crnfast.trace.threads import SPAN_EVENTS, checked_threads, in_order
from crnfast.trace.walk import LONGEST_WINDOW

if TYPE_CHECKING:
    from crnfast.trace.trace import Trace

Integers = NDArray[np.int64]

# Short blocks are counted together, up to this many events, or fewer if the table of keys must be searched.
DENSE_GROUP_EVENTS, GROUP_EVENTS = 1 << 18, 1 << 16
# With longer windows a block may take too long for Ctrl-C to wait for its thread.
LONGEST_ON_THREADS = 256
FIGURES = ("keys", "lowest_count", "highest_count", "total_count")


class BlockClusters:
    """The range, over the blocks, of each block's first cluster of keys, of its second, and so on.

    `ranges` is clusters x 4 x 2: the minimum and maximum of the cluster's number of keys, its lowest count,
    its highest count and its total count. `n_blocks` says how many blocks have that cluster. A cluster holds
    different keys in different blocks. Made by `Trace.block_clusters`.
    """

    def __init__(self, n: int, view: View, ranges: Integers, n_blocks: Integers) -> None:
        self.n, self.view = n, view
        self.ranges, self.n_blocks = read_only(ranges), read_only(n_blocks)

    def __len__(self) -> int:
        return len(self.ranges)

    def to_columns(self) -> dict[str, Any]:
        columns = {"cluster": np.arange(len(self)), "blocks": self.n_blocks}
        for figure, (least, most) in zip(FIGURES, self.ranges.transpose(1, 2, 0), strict=True):
            columns |= {f"min_{figure}": least, f"max_{figure}": most}
        return columns

    def __repr__(self) -> str:
        lines = [f"{counted(len(self), 'cluster')} of {self.view}s of {counted(self.n, 'event')}, by block"]
        for index, (row, n_blocks) in enumerate(zip(self.ranges, self.n_blocks, strict=True)):
            keys, lowest, highest, total = (f"{least:,} to {most:,}" for least, most in row)
            lines.append(
                f"  [{index}] in {counted(n_blocks, 'block')}: {keys} keys; "
                f"lowest count {lowest}, highest {highest}, total {total}"
            )
        return "\n".join(lines)


def block_clusters(
    trace: "Trace",
    n: int,
    view: View = "sequence",
    *,
    size: int | None = None,
    threshold: float | None = None,
    threads: int | None = None,
) -> BlockClusters:
    """Counts the sliding windows of `n` events within each block, and clusters their keys by count.

    A new cluster starts where the count falls by more than `threshold` (0.3) of the one before. The blocks
    are the trace's own, or of `size` events each but the last.
    """
    n, threads = whole_number("n", n, 1, LONGEST_WINDOW), checked_threads(threads)
    coding = choose_coding(n, checked_view(view), trace.n_types)
    _, threshold = checked_method("drop", threshold)
    starts = trace.block_starts if size is None else range(0, len(trace), whole_number("size", size, 1))
    if starts is None:
        raise ArgumentError("this trace has no blocks; give size=, the number of events in each")

    def is_long(edges: Integers) -> bool:
        return n > LONGEST_ON_THREADS or edges[-1] - edges[0] > SPAN_EVENTS

    def summarise(edges: Integers) -> tuple[int, Integers]:
        levels = _levels(
            trace[edges[0] : edges[-1]], edges - edges[0], coding, threads if is_long(edges) else 1
        )
        return edges[-1], _merged(_clusters(levels, threshold))

    total = np.empty((0, 10), np.int64)
    group_events = DENSE_GROUP_EVENTS if coding.is_dense_for(GROUP_EVENTS) else GROUP_EVENTS
    with progress("counting in blocks", len(trace)) as report:
        for are_long, groups in groupby(_groups(starts, len(trace), group_events), is_long):
            for done, rows in in_order(summarise, groups, 1 if are_long else threads):
                total = _merged(np.concatenate([total, rows]))
                report(done)
    return BlockClusters(n, view, np.stack([total[:, 2:6], total[:, 6:]], axis=-1), total[:, 1].copy())


def _groups(starts: Integers | range, n_events: int, most_events: int) -> Iterator[Integers]:
    """The edges of consecutive blocks: one, or as many as fit in `most_events`."""
    first = 0
    while first < len(starts):
        limit = starts[first] + most_events
        last = len(starts) if n_events <= limit else max(first + 1, bisect_right(starts, limit) - 1)
        yield np.append(starts[first:last], starts[last] if last < len(starts) else n_events)
        first = last


def _levels(part: "Trace", edges: Integers, coding: Coding, threads: int | None) -> Integers:
    """Rows of a block, a count and a number of keys with it, by rising block and falling count."""
    if len(part) < coding.n:
        return np.empty((0, 3), np.int64)
    if len(edges) == 2:
        counts, n_keys = np.unique(count_keys(part, coding, 1, threads)[1], return_counts=True)
        return np.column_stack([np.zeros_like(n_keys), counts, n_keys])[::-1]
    table = KeyTable(coding, len(part))
    numbers = table.number(part.events, 1)
    return block_levels(numbers, len(table), edges, coding.n)


def _clusters(levels: Integers, threshold: float) -> Integers:
    """A row for each cluster of each block: its place in the block, 1, and its figures twice."""
    if not len(levels):
        return np.empty((0, 10), np.int64)
    blocks, counts, n_keys = levels.T
    is_first = np.append(True, blocks[1:] != blocks[:-1])
    starts = np.flatnonzero(is_first | np.append(True, drops(counts) > threshold))
    numbers = np.arange(len(starts))
    places = numbers - np.maximum.accumulate(numbers * is_first[starts])
    lowest = counts[np.append(starts[1:], len(counts)) - 1]
    figures = (
        np.add.reduceat(n_keys, starts),
        lowest,
        counts[starts],
        np.add.reduceat(n_keys * counts, starts),
    )
    return np.column_stack([places, np.ones_like(places), *figures, *figures])


def _merged(rows: Integers) -> Integers:
    """One row for each place: the place, the number of blocks, the figures' minima and their maxima."""
    rows = rows[rows[:, 0].argsort(kind="stable")]
    starts = np.flatnonzero(np.diff(rows[:, 0], prepend=-1))
    sums, minima, maxima = np.add.reduceat, np.minimum.reduceat, np.maximum.reduceat
    return np.column_stack(
        [rows[starts, 0], sums(rows[:, 1], starts), minima(rows[:, 2:6], starts), maxima(rows[:, 6:], starts)]
    )
