"""The counts in a query's responses, and those that a local or a whole shuffle would give."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from crnfast.causal.plan import Plan
from crnfast.causal.significance import expected_counts, local_scores, recurring, scores
from crnfast.causal.surroundings import (
    N_WEIGHTS,
    N_WINDOWS,
    OBSERVED,
    SUM_OF_SQUARES,
    Finder,
    Frame,
    Integers,
    Reals,
    Sums,
    collect,
    stretch_of,
)
from crnfast.trace import Trace
from crnfast.trace.walk import Piece


class Totals(NamedTuple):
    """By event type, over all the selected windows."""

    n_selected: int
    observed: Reals
    expected: Reals
    z: Reals


def local_totals(plan: Plan, frame: Frame) -> Totals:
    (sums,), (weights,) = _sums(plan, plan.traces, frame, _finder(plan, frame), None)
    z = local_scores(frame, sums, weights)
    if z.any():
        closer = frame.closer()
        folds, _ = _sums(plan, plan.traces, closer, _finder(plan, closer), stretch_of(plan.traces, closer))
        z = recurring(closer, z, folds)
    return Totals(int(weights[N_WINDOWS]), sums[:, OBSERVED], expected_counts(frame, sums), z)


def whole_totals(plan: Plan, frame: Frame) -> Totals:
    """Uses the mean and variance of a weighted sum of events, when each trace's events are permuted."""
    find, n_types = _finder(plan, frame), plan.widest.n_types
    edges: dict[int, tuple[Integers, Integers]] = {}

    def noting_edges(piece: Piece) -> tuple[Integers, Integers]:
        starts, bounds = find(piece)
        if len(starts):
            edges[piece.start] = piece.start + starts[: frame.length], piece.start + starts[-frame.length :]
        return starts, bounds

    observed, expected, variance = np.zeros((3, n_types))
    total = np.zeros(N_WEIGHTS)
    for trace in filter(len, plan.traces):
        edges.clear()
        (sums,), (weights,) = _sums(plan, [trace], frame, noting_edges, None)
        weight = weights[N_WINDOWS] * frame.length
        squares = weights[SUM_OF_SQUARES] + 2 * _overlap(
            (edges[each] for each in sorted(edges)), frame.length
        )
        shares = np.pad(trace.counts, (0, n_types - trace.n_types)) / len(trace)
        observed += sums[:, OBSERVED]
        expected += weight * shares
        variance += shares * (1 - shares) * (squares - weight**2 / len(trace))
        total += weights
    return Totals(int(total[N_WINDOWS]), observed, expected, scores(observed - expected, variance, total))


def _overlap(edges: Iterable[tuple[Integers, Integers]], length: int) -> int:
    """The events shared by pairs of responses of different pieces, given each one's first and last starts."""
    total, ends = 0, np.empty(0, np.int64)
    for first, last in edges:
        n_inside = first.searchsorted(ends)
        total += int((n_inside * ends - np.append(0, first.cumsum())[n_inside]).sum())
        ends = np.append(ends[ends > last[-1]], last + length)
    return total


def _finder(plan: Plan, frame: Frame) -> Finder:
    test = plan.condition.test(plan.widest, plan.query.length)

    def find(piece: Piece) -> tuple[Integers, Integers]:
        selected = test(piece.part(frame.margin + plan.query.offset, plan.query.length))
        first = -(piece.start + frame.margin) % plan.stride
        starts = np.flatnonzero(selected[first :: plan.stride])
        return starts if plan.stride == 1 else starts * plan.stride + first, np.array([[0, len(starts)]])

    return find


def _sums(
    plan: Plan, traces: Sequence[Trace], frame: Frame, find: Finder, stretch: int | None
) -> tuple[Reals, Reals]:
    """Folds x event types x sums, and folds x weights."""
    columns = np.arange(plan.widest.n_types, dtype=np.uint32)
    found = collect(
        lambda: Sums(frame, find, (1, len(columns)), columns, stretch),
        traces,
        frame,
        plan.threads,
        frame.piece_events,
        stride=plan.stride,
    )
    return found.sums[:, 0], found.weights[:, 0]
