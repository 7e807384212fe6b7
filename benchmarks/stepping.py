"""One run, advanced from Python in short steps."""

from functools import partial
from pathlib import Path

import crnfast as cf

from . import ensemble_cases as cases
from . import looping_peers, table
from .models import Model
from .timing import best_seconds


def report(files: dict[Model, Path]) -> None:
    table.heading(
        "A short step",
        f"CPU microseconds for a step, over {cases.N_STEPS:,} equal steps of one run, with the Python loop. "
        "crnfast uses `Simulator.advance`, bngsim `run_until` and roadrunner `oneStep`. rebop cannot step, "
        "so its compiled object starts each run from the last state.",
    )
    table.columns("model", "events in a step", "crnfast", *looping_peers.NAMES, "speed-up")
    for model, path in files.items():
        if model.name in cases.STEPPED_MODELS:
            compare(model, path)


def compare(model: Model, path: Path) -> None:
    network, peers = cf.load(path), list(looping_peers.load_peers(path))
    for events_in_step in cases.STEP_EVENTS:
        ends = cases.step_ends(network, events_in_step)
        call = partial(cases.step_through, network, ends)
        ours = best_seconds(call)
        theirs = looping_peers.fastest(
            [(peer, best_seconds(partial(peer.step_through, ends), budget=0.2)) for peer in peers]
        )
        table.row(
            model.name,
            f"{call().n_events / len(ends):.1f}",
            *(table.figure(1e6 * seconds / len(ends)) for seconds in (ours, *theirs)),
            table.ratio(min(theirs) / ours),
        )
