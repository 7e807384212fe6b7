"""What it costs to send a trace to disk."""

from functools import partial
from pathlib import Path
from time import perf_counter

import crnfast as cf

from . import cases, table
from .models import Model
from .timing import best_of, best_seconds, seconds_of


def report(files: dict[Model, Path]) -> None:
    table.heading(
        "Streaming to disk",
        f"Wall-clock seconds to record {cases.STREAMED_EVENTS:,} events with their times.",
    )
    table.columns("model", "in memory", "to a file", "file / memory")
    for model, path in files.items():
        if model.name in cases.STREAMED_MODELS:
            network = cf.load(path)
            memory = best_seconds(
                partial(cases.stream, network, True), repeats=3, budget=4, clock=perf_counter
            )
            disk = best_of(partial(stream_seconds, network, path.with_suffix(".arrow")), repeats=3, budget=4)
            table.row(model.name, table.figure(memory), table.figure(disk), table.figure(disk / memory))


def stream_seconds(network: cf.Network, trace: Path) -> float:
    seconds = seconds_of(partial(cases.stream, network, trace), perf_counter)
    trace.unlink()
    return seconds
