"""Running sums of what events do, which are states if they change species and counts if they add one."""

import threading
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from crnfast.trace._running import Effects, add_start
from crnfast.trace.batches import Batch, batches_of, map_batches, shares_of_indices, shares_of_times
from crnfast.trace.header import Changes
from crnfast.trace.stores import BATCH_EVENTS, Store, Times

if TYPE_CHECKING:
    from crnfast.trace.trace import Trace

# Remembered states are this many events apart for each species, so that they take little memory.
CHECKPOINT_EVENTS_PER_SPECIES = 1 << 10


def changes_of_columns(changes: Changes, chosen: NDArray[np.int64], n_columns: int) -> Changes:
    """The matrix of just the `chosen` columns, which are distinct, in that order."""
    start, column, amount = changes
    place = np.full(n_columns, -1, np.int32)
    place[chosen] = np.arange(len(chosen))
    kept = place[column] >= 0
    return np.append(0, np.cumsum(kept)).astype(np.int32)[start], place[column[kept]], amount[kept]


def counting_effects(columns: NDArray[np.integer[Any]], n_columns: int) -> Effects:
    """Each event type adds one to its column, or nothing if that is negative."""
    counted = columns >= 0
    start = np.append(0, np.cumsum(counted)).astype(np.int32)
    return Effects(start, columns[counted].astype(np.int32), np.ones(start[-1], np.int32), n_columns)


def sums_at(
    trace: "Trace", effects: Effects, start: NDArray[Any], times: Times, threads: int | None
) -> NDArray[Any]:
    """A row for each of the sorted `times`: `start` plus the effects of the events at or before it."""
    batches = batches_of(trace)
    shares = shares_of_times(batches, times)
    return _sums(
        batches, shares, lambda batch, share: batch.counts_until(times[share]), effects, start, threads
    )


def sums_before(
    trace: "Trace", effects: Effects, start: NDArray[Any], indices: NDArray[np.int64], threads: int | None
) -> NDArray[Any]:
    """A row for each of the sorted `indices`: `start` plus the effects of the events before it."""
    batches = batches_of(trace)
    shares = shares_of_indices(batches, indices)
    return _sums(batches, shares, lambda batch, share: indices[share] - batch.start, effects, start, threads)


def _sums(
    batches: list[Batch],
    shares: list[slice],
    stops_of: Callable[[Batch, slice], NDArray[np.int64]],
    effects: Effects,
    start: NDArray[Any],
    threads: int | None,
) -> NDArray[Any]:
    rows = np.empty((shares[-1].stop, len(start)), start.dtype)

    def within(batch: Batch) -> NDArray[np.int64]:
        share = shares[batch.number]
        return effects.total(batch.events, stops_of(batch, share), rows[share])

    needed = [batch for batch in batches if shares[batch.number].start < len(rows)]
    for batch, total in map_batches(within, needed, threads, "summing events"):
        add_start(start, rows[shares[batch.number]])
        start = start + total
    return rows


class Replay:
    """Finds the states of one trace for all its slices. It remembers some, so that they share one pass."""

    def __init__(self, store: Store, initial_state: NDArray[np.float64], changes: Changes) -> None:
        self._store, self._changes = store, changes
        self._spacing = max(BATCH_EVENTS, CHECKPOINT_EVENTS_PER_SPECIES * len(initial_state))
        self._checkpoints = [initial_state]
        self._latest = 0, initial_state
        self._lock = threading.Lock()

    @cached_property
    def _effects(self) -> Effects:
        return Effects(*self._changes, len(self._checkpoints[0]))

    def state_before(self, index: int) -> NDArray[np.float64]:
        with self._lock:
            nearest = min(index // self._spacing, len(self._checkpoints) - 1)
            done, state = nearest * self._spacing, self._checkpoints[nearest]
            if done < self._latest[0] <= index:
                done, state = self._latest
            while done < index:
                stop = min(index, done - done % self._spacing + self._spacing)
                state = state + sum(map(self._effects.total, self._store.between(done, stop).event_batches()))
                done = stop
                if done == len(self._checkpoints) * self._spacing:
                    self._checkpoints.append(state)
            self._latest = done, state
        return state


class Past(NamedTuple):
    """What a slice leaves out: the first `n_events` of the replay, and changes that `added` counts."""

    replay: Replay
    n_events: int
    added: NDArray[np.float64]

    def state(self) -> NDArray[np.float64]:
        return self.replay.state_before(self.n_events) + self.added
