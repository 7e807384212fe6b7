"""Time per event: crnfast against its peers."""

from functools import partial
from pathlib import Path

import crnfast as cf

from . import cases, peers, table
from .models import Model
from .race import HOPELESS, Figure, race
from .timing import best_seconds

# Runs of one model differ by chance, a slow oscillator's the most.
COUNT_TOLERANCE = 0.25


def report(files: dict[Model, Path]) -> None:
    table.heading(
        "Time per event",
        "CPU nanoseconds, best of up to 7 runs. crnfast's is the whole `simulate` call on a loaded model, "
        "recording every event and its time. The peers record nothing, and their set-up is subtracted. Each "
        "peer is shown in its fastest configuration. `~` marks a peer that ran only the beginning of the "
        f"span, where it was over {HOPELESS} times slower than the fastest. roadrunner is left out above "
        f"{peers.ROADRUNNER_REACTIONS} reactions. The last column is the most "
        "that a peer's number of events differs from crnfast's over the same span.",
    )
    table.columns("model", "reactions", "events", "crnfast", *peers.NAMES, "speed-up", "counts differ by")
    for model, path in files.items():
        compare(model, path)


def compare(model: Model, path: Path) -> None:
    figures = race(path, model.t_end)
    network = cf.load(path)
    run = partial(cases.record, network, t_end=model.t_end)
    result = run()
    nanoseconds = 1e9 * best_seconds(run, budget=1) / result.n_events

    times = result.trace.times
    difference = max(abs(f.run.n_events / times.searchsorted(f.run.t_end) - 1) for f in figures.values())
    fastest = min(f.nanoseconds for f in figures.values() if f.run.t_end == model.t_end)
    table.row(
        model.name,
        f"{len(network.reactions):,}",
        f"{result.n_events:,}",
        table.figure(nanoseconds),
        *(cell(figures[name], model.t_end) if name in figures else "" for name in peers.NAMES),
        table.ratio(fastest / nanoseconds) if difference < COUNT_TOLERANCE else "not the same dynamics",
        f"{difference:.1%}",
    )


def cell(figure: Figure, t_end: float) -> str:
    mark = "~" if figure.run.t_end < t_end else ""
    return f"{mark}{table.figure(figure.nanoseconds)} {figure.peer.variant}".strip()
