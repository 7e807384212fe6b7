"""Time per event of each crnfast method, and how near `auto` comes to the best."""

from functools import partial
from pathlib import Path

import crnfast as cf
from crnfast.errors import ArgumentError

from . import cases, table
from .models import Model
from .timing import best_seconds, seconds_of

FIRST_CAP = 2000
# A method is stopped early once part of the span has taken it this many times as long as all of it took auto.
PATIENCE = 2


def report(files: dict[Model, Path]) -> None:
    table.heading(
        "Methods",
        "CPU nanoseconds per event of the whole call, with its trace. `~` marks a method that `max_events` "
        f"stopped early, because it had already taken {PATIENCE} times as long as `auto` needs for the whole "
        "span. A blank is a method that refuses the model.",
    )
    table.columns("model", *cases.METHODS, "auto", "auto / best")
    for model, path in files.items():
        compare(model, cf.load(path))


def compare(model: Model, network: cf.Network) -> None:
    run = partial(cases.record, network, t_end=model.t_end)
    n_events = run().n_events
    auto_seconds = best_seconds(run)
    auto = 1e9 * auto_seconds / n_events

    cells, whole = [], []
    for method in cases.METHODS:
        run_method = partial(run, method=method)
        try:
            run_method(max_events=1)
        except ArgumentError:
            cells.append("")
            continue
        if (early := too_slow(run_method, n_events, PATIENCE * auto_seconds)) is not None:
            cells.append(f"~{table.figure(early)}")
        else:
            whole.append(1e9 * best_seconds(run_method) / run_method().n_events)
            cells.append(table.figure(whole[-1]))
    against_best = table.figure(auto / min(whole)) if whole else f"under {1 / PATIENCE}"
    table.row(model.name, *cells, table.figure(auto), against_best)


def too_slow(run: partial, n_events: int, limit: float) -> float | None:
    """Nanoseconds per event of the first capped run that takes over `limit` seconds, if any does."""
    cap = FIRST_CAP
    while cap < n_events:
        if (seconds := seconds_of(partial(run, max_events=cap))) > limit:
            return 1e9 * seconds / cap
        cap *= 3
    return None
