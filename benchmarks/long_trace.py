"""The heap needed to write and analyse a trace far larger than it."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor, wait
from os import getpid
from pathlib import Path
from time import perf_counter

import crnfast as cf

from . import cases, table
from .models import Model

LONG_RUN_MODEL = "vilar"
LONG_RUN_EVENTS = 10**9
SAMPLE_SECONDS = 0.01


def report(files: dict[Model, Path]) -> None:
    table.heading(
        "A very long trace",
        f"A fresh process writes {LONG_RUN_EVENTS:,} events with their times, then reads the file and takes "
        f"its sequence histogram with n = 5. Heap is its anonymous memory, sampled every {SAMPLE_SECONDS} s.",
    )
    table.columns("model", "file (GB)", "writing (s)", "histogram (s)", "windows", "peak heap (MB)")
    for model, path in files.items():
        if model.name == LONG_RUN_MODEL:
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                pid = pool.submit(getpid).result()
                job = pool.submit(long_run, path)
                peak = heap_bytes(pid)
                while wait([job], SAMPLE_SECONDS).not_done:
                    peak = max(peak, heap_bytes(pid))
            table.row(model.name, *job.result(), table.figure(peak / 1e6))


def long_run(path: Path) -> list[str]:
    trace = path.with_suffix(".arrow")
    start = perf_counter()
    cases.stream(cf.load(path), trace, LONG_RUN_EVENTS)
    written = perf_counter()
    histogram = cf.read_trace(trace).histogram(5)
    figures = trace.stat().st_size / 1e9, written - start, perf_counter() - written
    return [*map(table.figure, figures), f"{histogram.n_windows:,}"]


def heap_bytes(pid: int) -> int:
    """Anonymous memory leaves out the pages of a mapped trace, which the system can drop. Linux only."""
    status = Path(f"/proc/{pid}/status").read_text()
    return 1024 * int(status.partition("RssAnon:")[2].split()[0])
