"""Finds each peer's time per event on a model, without waiting for the hopeless ones."""

import math
from pathlib import Path
from typing import NamedTuple

from .peers import Bngsim, Peer, Run, load_peers
from .timing import best_of

TRIAL_EVENTS = 5000
TRIAL_SECONDS = 0.15
# A peer runs the whole span unless its trial is this many times slower than both runs of the best peer.
HOPELESS = 1.5


class Figure(NamedTuple):
    peer: Peer
    run: Run

    @property
    def nanoseconds(self) -> float:
        return 1e9 * self.run.seconds / max(self.run.n_events, 1)


def first_trial_end(path: Path, t_end: float) -> float:
    """A time by which TRIAL_EVENTS have fired. It spares the peers that load slowly many short trials."""
    scout = Bngsim(path)
    end = t_end / 1024
    while end < t_end and scout.run(end).n_events < TRIAL_EVENTS:
        end *= 2
    return end


def trial(peer: Peer, first_end: float, t_end: float) -> Figure:
    """Runs ever longer beginnings of the span, until one is long enough to time."""
    run = peer.run(first_end)
    while run.t_end < t_end and run.seconds < TRIAL_SECONDS:
        growth = 1.5 * TRIAL_SECONDS / max(run.seconds, TRIAL_SECONDS / 20)
        run = peer.run(min(t_end, run.t_end * growth))
    return Figure(peer, run)


def whole_span(peer: Peer, t_end: float) -> Figure:
    runs = []

    def measure() -> float:
        runs.append(peer.run(t_end))
        return runs[-1].seconds

    best_of(measure, repeats=5, budget=0.8)
    return Figure(peer, min(runs))


def race(path: Path, t_end: float) -> dict[str, Figure]:
    """The figure of each peer's fastest configuration, the fastest peer first."""
    first_end = first_trial_end(path, t_end)
    trials = [trial(peer, first_end, t_end) for peer in load_peers(path)]
    figures = []
    limit = math.inf
    for figure in sorted(trials, key=lambda f: f.nanoseconds):
        if figure.nanoseconds < limit:
            whole = whole_span(figure.peer, t_end)
            limit = min(limit, HOPELESS * max(figure.nanoseconds, whole.nanoseconds))
            figures.append(whole)
        else:
            figures.append(figure)
    by_peer: dict[str, Figure] = {}
    for figure in sorted(figures, key=lambda f: f.nanoseconds):
        by_peer.setdefault(figure.peer.name, figure)
    return by_peer
