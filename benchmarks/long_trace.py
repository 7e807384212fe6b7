"""Every analysis of a trace file of 10^9 events, with the heap that it takes."""

import multiprocessing
from collections.abc import Callable
from concurrent.futures import Future, ProcessPoolExecutor, wait
from functools import partial
from os import chdir, getpid
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

import numpy as np

import crnfast as cf

from . import table
from .models import Model
from .pinning import CORES, unpinned
from .timing import seconds_of

N_EVENTS, N_WINDOWS, PART = 10**9, 10_000, 25
SAMPLE_SECONDS = 0.01
# Few molecules, so that each release makes a binding likelier.
MODEL = cf.Network(
    [
        cf.Reaction("L + R <-> LR", rate=(0.05, 0.1), name="ligand"),
        cf.Reaction("A + R <-> AR", rate=(0.01, 0.5), name="adapter"),
        cf.Reaction("A <-> P", rate=(0.01, 0.1), name="kinase"),
    ],
    initial={"L": 100, "R": 300, "A": 200},
)
SOME = cf.causal.at_least(3, "ligand")


def step(trace: cf.Trace) -> float:
    return (trace.t_end - trace.t_start) / N_WINDOWS


query = partial(cf.causal.query, before=PART, after=PART)

# Each takes a trace and `threads=`.
WORK: dict[str, Callable[..., object]] = {
    "transitions": cf.Trace.transitions,
    "sequences, n = 5": partial(cf.Trace.histogram, n=5),
    "spread, n = 30": partial(cf.Trace.spread, n=30),
    "clusters by blocks of 1,000, n = 3": partial(cf.Trace.block_clusters, n=3, size=1000),
    f"counts in {N_WINDOWS:,} windows": lambda t, **on: t.window_counts(step(t), **on),
    f"states at {N_WINDOWS:,} times": lambda t, **on: t.state_at(np.arange(0, t.t_end, step(t)), **on),
    "sliding moments": lambda t, **on: t.window_moments("AR", 100 * step(t), step(t), **on),
    "distribution": partial(cf.Trace.distribution, species="AR"),
    "histogram of waits": lambda t, **on: t.waiting_histogram(np.geomspace(1e-6, 1e3, 91), "adapter", **on),
    "episodes between rare types": partial(cf.Trace.episodes, start="kinase", end="kinase_reverse"),
    "change points": cf.Trace.change_points,
    "conditionals, 2 + 1": partial(cf.causal.conditionals, before=2),
    f"query, {PART} + {PART}": partial(query, condition=SOME),
    "the same, with its exclusive windows": lambda t, **on: query(t, SOME, **on).exclusive,
    "the same, with its baseline": lambda t, **on: query(t, SOME, **on).baseline(),
    "grid of 4 x 15 lengths": partial(cf.causal.grid, condition=SOME, shuffles=0),
    "discover": cf.causal.discover,
    "the report": lambda t, **on: cf.write_report(t, "report.html", **on),
}


def report(files: dict[Model, Path], n_events: int = N_EVENTS) -> None:
    short, threads = n_events // 10, f"{len(CORES)} threads"
    table.heading(
        "A very long trace",
        f"Elapsed seconds for a file of {n_events:,} events of six types with their times, and for its first "
        "tenth, from one call each, with reading and checksums. `discover` and the report take samples. "
        f"Heap is the process's peak anonymous memory, read every {SAMPLE_SECONDS} s.",
    )
    table.columns(
        "work", f"{short:,}, 1 thread", f"{short:,}, {threads}", f"{n_events:,}, {threads}", "heap (MB)"
    )
    spawn = multiprocessing.get_context("spawn")
    with TemporaryDirectory() as folder, unpinned(), ProcessPoolExecutor(1, spawn, chdir, (folder,)) as pool:
        pid = pool.submit(getpid).result()
        job = pool.submit(write, n_events)
        peak = peak_heap(job, pid)
        table.row("simulating and writing", "", "", table.figure(job.result()), table.figure(peak))
        for label in WORK:
            job = pool.submit(measure, label, short)
            peak = peak_heap(job, pid)
            table.row(label, *map(table.figure, [*job.result(), peak]))


def write(n_events: int) -> float:
    return seconds_of(
        partial(cf.simulate, MODEL, max_events=n_events, seed=1, trace="run.arrow"), perf_counter
    )


def measure(label: str, short: int) -> list[float]:
    work, trace = WORK[label], cf.read_trace("run.arrow")
    work(trace[: short // 1000], threads=1)  # Imports are not timed.
    runs = (trace[:short], 1), (trace[:short], len(CORES)), (trace, len(CORES))
    return [seconds_of(partial(work, part, threads=n), perf_counter) for part, n in runs]


def peak_heap(job: Future[Any], pid: int) -> float:
    """In MB, until the job ends. Anonymous memory leaves out a mapped file's pages. Linux only."""
    peak = 0
    while True:
        status = Path(f"/proc/{pid}/status").read_text()
        peak = max(peak, 1024 * int(status.partition("RssAnon:")[2].split()[0]))
        if wait([job], SAMPLE_SECONDS).done:
            return peak / 1e6
