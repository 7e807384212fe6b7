"""The matrix profile: crnfast against STUMPY."""

import math
from functools import partial
from pathlib import Path

import numpy as np

from crnfast.trace.distances import VIEW_OF

from . import table
from .models import Model
from .timing import best_seconds
from .window_cases import skewed_trace

N = 25
STUMPY_EVENTS = 10_000
CASES = (6, STUMPY_EVENTS), (6, 100_000), (300, 100_000), (4000, 100_000)


def report(files: dict[Model, Path]) -> None:
    import numba
    import stumpy

    numba.set_num_threads(1)
    # On two types, the square of the Euclidean distance is the Hamming distance.
    binary = skewed_trace(2, 2000)
    squares = stumpy.aamp(binary.events.astype(float), N)[:, 0].astype(float) ** 2
    agree = np.allclose(squares, binary.matrix_profile(N, exclusion=math.ceil(N / 4)).distance)
    series = skewed_trace(6, STUMPY_EVENTS).events.astype(float)
    theirs = best_seconds(partial(stumpy.aamp, series, N), budget=3) / _pairs(STUMPY_EVENTS)
    table.heading(
        "Matrix profile",
        f"CPU picoseconds per pair of windows of {N} events, on one thread, and the speed-up over "
        f"`stumpy.aamp` {stumpy.__version__}. Once compiled, that takes {table.figure(1e12 * theirs)} on "
        f"{STUMPY_EVENTS:,} events. Its distance is Euclidean, so answers are compared on two event types, "
        f"where they {'agree' if agree else 'DIFFER'}.",
    )
    table.columns("types", "events", *VIEW_OF)
    for n_types, n_events in CASES:
        trace = skewed_trace(n_types, n_events)
        calls = [partial(trace.matrix_profile, N, metric, threads=1) for metric in VIEW_OF]
        seconds = [best_seconds(call) / _pairs(n_events) for call in calls]
        cells = [f"{table.figure(1e12 * ours)} ({table.ratio(theirs / ours)})" for ours in seconds]
        table.row(f"{n_types:,}", f"{n_events:,}", *cells)


def _pairs(n_events: int) -> int:
    return math.comb(n_events - N + 1, 2)
