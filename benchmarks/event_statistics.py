"""Clusters, spread, transitions and clusters by block: crnfast against NumPy."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import crnfast as cf

from . import numpy_statistics, numpy_windows, table
from .models import Model
from .timing import best_seconds
from .window_cases import N_EVENTS, N_TYPES, skewed_trace

BLOCK_EVENTS = 1000

Call = Callable[[], Any]


def report(files: dict[Model, Path]) -> None:
    table.heading(
        "Event statistics",
        f"CPU nanoseconds per event on {N_EVENTS:,} independent events and one thread, against "
        f"`benchmarks/numpy_statistics.py`. Blocks have {BLOCK_EVENTS:,} events.",
    )
    table.columns("work", "types", "crnfast", "NumPy", "speed-up")
    for n_types in N_TYPES:
        for label, *calls in cases(skewed_trace(n_types, N_EVENTS)):
            agree = _agree(*(call() for call in calls))
            ours, theirs = (1e9 * best_seconds(call, budget=0.2) / N_EVENTS for call in calls)
            speed_up = table.ratio(theirs / ours) if agree else "answers differ"
            table.row(label, f"{n_types:,}", table.figure(ours), table.figure(theirs), speed_up)


def cases(trace: cf.Trace) -> Iterator[tuple[str, Call, Call]]:
    def in_numpy(name: str, *options: int) -> Call:
        return partial(getattr(numpy_statistics, name), trace.events, trace.n_types, *options)

    # A slice has not counted its events yet.
    yield "clusters", lambda: trace[:].clusters(), in_numpy("clusters")
    yield (
        "transitions",
        partial(trace.transitions, threads=1),
        partial(numpy_windows.histogram, trace.events, trace.n_types, 2, "sequence"),
    )
    for n, stride in (10, 1), (50, 1), (30, 30):
        yield (
            f"spread, n = {n}, stride {stride}",
            lambda n=n, stride=stride: trace.spread(n, stride, threads=1).histogram,
            in_numpy("spread", n, stride),
        )
    yield (
        "clusters by block, n = 3",
        lambda: trace.block_clusters(3, size=BLOCK_EVENTS, threads=1).ranges,
        in_numpy("block_clusters", 3, BLOCK_EVENTS),
    )


def _agree(ours: Any, theirs: Any) -> bool:
    if isinstance(theirs, numpy_windows.Counted):
        ours, theirs = ours.sparse.data, theirs.counts
    return ours == theirs if isinstance(ours, list) else np.array_equal(ours, theirs)
