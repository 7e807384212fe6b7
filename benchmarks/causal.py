"""Conditions, conditionals, the grid, baselines and discover: crnfast against NumPy, on one thread."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

import crnfast as cf
from crnfast.trace.walk import walk

from . import numpy_causal, table
from .models import Model
from .timing import best_seconds
from .window_cases import skewed_trace

N_EVENTS, SCANNED_EVENTS = 4 * 10**6, 200_000
PART, REACH = 25, 200
BEFORE, AFTER = range(5, 21, 5), range(1, 16)
WITHIN_AND_REACH = ((1, 50), (2, 50), (5, 50), (10, 50), (25, 104))

# A label, the number of events, crnfast's call, NumPy's call, and whether their results agree.
Case = tuple[str, int, Callable[[], Any], Callable[[], Any], Callable[[Any, Any], bool]]


def report(files: dict[Model, Path]) -> None:
    table.heading(
        "Causal analyses",
        "CPU nanoseconds per event on one thread, against `benchmarks/numpy_causal.py`. NumPy only takes the "
        "sums that the tests rest on: both passes for the baseline, and the first for `discover`.",
    )
    table.columns("work", "events", "crnfast", "NumPy", "speed-up")
    for n_types in (6, 20, 300):
        for label, n_events, ours, theirs, agree in cases(skewed_trace(n_types, N_EVENTS)):
            is_same = agree(ours(), theirs())
            own, other = (1e9 * best_seconds(call) / n_events for call in (ours, theirs))
            speed_up = table.ratio(other / own) if is_same else "answers differ"
            table.row(
                f"{label}, {n_types} types", f"{n_events:,}", table.figure(own), table.figure(other), speed_up
            )


def cases(trace: cf.Trace) -> Iterator[Case]:
    events, n_types, ranked = trace.events, trace.n_types, np.argsort(-trace.counts).tolist()
    members = ranked[2:4]
    least = max(1, round(PART * trace.counts[members].sum() / len(trace)))
    condition = cf.causal.at_least(least, members)

    test = (cf.causal.contains(ranked[1:4]) & cf.causal.at_most(least, members)).test(trace, PART)
    yield (
        "selecting by contains & at_most",
        len(trace),
        lambda: np.concatenate([test(piece) for piece in walk(trace, PART, 1)]),
        lambda: (
            numpy_causal.contains(events, ranked[1:4], PART)
            & ~numpy_causal.at_least(events, n_types, members, least + 1, PART)
        ),
        np.array_equal,
    )
    yield conditionals_case(trace, "conditionals, 2 + 1", 2, 0, 1, "sequence")
    yield conditionals_case(trace, "conditionals, 1 + gap + 1", 1, 5, 1, "sequence")
    if n_types <= 20:
        yield conditionals_case(trace, "conditionals, multisets, 3 + 2", 3, 0, 2, "multiset")
    if n_types <= 6:
        yield (
            "grid of 4 x 15 lengths",
            len(trace),
            lambda: (
                cf.causal.grid(trace, condition, before=BEFORE, after=AFTER, shuffles=0, threads=1).counts
            ),
            lambda: numpy_causal.grid(events, n_types, members, least, BEFORE, AFTER),
            np.array_equal,
        )

    def numpy_baseline() -> Any:
        selected = numpy_causal.at_least(events, n_types, members, least, PART)
        numpy_causal.surroundings(events, n_types, selected, 2 * PART, PART, REACH // 2)
        return numpy_causal.surroundings(events, n_types, selected, 2 * PART, PART, REACH)

    query = cf.causal.query(trace, condition, before=PART, after=PART, threads=1)
    yield (
        f"baseline, {PART} + {PART}",
        len(trace),
        query.baseline,
        numpy_baseline,
        lambda ours, sums: np.allclose(
            [ours.observed, ours.expected],
            np.array([sums[4], (sums[0] + sums[1]) * PART / 2 / REACH]) / ours.n_selected,
        ),
    )

    scanned = events[:SCANNED_EVENTS].copy()
    scanned[1:][(scanned[:-1] == ranked[2]) & (np.arange(len(scanned) - 1) % 4 == 0)] = ranked[3]
    planted = cf.Trace(scanned, names=trace.names)
    yield (
        "discover",
        len(planted),
        lambda: cf.causal.discover(planted, clusters=[], threads=1)[0],
        lambda: [numpy_causal.followers(scanned, n_types, *each) for each in WITHIN_AND_REACH],
        lambda best, sums: np.isclose(best.observed * best.support, sums[0][ranked[2], 4, ranked[3]]),
    )


def conditionals_case(trace: cf.Trace, label: str, before: int, gap: int, after: int, view: Any) -> Case:
    def agree(ours: cf.causal.Conditionals, theirs: tuple[Any, ...]) -> bool:
        columns = ours.to_columns()
        found = columns["joint"], columns["earlier_count"], columns["later_count"]
        return all(np.array_equal(np.sort(a), np.sort(b)) for a, b in zip(found, theirs, strict=True))

    return (
        label,
        len(trace),
        lambda: cf.causal.conditionals(
            trace, before=before, gap=gap, after=after, view=view, min_count=1, threads=1
        ),
        lambda: numpy_causal.conditionals(trace.events, trace.n_types, before, gap, after, view),
        agree,
    )
