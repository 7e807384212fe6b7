"""Parts of a trace: the events within a span of time, and those of some types."""

from array import array
from collections.abc import Sequence
from itertools import accumulate
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from crnfast._runtime.arguments import real_array
from crnfast._runtime.memory import require_memory
from crnfast.errors import ArgumentError
from crnfast.trace._marks import Types
from crnfast.trace.batches import Batch, batches_of, map_batches, shares_of_times, span_of
from crnfast.trace.header import Blocks, Header
from crnfast.trace.lazy_store import LazyStore, Source
from crnfast.trace.naming import EventTypes
from crnfast.trace.running import changes_of_columns, counting_effects, sums_before
from crnfast.trace.stores import ArrayStore, Store, id_type, read_only

if TYPE_CHECKING:
    from crnfast.trace.trace import Trace


def between(trace: "Trace", t_start: float | None = None, t_end: float | None = None) -> "Trace":
    """The slice with the events after `t_start` and up to `t_end`, within the trace's own span.

    One that begins with the trace also has any events at that very time.
    """
    first, last = span_of(trace, "slicing by time")
    start, end = _limit("t_start", t_start, first), _limit("t_end", t_end, last)
    if start > last or end < first:
        outside = f"t_start={start} is after" if start > last else f"t_end={end} is before"
        raise ArgumentError(f"{outside} the trace, which runs from {first} to {last}")
    if start > end:
        raise ArgumentError(f"t_start={start} is after t_end={end}")
    start, end = max(start, first), min(end, last)
    batches, cuts = batches_of(trace), np.array([start, end])
    begin, stop = (
        batch.start + int(count)
        for batch, share in zip(batches, shares_of_times(batches, cuts), strict=True)
        for count in batch.counts_until(cuts[share])
    )
    return trace._part(begin if start > first else 0, stop, start, end)


def _limit(name: str, time: float | None, default: float) -> float:
    value = real_array(name, default if time is None else time)
    if value.ndim or np.isnan(value):
        raise ArgumentError(f"{name} must be one time, not {time!r}")
    return float(value)


def select(trace: "Trace", types: EventTypes, *, threads: int | None = None) -> "Trace":
    """The trace of only the events of these types. Ids, names and the span of time stay as they are.

    It keeps only the species that no other type changes. A file's events are picked out as they are read.
    """
    from crnfast.trace.trace import assemble

    kept = types_of(trace, "types", types)
    if len(kept.ids) == trace.n_types:
        return trace
    batches, starts = batches_of(trace), marks_before_batches(trace, kept, threads)
    store: Store
    if isinstance(trace._store, ArrayStore):
        store = _copied(trace, kept, batches, starts, threads)
    else:
        store = LazyStore(Selection(kept, batches, starts), 0, starts[-1], None)
    blocks = trace._blocks and _blocks_of_selection(trace, trace._blocks, kept, starts[-1], threads)
    return assemble(store, _header_of_selection(trace._whole_header, kept), trace._ending, blocks)


def types_of(trace: "Trace", name: str, types: EventTypes) -> Types:
    ids = trace.ids(types)
    if not len(ids):
        raise ArgumentError(f"`{name}` is empty; give at least one event type")
    return Types(ids, trace.n_types)


def marks_before_batches(trace: "Trace", types: Types, threads: int | None) -> Sequence[int]:
    """How many events of these types come before each batch, and lastly how many there are."""
    counted = map_batches(
        lambda batch: types.mark(batch.events).count, batches_of(trace), threads, "counting"
    )
    return array("q", accumulate((count for _, count in counted), initial=0))


class Selection(Source):
    """The events of some types in each of another trace's batches."""

    def __init__(self, kept: Types, batches: list[Batch], starts: Sequence[int]) -> None:
        super().__init__(kept.n_types, batches[0].whole.timed, starts, [batch.t_end for batch in batches])
        self.path = batches[0].whole.path
        self._kept, self._batches = kept, batches

    def _load(self, name: str, batch: int) -> NDArray[Any]:
        whole = self._batches[batch]
        events = whole.events
        marks = self._kept.mark(events)
        values = np.empty(marks.count, self.dtype(name))
        marks.keep(events if name == "event" else whole.times, values)
        return read_only(values)

    def __reduce__(self) -> tuple[Any, ...]:
        return Selection, (self._kept, self._batches, self.starts)


def _copied(
    trace: "Trace", kept: Types, batches: list[Batch], starts: Sequence[int], threads: int | None
) -> ArrayStore:
    dtype = id_type(trace.n_types)
    n_bytes = starts[-1] * (dtype.itemsize + 8 * trace.has_times)
    require_memory(n_bytes, "the selection", "save the trace and select from the file")
    events, times = np.empty(starts[-1], dtype), np.empty(starts[-1]) if trace.has_times else None

    def copy(batch: Batch) -> None:
        marks, start = kept.mark(batch.events), starts[batch.number]
        if len(kept.ids) == 1:
            events[start : start + marks.count] = kept.ids[0]
        else:
            marks.keep(batch.events, events[start:])
        if times is not None:
            marks.keep(batch.times, times[start:])

    for _ in map_batches(copy, batches, threads, "selecting"):
        pass
    return ArrayStore(read_only(events), None if times is None else read_only(times))


def _blocks_of_selection(trace: "Trace", blocks: Blocks, kept: Types, n: int, threads: int | None) -> Blocks:
    columns = np.full(trace.n_types, -1)
    columns[kept.ids] = 0
    zero = np.zeros(1, np.int64)
    starts = sums_before(trace, counting_effects(columns, 1), zero, blocks.starts, threads)[:, 0]
    filled = np.diff(starts, append=n) > 0
    return Blocks(starts[filled], blocks.labels[filled])


def _header_of_selection(header: Header, kept: Types) -> Header:
    if header.changes is None or header.initial_state is None:
        return header._replace(selected=True, species=(), initial_state=None, changes=None)
    start, changed, amount = header.changes
    left_out = np.ones(kept.n_types, bool)
    left_out[kept.ids] = False
    known = np.ones(len(header.species), bool)
    known[changed[np.repeat(left_out, np.diff(start)) & (amount != 0)]] = False
    ids = np.flatnonzero(known)
    return header._replace(
        selected=True,
        species=tuple(header.species[each] for each in ids),
        initial_state=header.initial_state[ids],
        changes=changes_of_columns(header.changes, ids, len(known)),
    )
