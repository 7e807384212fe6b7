"""Stochastic runs with Hill and Michaelis-Menten laws: crnfast against its peers."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import bngsim
import numpy as np
import rebop
import roadrunner

import crnfast as cf
from crnfast.expr import parse
from crnfast.model.definition import Law

from . import cases, ensemble_cases, table
from .law_models import MODELS, LawModel
from .models import Model
from .timing import best_seconds

NAMES = ("rebop", "bngsim", "roadrunner")
N_POINTS = ensemble_cases.N_POINTS
# The runs, the events in each, and how many of those runs a peer makes.
SHAPES = {"single": (1, 300_000, 1), "long": (64, 50_000, 2), "short": (20_000, 300, 100)}
MOST_DEVIATIONS = 5  # Of a peer's mean square count in one run, from those of crnfast's runs.

# Given the runs and the end, makes them and returns how to get the samples of the last.
Runner = Callable[[int, float], Callable[[], np.ndarray]]


def report(files: dict[Model, Path]) -> None:
    table.heading(
        "Rate laws in stochastic runs",
        f"CPU nanoseconds for an event on one thread, with {N_POINTS} samples of every species in each run. "
        "A single run of crnfast also records every event. Long ensembles have "
        f"{SHAPES['long'][1]:,} events a run and short ones {SHAPES['short'][1]}. Each peer is shown in its "
        "fastest configuration, over the same span, and its mean square count is checked.",
    )
    table.columns("model", "reactions", "runs", "crnfast", *NAMES, "speed-up")
    for name, model in MODELS.items():
        compare(name, model)

    table.heading(
        "A few laws in a large network",
        "CPU nanoseconds for an event in a single run. The first three rules of each network get a factor "
        "that falls from 1 to 0.9 as its longest observable rises.",
    )
    table.columns("model", "reactions with a law", "species in the law", "mass action", "with laws")
    for model, path in files.items():
        if model.name in ("egfr_net", "BCR", "fceri_gamma2"):
            add_laws(model, cf.load(path))


def compare(name: str, model: LawModel) -> None:
    network, peers = model.network(), list(load_peers(model))
    for shape, (runs, n_events, peer_runs) in SHAPES.items():
        t_end = ensemble_cases.time_of_event(network, n_events)
        if runs == 1:
            call = partial(cases.record, network, t_end=t_end, n_points=N_POINTS)
        else:
            call = partial(ensemble_cases.ensemble, network, runs, t_end)
        result = call()
        events_in_run = np.mean(result.n_events)
        ours = best_seconds(call, repeats=4) / runs
        theirs = dict.fromkeys(NAMES, np.inf)
        for peer, run in peers:
            if shape == "long":
                # The sum of squares, since the sum of counts may be conserved.
                means = (result.values**2).mean(axis=(1, 2))
                if abs((run(1, t_end)() ** 2.0).mean() - means.mean()) > MOST_DEVIATIONS * means.std():
                    raise AssertionError(f"{peer} and crnfast disagree on {name}")
            seconds = best_seconds(partial(run, peer_runs, t_end), repeats=3, budget=0.1) / peer_runs
            theirs[peer] = min(theirs[peer], seconds)
        table.row(
            name,
            str(len(model.reactions)),
            shape,
            *(table.figure(1e9 * seconds / events_in_run) for seconds in (ours, *theirs.values())),
            table.ratio(min(theirs.values()) / ours),
        )


def load_peers(model: LawModel) -> Iterator[tuple[str, Runner]]:
    system = rebop.Gillespie()
    for left, right, kinetics in model.reactions:
        system.add_reaction(kinetics, left.split(), right.split())
    system.gillespie.set_init(model.initial)

    def with_rebop(sparse: bool, runs: int, t_end: float) -> Callable[[], np.ndarray]:
        results = [system.gillespie.run(t_end, N_POINTS - 1, {}, seed=i, sparse=sparse) for i in range(runs)]
        return lambda: np.array(list(results[-1][1].values()))

    def with_bngsim(simulator: bngsim.Simulator, runs: int, t_end: float) -> Callable[[], np.ndarray]:
        results = simulator.run_replicates(runs, (0, t_end), N_POINTS, seed=cases.SEED)
        return lambda: np.asarray(results[-1].species)

    def with_roadrunner(runs: int, t_end: float) -> Callable[[], np.ndarray]:
        for _ in range(runs):
            runner.reset()
            result = runner.simulate(0, t_end, N_POINTS)
        return lambda: np.asarray(result)[:, 1:]

    for choice in (False, True):
        yield "rebop", partial(with_rebop, choice)
        loaded = bngsim.Model.from_sbml_string(model.sbml())
        yield (
            "bngsim",
            partial(with_bngsim, bngsim.Simulator(loaded, "ssa", codegen=None if choice else False)),
        )
    runner = roadrunner.RoadRunner(model.sbml())
    runner.setIntegrator("gillespie")
    runner.integrator.variable_step_size = False
    runner.integrator.seed = cases.SEED
    yield "roadrunner", with_roadrunner


def add_laws(model: Model, network: cf.Network) -> None:
    definition = network.definition
    sizes = {name: len(network.output_tape([name]).species_read) for name in network.observables}
    longest = max(sizes, key=sizes.__getitem__)
    rules = network.reaction_rules or network.reaction_names
    chosen = np.isin(rules, list(dict.fromkeys(rules))[:3])
    law = Law(parse(f"0.9 + 0.1 / (1 + ({longest} / 1000)^2)"), whole=False)
    with_laws = cf.Network.from_definition(
        definition._replace(laws=(law,), law_index=chosen.astype(np.int32) - 1)
    )
    calls = [partial(cases.record, each, t_end=model.t_end) for each in (network, with_laws)]
    times = [table.figure(1e9 * best_seconds(call, repeats=3) / call().n_events) for call in calls]
    table.row(model.name, f"{chosen.sum():,}", f"{sizes[longest]:,}", *times)
