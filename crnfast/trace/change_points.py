"""The points at which the frequencies of a trace's events change."""

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from crnfast._runtime.arguments import finite_number, whole_number
from crnfast.errors import ArgumentError
from crnfast.trace.batches import Batch, batches_of, map_batches, shares_of_indices
from crnfast.trace.change_scan import LEAST_BLOCKS, Change, Scan, Totals, best_split
from crnfast.trace.running import counting_effects, sums_before
from crnfast.trace.stores import Times
from crnfast.trace.tabular import Tabular

if TYPE_CHECKING:
    from crnfast.trace.trace import Trace

Integers = NDArray[np.int64]

USUAL_CELLS, LEAST_CELL_EVENTS = 1 << 10, 8
# A long trace gets more cells, as long as scanning them takes less time than counting its events.
EVENTS_PER_COUNT, MOST_CELLS = 1 << 12, 1 << 16
# By default, correlations may reach over one of this many parts of the trace.
MEMORY_PARTS = 32
# Rarer types are pooled.
MOST_TYPES = 256
RATE, POOL = "total rate", "rare types"
PRINTED_CHANGES = 10


@dataclass(eq=False, repr=False)
class ChangePoints(Tabular):
    """The changes that were found, in order.

    Attributes:
        indices: The index of the first event after each change.
        times: The time of the last event before it, or None if the trace has no times.
        pvalues: Upper bounds, which allow for the search over places, scales and event types.
        signals: What changed most clearly: the name of an event type, or "total rate".
    """

    indices: Integers
    times: Times | None
    pvalues: NDArray[np.float64]
    signals: tuple[str, ...]
    _trace: "Trace"

    @property
    def segments(self) -> list["Trace"]:
        """The slices of the trace between the changes."""
        return [self._trace[start:stop] for start, stop in pairwise([0, *self.indices, len(self._trace)])]

    def to_columns(self) -> dict[str, Any]:
        """A row for each change."""
        columns = {"index": self.indices, "time": self.times, "signal": self.signals, "pvalue": self.pvalues}
        return {name: column for name, column in columns.items() if column is not None}

    def __len__(self) -> int:
        return len(self.indices)

    def __repr__(self) -> str:
        lines = [f"<ChangePoints: {len(self) or 'none'} in {len(self._trace):,} events"]
        for k in range(min(len(self), PRINTED_CHANGES)):
            time = "" if self.times is None else f" (t = {self.times[k]:g})"
            lines.append(
                f"  event {self.indices[k]:,}{time}: {self.signals[k]!r}, p <= {self.pvalues[k]:.2g}"
            )
        return "\n".join(lines + ["  ..."] * (len(self) > PRINTED_CHANGES)) + ">"


