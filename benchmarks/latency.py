"""What a user waits for when there is little to simulate."""

from functools import partial
from pathlib import Path
from time import perf_counter

import crnfast as cf

from . import cases, peers, table
from .models import Model
from .timing import best_seconds

wall_seconds = partial(best_seconds, clock=perf_counter)


def report(files: dict[Model, Path]) -> None:
    table.heading(
        "From a file to the first event",
        "Milliseconds to load the `.net` file and fire one event, after imports. bngsim compiles nothing.",
    )
    table.columns("model", "crnfast", "bngsim", "speed-up")
    for model, path in files.items():
        if model.name in cases.FIRST_EVENT_MODELS:
            compare_first_event(model, path)

    table.heading(
        "A short call",
        f"Microseconds for a whole call of {cases.SHORT_CALL_EVENTS} events on a loaded model. The peers run "
        "to the time of crnfast's last event. run_network is a program, so its call includes loading.",
    )
    table.columns("model", "crnfast", *peers.NAMES, "speed-up")
    for model, path in files.items():
        if model.name in cases.SHORT_CALL_MODELS:
            compare_short_call(model, path)


def compare_first_event(model: Model, path: Path) -> None:
    t_first = cases.first_event(path).t_final
    ours = wall_seconds(partial(cases.first_event, path), repeats=3, budget=5)
    theirs = wall_seconds(lambda: peers.Bngsim(path).call(t_first), repeats=3, budget=5)
    table.row(model.name, table.figure(1e3 * ours), table.figure(1e3 * theirs), table.ratio(theirs / ours))


def compare_short_call(model: Model, path: Path) -> None:
    call = partial(cases.short_call, cf.load(path))
    t_end = call().t_final
    ours = wall_seconds(call, repeats=1000)
    theirs: dict[str, float] = {}
    for peer in peers.load_peers(path):
        seconds = wall_seconds(partial(peer.call, t_end), repeats=1000, budget=0.2)
        theirs[peer.name] = min(seconds, theirs.get(peer.name, seconds))
    microseconds = (table.figure(1e6 * s) for s in (ours, *(theirs[name] for name in peers.NAMES)))
    table.row(model.name, *microseconds, table.ratio(min(theirs.values()) / ours))
