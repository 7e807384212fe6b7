"""The peers as a program would drive them for many runs or many steps, each by its cheapest route.

run_network is left out: it starts a process and loads the model for every call.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

import roadrunner

from . import peers
from .peers import SEED, Description

NAMES = ("rebop", "bngsim", "roadrunner")


class LoopingPeer(ABC):
    name: str

    @abstractmethod
    def ensemble(self, runs: int, t_end: float, n_points: int) -> Any:
        """Keeps every species at each of the times, for every run."""

    @abstractmethod
    def step_through(self, ends: list[float]) -> None:
        """One run from the initial state, which comes back to Python at each of the times."""


class Rebop(LoopingPeer):
    """Calls the compiled object, since the documented `run` spends most of a short run on an xarray."""

    name = "rebop"

    def __init__(self, network: Description, *, sparse: bool) -> None:
        self.system = peers.Rebop.build(network).gillespie
        self.initial, self.sparse = network.initial, sparse

    def ensemble(self, runs: int, t_end: float, n_points: int) -> Any:
        self.system.set_init(self.initial)
        return [
            self.system.run(t_end, n_points - 1, {}, seed=seed, sparse=self.sparse) for seed in range(runs)
        ]

    def step_through(self, ends: list[float]) -> None:
        # It keeps no state, so each step is a run from where the last one ended.
        state = self.initial
        for seed, (start, end) in enumerate(pairwise([0, *ends])):
            self.system.set_init(state)
            _, samples = self.system.run(end - start, 1, {}, seed=seed, sparse=self.sparse)
            state = {name: counts[-1] for name, counts in samples.items()}


class Bngsim(LoopingPeer):
    name = "bngsim"

    def __init__(self, path: Path, *, compiled: bool) -> None:
        self.simulator = peers.Bngsim(path, compiled=compiled).simulator
        self.start = self.simulator.snapshot()

    def ensemble(self, runs: int, t_end: float, n_points: int) -> Any:
        self.simulator.restore(self.start)
        return self.simulator.run_replicates(runs, (0, t_end), n_points, seed=SEED)

    def step_through(self, ends: list[float]) -> None:
        self.simulator.restore(self.start)
        for seed, end in enumerate(ends):
            self.simulator.run_until(end, n_points=2, seed=seed)


class Roadrunner(LoopingPeer):
    name = "roadrunner"

    def __init__(self, network: Description) -> None:
        self.runner = roadrunner.RoadRunner(network.sbml())
        self.runner.setIntegrator("gillespie")
        self.runner.integrator.variable_step_size = False
        self.runner.integrator.seed = SEED
        self.runner.simulate(0, peers.INSTANT, 2)  # Without it, the integrator refuses to step.

    def ensemble(self, runs: int, t_end: float, n_points: int) -> Any:
        results = []
        for _ in range(runs):
            self.runner.reset()
            results.append(self.runner.simulate(0, t_end, n_points))
        return results

    def step_through(self, ends: list[float]) -> None:
        self.runner.reset()
        for start, end in pairwise([0.0, *ends]):
            self.runner.oneStep(start, end - start, False)


def load_peers(path: Path) -> Iterator[LoopingPeer]:
    network = Description.read(path)
    for choice in (False, True):
        yield Rebop(network, sparse=choice)
        yield Bngsim(path, compiled=choice)
    yield Roadrunner(network)


def fastest(figures: list[tuple[LoopingPeer, float]]) -> list[float]:
    """For each of NAMES, the least figure among its configurations."""
    return [min(figure for peer, figure in figures if peer.name == name) for name in NAMES]
