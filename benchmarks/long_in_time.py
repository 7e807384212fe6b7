"""The statistics in time on files of 10^8 and 10^9 events."""

import multiprocessing
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, wait
from os import getpid
from pathlib import Path
from time import perf_counter

import numpy as np

import crnfast as cf

from . import cases, table
from .long_trace import LONG_RUN_EVENTS, LONG_RUN_MODEL, SAMPLE_SECONDS, heap_bytes
from .models import Model
from .pinning import CORES, unpinned
from .timing import seconds_of

N_WINDOWS = 10_000


def report(files: dict[Model, Path], n_events: int = LONG_RUN_EVENTS) -> None:
    short = n_events // 10
    table.heading(
        "Statistics in time on a very long trace",
        f"Wall nanoseconds per event on a file of {n_events:,} events of {LONG_RUN_MODEL} and on its "
        "first tenth, with reading and checksums, from one call each. Heap is the process's peak "
        f"anonymous memory, sampled every {SAMPLE_SECONDS} s.",
    )
    threads = f"{len(CORES)} threads"
    table.columns(
        "work", f"{short:,}, 1 thread", f"{short:,}, {threads}", f"{n_events:,}, {threads}", "heap (MB)"
    )
    for model, path in files.items():
        if model.name == LONG_RUN_MODEL:
            with unpinned(), ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                trace = cases.stream(cf.load(path), path.with_suffix(".arrow"), n_events).trace
                pid = pool.submit(getpid).result()
                for label in calls(trace, 1):
                    job, peak = pool.submit(measure, trace, label, short), 0
                    while wait([job], SAMPLE_SECONDS).not_done:
                        peak = max(peak, heap_bytes(pid))
                    table.row(label, *map(table.figure, [*job.result(), peak / 1e6]))
            path.with_suffix(".arrow").unlink()


def measure(trace: cf.Trace, label: str, short: int) -> list[float]:
    calls(trace[: short // 10], 1)[label]()  # Imports are not timed.
    runs = (trace[:short], 1), (trace[:short], len(CORES)), (trace, len(CORES))
    return [1e9 * seconds_of(calls(part, n)[label], perf_counter) / len(part) for part, n in runs]


def calls(trace: cf.Trace, threads: int) -> dict[str, Callable[[], object]]:
    start = trace[: 10**6]
    common, second, *_, rarer, rarest = np.argsort(-start.counts)[: np.count_nonzero(start.counts)].tolist()
    species, step = int(trace.changes[:, [common]].indices[0]), (trace.t_end - trace.t_start) / N_WINDOWS
    times, edges = np.linspace(trace.t_start, trace.t_end, N_WINDOWS), np.geomspace(1e-6, 1e3, 91)
    return {
        f"counts in {N_WINDOWS:,} windows": lambda: trace.window_counts(step, threads=threads),
        f"states at {N_WINDOWS:,} times": lambda: trace.state_at(times, threads=threads),
        "sliding moments": lambda: trace.window_moments(species, 100 * step, step, threads=threads),
        "distribution": lambda: trace.distribution(species, threads=threads),
        "histogram of waits": lambda: trace.waiting_histogram(edges, common, second, threads=threads),
        "episodes between the rarest types": lambda: trace.episodes(rarer, rarest, threads=threads),
        "change points": lambda: trace.change_points(threads=threads),
        "selecting a type": lambda: trace.select(common, threads=threads),
    }
