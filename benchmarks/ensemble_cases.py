"""The ensembles and steps that both the comparison and the pytest-benchmark cases time."""

from typing import Any, NamedTuple

import numpy as np

import crnfast as cf

from .cases import SEED

SMALL_MODELS = (
    "multistate", "vilar", "brusselator", "toggle", "switches_10", "diffusion_10", "exchange_10", "enzyme_10",
)  # fmt: skip
LARGE_MODELS = ("multisite2", "egfr_net", "switches_1000")
THREADED_MODELS = ("vilar", "toggle", "multisite2")
STEPPED_MODELS = ("multistate", "vilar", "toggle")

N_POINTS = 100
LARGE_RUNS = 4
STEP_EVENTS = (1, 10)
N_STEPS = 2000


class Shape(NamedTuple):
    name: str
    runs: int
    events_in_run: int


LONG = Shape("long", 128, 200_000)
SHORT = Shape("short", 100_000, 300)


def time_of_event(network: cf.Network, n_events: int) -> float:
    """When a typical run has fired this many."""
    return float(np.median(cf.ensemble(network, 15, max_events=n_events, seed=SEED, threads=1).t_final))


def ensemble(network: cf.Network, runs: int, t_end: float, threads: int = 1, **options: Any) -> cf.Ensemble:
    return cf.ensemble(network, runs, t_end, n_points=N_POINTS, seed=SEED, threads=threads, **options)


def step_ends(network: cf.Network, events_in_step: int) -> list[float]:
    return np.linspace(0, time_of_event(network, events_in_step * N_STEPS), N_STEPS + 1)[1:].tolist()


def step_through(network: cf.Network, ends: list[float]) -> cf.Simulator:
    simulator = cf.Simulator(network, seed=SEED)
    for end in ends:
        simulator.advance(end)
    return simulator
