"""Many runs: crnfast against its peers on one core, and on two threads against one."""

from functools import partial
from pathlib import Path
from time import perf_counter

import crnfast as cf

from . import ensemble_cases as cases
from . import looping_peers, pinning, table
from .cases import SEED
from .ensemble_cases import LONG, SHORT, Shape
from .looping_peers import LoopingPeer
from .models import Model
from .race import race
from .timing import best_seconds, seconds_of

PEER_SECONDS = 0.06
THREADED_SHAPES = {"small": (LONG, SHORT), "large": (Shape("long", 32, 200_000),)}
# Enough for repeats: a virtual machine can take a second to supply a gigabyte of memory for the first time.
SECONDS = 6


def report(files: dict[Model, Path]) -> None:
    table.heading(
        "Ensembles of small networks",
        f"CPU microseconds for a run with {cases.N_POINTS} samples of every species, on one thread. Long is "
        f"{LONG.runs} runs and short is {SHORT.runs:,}. A peer makes as many of them as fill "
        f"{PEER_SECONDS} s, in its fastest configuration: bngsim by `run_replicates`, and rebop by its "
        "compiled object, without the xarray that its `run` builds. The speed-up is with every run kept.",
    )
    table.columns(
        "model", "runs", "events in a run", "crnfast", "`keep_runs=False`", *looping_peers.NAMES, "speed-up"
    )
    for model, path in files.items():
        if model.name in cases.SMALL_MODELS:
            compare_small(model, path)

    table.heading(
        "Ensembles of large networks",
        f"CPU nanoseconds for an event, in {cases.LARGE_RUNS} runs on one thread and in a single run, with "
        f"{cases.N_POINTS} samples each and no trace. The peer takes no samples, and its set-up is "
        "subtracted.",
    )
    table.columns("model", "ensemble", "single run", "fastest peer", "speed-up", "speed-up of a single run")
    for model, path in files.items():
        if model.name in cases.LARGE_MODELS:
            compare_large(model, path)

    table.heading("Two threads", "Milliseconds on the clock for a whole ensemble, with every run kept.")
    if len(pinning.CORES) < 2:
        print("\nSkipped: the process may use only one core.")
        return
    table.columns("model", "runs", "one thread", "two threads", "gain")
    with pinning.unpinned():
        for model, path in files.items():
            if model.name in cases.THREADED_MODELS:
                compare_threads(model, path)


def compare_small(model: Model, path: Path) -> None:
    network, peers = cf.load(path), list(looping_peers.load_peers(path))
    for shape in (LONG, SHORT):
        t_end = cases.time_of_event(network, shape.events_in_run)
        call = partial(cases.ensemble, network, shape.runs, t_end)
        n_events = call(keep_runs=False).total_events
        ours = [
            best_seconds(partial(call, keep_runs=keep), repeats=4, budget=SECONDS) / shape.runs
            for keep in (True, False)
        ]
        theirs = looping_peers.fastest([(peer, seconds_for_run(peer, shape, t_end)) for peer in peers])
        table.row(
            model.name,
            shape.name,
            f"{n_events / shape.runs:,.0f}",
            *(table.figure(1e6 * seconds) for seconds in (*ours, *theirs)),
            table.ratio(min(theirs) / ours[0]),
        )


def seconds_for_run(peer: LoopingPeer, shape: Shape, t_end: float) -> float:
    def call(runs: int) -> object:
        return peer.ensemble(runs, t_end, cases.N_POINTS)

    runs = 1
    while runs < shape.runs and seconds_of(partial(call, runs)) < PEER_SECONDS:
        runs *= 2
    return best_seconds(partial(call, runs), repeats=3, budget=3 * PEER_SECONDS) / runs


def compare_large(model: Model, path: Path) -> None:
    network = cf.load(path)
    many = partial(cases.ensemble, network, cases.LARGE_RUNS, model.t_end)
    one = partial(cf.simulate, network, model.t_end, n_points=cases.N_POINTS, seed=SEED)
    ours = [1e9 * best_seconds(many) / many().total_events, 1e9 * best_seconds(one) / one().n_events]
    whole_spans = (figure for figure in race(path, model.t_end).values() if figure.run.t_end == model.t_end)
    best = min(whole_spans, key=lambda figure: figure.nanoseconds)
    table.row(
        model.name,
        *map(table.figure, ours),
        f"{table.figure(best.nanoseconds)} {best.peer.name}",
        *(table.ratio(best.nanoseconds / nanoseconds) for nanoseconds in ours),
    )


def compare_threads(model: Model, path: Path) -> None:
    network = cf.load(path)
    for shape in THREADED_SHAPES["small" if model.name in cases.SMALL_MODELS else "large"]:
        call = partial(cases.ensemble, network, shape.runs, cases.time_of_event(network, shape.events_in_run))
        one, two = (
            best_seconds(partial(call, threads), repeats=4, budget=SECONDS, clock=perf_counter)
            for threads in (1, 2)
        )
        table.row(
            model.name, shape.name, table.figure(1e3 * one), table.figure(1e3 * two), table.ratio(one / two)
        )
