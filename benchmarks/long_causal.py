"""The causal analyses of trace files of 10^8 and 10^9 events."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import crnfast as cf

from . import table
from .models import Model
from .timing import seconds_of

SIZES = (10**8, 10**9)
PART = 25
SOME = cf.causal.at_least(3, 0)
# Few molecules, so that each release makes a binding likelier.
MODEL = cf.Network(
    [
        cf.Reaction("L + R <-> LR", rate=(0.05, 0.1), name="ligand"),
        cf.Reaction("A + R <-> AR", rate=(0.01, 0.5), name="adapter"),
        cf.Reaction("A <-> P", rate=(0.01, 0.1), name="kinase"),
    ],
    initial={"L": 100, "R": 300, "A": 200},
)


def report(files: dict[Model, Path], sizes: tuple[int, ...] = SIZES) -> None:
    table.heading(
        "Causal analyses of long traces",
        "Wall-clock seconds for the first events of one file of six event types, read anew for each. "
        "`discover` samples the common causes, so it grows more slowly than the trace.",
    )
    table.columns("work", *(f"{size:,} events" for size in sizes))
    with TemporaryDirectory() as folder:
        path = Path(folder, "long.arrow")
        cf.simulate(MODEL, max_events=max(sizes), seed=1, trace=path, trace_times=False)
        for label, work in WORK.items():
            traces = [cf.read_trace(path)[:size] for size in sizes]
            table.row(
                label, *(table.figure(seconds_of(partial(work, each), perf_counter)) for each in traces)
            )


def query(trace: cf.Trace, condition: cf.causal.Condition) -> cf.causal.Query:
    return cf.causal.query(trace, condition, before=PART, after=PART)


WORK: dict[str, Callable[[cf.Trace], object]] = {
    "conditionals, 2 + 1": lambda trace: cf.causal.conditionals(trace, before=2),
    f"query, {PART} + {PART}, at_least": lambda trace: query(trace, SOME),
    f"query, {PART} + {PART}, contains & at_least": lambda trace: query(
        trace, cf.causal.contains([1, 0]) & SOME
    ),
    f"query and its baseline, {PART} + {PART}": lambda trace: query(trace, SOME).baseline(),
    "grid of 4 x 15 lengths": lambda trace: cf.causal.grid(trace, SOME, shuffles=0),
    "discover": cf.causal.discover,
}
