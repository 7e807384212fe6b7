"""The statistics in time in NumPy, at its best. Long passes go in blocks that stay in cache."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

import crnfast as cf

Array = NDArray[Any]

BLOCK = 1 << 15
# Up to this many types, comparing with each is quicker than bincount.
COMPARED_TYPES = 20
# Below this many events a stretch, a Python loop over stretches loses to one pass.
SHORT_STRETCH = 1000


def blocks(n: int) -> Iterator[slice]:
    return (slice(start, start + BLOCK) for start in range(0, n, BLOCK))


def tally(events: Array, n_types: int) -> Array:
    if n_types <= COMPARED_TYPES and len(events) > 1000 * n_types:
        return np.array([np.count_nonzero(events == each) for each in range(n_types)])
    return np.bincount(events, minlength=n_types)


def counts_between(events: Array, n_types: int, edges: Array) -> Array:
    if edges[-1] > SHORT_STRETCH * len(edges):
        return np.array([tally(part, n_types) for part in np.split(events, edges)[1:-1]])
    counts, rows = np.empty((len(edges) - 1, n_types), np.int64), BLOCK * len(edges) // edges[-1] + 1
    for first in range(0, len(counts), rows):
        own = edges[first : first + rows + 1]
        cells = np.repeat(np.arange(len(own) - 1) * n_types, np.diff(own))
        cells += events[own[0] : own[-1]]
        counts[first : first + rows].flat = np.bincount(cells, minlength=(len(own) - 1) * n_types)
    return counts


def window_counts(trace: cf.Trace, n: int) -> Array:
    edges = np.searchsorted(trace.times, np.linspace(trace.t_start, trace.t_end, n + 1), "right")
    return counts_between(trace.events, trace.n_types, edges)


def states(trace: cf.Trace, times: Array) -> Array:
    edges = np.append(0, np.searchsorted(trace.times, times, "right"))
    changes = counts_between(trace.events, trace.n_types, edges).astype(float) @ trace.changes.T.toarray()
    return trace.initial_state + np.cumsum(changes, axis=0)


def stays(trace: cf.Trace, species: int) -> Iterator[tuple[Array, Array]]:
    """The value after each event, counted from the first, and how long it lasts. The start has its own."""
    steps, value, times = trace.changes[[species]].toarray()[0].astype(np.int64), 0, trace.times
    yield np.zeros(1, np.int64), times[:1] - trace.t_start
    for block in blocks(len(trace)):
        values = steps.take(trace.events[block])
        values[0] += value
        value = np.cumsum(values, out=values)[-1]
        own = times[block.start : block.stop + 1]
        yield values, np.diff(own) if len(own) > len(values) else np.diff(own, append=trace.t_end)


def moments(trace: cf.Trace, species: int) -> Array:
    """From sums of powers, which is quickest, though it loses digits when the mean is far from the start."""
    first = second = 0.0
    for values, durations in stays(trace, species):
        values = values.astype(float)
        durations *= values
        first, second = first + durations.sum(), second + durations @ values
    span = trace.t_end - trace.t_start
    return np.array([trace.initial_state[species] + first / span, second / span - (first / span) ** 2])


def window_moments(trace: cf.Trace, species: int, n: int, per_window: int) -> Array:
    """Likewise, from differences of the running integrals at the edges of `n` steps."""
    cuts = np.linspace(trace.t_start, trace.t_end, n + 1)
    latest = np.searchsorted(trace.times, cuts, "right")
    since = cuts - np.where(latest > 0, trace.times[latest - 1], trace.t_start)
    integrals, totals, done = np.empty((2, n + 1)), [0.0, 0.0], 0
    for values, terms in stays(trace, species):
        own = slice(*np.searchsorted(latest, [done, done + len(values)]))
        values, at = values.astype(float), latest[own] - done
        edges = np.append(0, at)
        for power in 0, 1:
            terms *= values
            sums = np.add.reduceat(terms, edges)
            sums[:-1][edges[:-1] == edges[1:]] = 0
            sums = totals[power] + np.cumsum(sums)
            integrals[power, own] = sums[:-1] + since[own] * values[at] ** (power + 1)
            totals[power] = sums[-1]
        done += len(values)
    first, second = (integrals[:, per_window:] - integrals[:, :-per_window]) / (cuts[per_window] - cuts[0])
    return np.array([trace.initial_state[species] + first, second - first**2])


def distribution(trace: cf.Trace, species: int) -> Array:
    parts = []
    for values, durations in stays(trace, species):
        least = values.min()
        parts.append((least, np.bincount(values - least, durations)))
    lowest = min(least for least, _ in parts)
    total = np.zeros(max(least + len(part) for least, part in parts) - lowest)
    for least, part in parts:
        total[least - lowest :][: len(part)] += part
    return total[total > 0] / (trace.t_end - trace.t_start)


def gaps(trace: cf.Trace, of: int) -> Array:
    return np.diff(trace.times.take(np.flatnonzero(trace.events == of)))


def waits(trace: cf.Trace, of: int, to: int) -> Array:
    places = np.flatnonzero((trace.events == of) | (trace.events == to))
    is_end = trace.events.take(places) == to
    begins, ends = np.flatnonzero(~is_end), np.flatnonzero(is_end)
    begins = begins[: np.searchsorted(begins, ends[-1])]
    following = ends.take(begins - np.arange(len(begins)))
    return trace.times.take(places.take(following)) - trace.times.take(places.take(begins))


def waiting_histogram(trace: cf.Trace, edges: Array, of: int) -> Array:
    return np.histogram(gaps(trace, of), edges)[0]


def episodes(trace: cf.Trace, start: int, end: int, count: int) -> tuple[Array, Array]:
    places = np.flatnonzero((trace.events == start) | (trace.events == end))
    is_start = trace.events.take(places) == start
    places = places.compress(np.append(is_start[0], is_start[1:] != is_start[:-1]))
    places = places[: len(places) // 2 * 2]
    sizes = np.add.reduceat(trace.events == count, places, dtype=np.int32)[::2]
    times = trace.times.take(places)
    return times[1::2] - times[::2], sizes


def select(trace: cf.Trace, first: int, second: int) -> tuple[Array, Array]:
    places = np.flatnonzero((trace.events == first) | (trace.events == second))
    return trace.events.take(places), trace.times.take(places)
