"""The event statistics and the report on traces of 10^8 and 10^9 events, read from a file."""

from collections.abc import Callable
from pathlib import Path
from time import perf_counter

import crnfast as cf

from . import table
from .models import Model
from .pinning import CORES, unpinned
from .timing import seconds_of

MODEL = Path(__file__).parents[1] / "examples" / "gene.net"
LENGTHS = 10**8, 10**9

WORK: dict[str, Callable[[cf.Trace], object]] = {
    "clusters": lambda trace: trace.clusters(),
    "transitions": lambda trace: trace.transitions(),
    "sequences, n = 5": lambda trace: trace.histogram(5),
    "spread, n = 30": lambda trace: trace.spread(30),
    "clusters by blocks of 1,000, n = 3": lambda trace: trace.block_clusters(3, size=1000),
}


def report(files: dict[Model, Path]) -> None:
    table.heading(
        "Statistics of very long traces",
        f"Elapsed seconds on {len(CORES)} cores, for the first events of a file that holds a run of "
        "`examples/gene.net` without times. The last column is 1 if time is linear in the length.",
    )
    table.columns("work", *(f"{length:,} events" for length in LENGTHS), "growth per event")
    path = next(iter(files.values())).with_name("statistics.arrow")
    cf.simulate(cf.load(MODEL), max_events=max(LENGTHS), seed=1, trace=path, trace_times=False)
    trace = cf.read_trace(path)
    page = {"the report": lambda part: cf.write_report(part, path.with_suffix(".html"))}
    with unpinned():
        for label, work in (WORK | page).items():
            seconds = [seconds_of(lambda w=work, n=n: w(trace[:n]), perf_counter) for n in LENGTHS]
            growth = seconds[-1] / seconds[0] * LENGTHS[0] / LENGTHS[-1]
            table.row(label, *map(table.figure, [*seconds, growth]))
    path.unlink()
