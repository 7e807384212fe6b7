"""Slices of a trace, by index and by time."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from crnfast._runtime.arguments import real_array
from crnfast.errors import ArgumentError
from crnfast.trace.batches import batches_of, shares_of_times, span_of

if TYPE_CHECKING:
    from crnfast.trace.trace import Trace


class Cut(NamedTuple):
    """A point in a trace: how many events and scheduled changes come before it, and its time."""

    n_events: int
    n_changes: int
    time: float | None


def cut_before(trace: "Trace", index: int) -> Cut:
    """It falls just after the event before `index`, so that neighbouring slices meet, or else at the end."""
    schedule, is_end = trace._schedule, index == len(trace)
    n_changes = 0 if schedule is None else int(np.searchsorted(schedule.before, index + is_end))
    return Cut(
        index, n_changes, trace.t_end if is_end else trace._store.time(index - 1) if index else trace.t_start
    )


def by_index(trace: "Trace", start: int, stop: int) -> "Trace":
    return _part(
        trace, cut_before(trace, start) if start else Cut(0, 0, trace.t_start), cut_before(trace, stop)
    )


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
    changes = (
        [0, 0] if trace._schedule is None else np.searchsorted(trace._schedule.times, cuts, "right").tolist()
    )
    closing = Cut(stop, changes[1], end)
    return _part(trace, Cut(begin, changes[0], start) if start > first else Cut(0, 0, start), closing)


def _limit(name: str, time: float | None, default: float) -> float:
    value = real_array(name, default if time is None else time)
    if value.ndim or np.isnan(value):
        raise ArgumentError(f"{name} must be one time, not {time!r}")
    return float(value)


def _part(trace: "Trace", first: Cut, last: Cut) -> "Trace":
    from crnfast.trace.trace import assemble

    start, stop, schedule = first.n_events, last.n_events, trace._schedule
    header, ending, past = trace._header._replace(t_start=first.time), trace._ending, trace._past
    if start or first.n_changes:
        header = header._replace(initial_state=None)
        if past := past or trace._no_past:
            past = past._replace(n_events=past.n_events + start)
    if schedule is not None and first.n_changes:
        if header.parameter_values is not None:
            values = schedule.parameters_after(first.n_changes, header.parameter_values)
            header = header._replace(parameter_values=values)
        if past:
            past = past._replace(added=past.added.copy())
            schedule.add_to(past.added, range(len(past.added)), first.n_changes)
    if stop < len(trace) or last.time != ending.t_end:
        ending = ending._replace(t_end=last.time, status=None)
    part = assemble(
        trace._store.between(start, stop),
        header,
        ending,
        trace._blocks and trace._blocks.between(start, stop),
        schedule and schedule.part(first.n_changes, last.n_changes, start),
    )
    part._past = past
    return part