def change_points(
    trace: "Trace", alpha: float = 0.01, *, memory: int | None = None, threads: int | None = None
) -> ChangePoints:
    """Where the share of an event type changes or, if there are times, the total rate of events.

    A stationary trace gives any change with a probability of at most `alpha`, provided that events more than
    `memory` apart are nearly uncorrelated. That is a 32nd of the trace by default, so what recurs throughout,
    like bursts or oscillations, counts as no change.
    """
    if not 0 < (alpha := finite_number("alpha", alpha)) < 1:
        raise ArgumentError(f"alpha must be between 0 and 1, not {alpha:g}")
    n = len(trace)
    if memory is not None and (memory := whole_number("memory", memory, 1)) * LEAST_BLOCKS > max(
        n, LEAST_BLOCKS
    ):
        raise ArgumentError(
            f"a memory of {memory:,} events needs a trace {LEAST_BLOCKS} times as long, not of {n:,}"
        )
    n_cells = min(MOST_CELLS, n // (EVENTS_PER_COUNT * min(trace.n_types + 1, MOST_TYPES)))
    n_cells = 1 << max(1, n_cells, min(USUAL_CELLS, n // LEAST_CELL_EVENTS)).bit_length() - 1
    found = []
    if n_cells >= LEAST_BLOCKS:
        edges = np.arange(n_cells + 1) * n // n_cells
        columns, names = _columns(trace)
        totals, fired = _totals(trace, columns, len(names), edges, threads)
        cells = n_cells / MEMORY_PARTS if memory is None else memory * n_cells / n
        for change in Scan(totals, 1 << max(0, math.ceil(math.log2(cells)))).changes(alpha):
            column = fired[change.channel] if change.channel < len(fired) else None
            members = None if column is None else columns == column
            index = _exact_index(trace, totals.channel(change.channel), change, members)
            found.append((index, change.pvalue, RATE if column is None else names[column]))
    indices, pvalues, signals = zip(*sorted(found), strict=True) if found else ((), (), ())
    times = np.array([trace._store.time(index - 1) for index in indices], float) if trace.has_times else None
    return ChangePoints(np.array(indices, np.int64), times, np.array(pvalues), signals, trace)


def _columns(trace: "Trace") -> tuple[Integers, list[str]]:
    """The column in which each event type is counted, and the columns' names."""
    if trace.n_types <= MOST_TYPES:
        return np.arange(trace.n_types), list(trace.names)
    commonest = np.argsort(-trace.counts, kind="stable")[:MOST_TYPES]
    columns = np.full(trace.n_types, MOST_TYPES)
    columns[commonest] = np.arange(MOST_TYPES)
    return columns, [*(trace.names[each] for each in commonest), POOL]


def _totals(
    trace: "Trace", columns: Integers, n_columns: int, edges: Integers, threads: int | None
) -> tuple[Totals, Integers]:
    """The totals of the columns in which anything fired, and which those are."""
    counts = _counts_before(trace, columns, n_columns, edges, threads)
    fired = np.flatnonzero(counts[-1])
    totals = Totals(edges.astype(float), counts[:, fired], None)
    if trace.has_times:
        time = np.append(trace.t_start or 0.0, _times_of(trace, edges[1:] - 1, threads))
        durations = np.diff(time)
        if durations.any():
            tick = 0.0 if durations.all() else durations[durations > 0].min()
            totals = totals._replace(time=time, tick=tick)
    return totals, fired


def _counts_before(
    trace: "Trace", columns: Integers, n_columns: int, edges: Integers, threads: int | None
) -> NDArray[np.float64]:
    return sums_before(trace, counting_effects(columns, n_columns), np.zeros(n_columns), edges, threads)


def _times_of(trace: "Trace", indices: Integers, threads: int | None) -> Times:
    batches = batches_of(trace)
    shares = shares_of_indices(batches, indices)

    def pick(batch: Batch) -> Times:
        return batch.times[indices[shares[batch.number]] - batch.start]

    return np.concatenate([times for _, times in map_batches(pick, batches, threads, "reading times")])


def _exact_index(trace: "Trace", channel: Totals, change: Change, members: NDArray[np.bool_] | None) -> int:
    """The likeliest place of the change among all events of the two cells around it."""
    start, stop = (int(channel.events[change.centre + side]) for side in (-1, 1))
    near = trace[start:stop]

    def refined(coarse: NDArray[np.float64], inner: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.concatenate([coarse[[change.low]], inner[:-1], coarse[[change.high]]])

    events = refined(channel.events, np.arange(start + 1.0, stop + 1))
    if members is not None:
        so_far = channel.counts[change.centre - 1] + np.cumsum(members[near.events])
        fine = Totals(events, refined(channel.counts[:, 0], so_far)[:, None], None)
    else:
        assert channel.time is not None and near.times is not None
        time = refined(channel.time, near.times)
        # A few events at one time would otherwise look like an endless rate.
        tick = max(channel.tick, (time[-1] - time[0]) / (events[-1] - events[0]) ** 2)
        fine = Totals(events, np.empty((len(events), 0)), time, tick)
    return start + best_split(fine, 0, len(events) - 1)
