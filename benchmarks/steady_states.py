"""Steady states: crnfast against libroadrunner and COPASI."""

import os
import statistics
from collections.abc import Callable
from functools import partial
from pathlib import Path
from time import perf_counter

import COPASI
import libsbml
import numpy as np
import roadrunner

import crnfast as cf

from . import table
from .law_models import LawModel
from .models import Model
from .timing import best_seconds

BOX = [0.15, 0.5, 0.7], [0.65, 2, 2.2]  # Of the inflow J, the rate ox and the total a + b.
# For each length of the chain: the conditions in crnfast's batches without and with stability, and a peer's.
SIZES = {8: (20_000, 2_000, 200), 32: (4_000, 400, 50), 128: (1_000, 96, 7)}
PUBLISHED = {"multistate": 1024, "multisite2": 128, "egfr_net": 16}
MOST_PEER_SPECIES = 200
AGREEMENT = 1e-5

# Given parameters and a start, gives the seconds of the solve alone and the state, which is None on failure.
Peer = Callable[[dict[str, float], dict[str, float]], tuple[float, dict[str, float] | None]]


def report(files: dict[Model, Path]) -> None:
    table.heading(
        "Steady states",
        "Microseconds for a condition, on one thread, with the model loaded and warm. The chain has "
        "saturating steps, end-product inhibition and one conserved pool, and its conditions are random. A "
        "peer's figure is the median of its solve call alone, and crnfast's includes setting the condition "
        "and reading the state. Without stability, crnfast has `require_stable=False` and meets "
        "libroadrunner (NLEQ2, moiety analysis). With it, crnfast has its defaults and meets COPASI with "
        "its stability analysis. "
        f"The peers are left out above {MOST_PEER_SPECIES} species, where they take too long.",
    )
    table.columns(
        "model", "stability", "crnfast, one", "crnfast, batch", "peer", "speed-up, one", "in a batch"
    )
    roadrunner.Logger.setLevel(roadrunner.Logger.LOG_FATAL)
    for length, sizes in SIZES.items():
        network, sbml = chain(length)
        conditions = np.random.default_rng(1).uniform(*BOX, (sizes[0], 3)).T
        swept = dict(zip(("J", "ox", "T"), conditions, strict=True))
        compare(f"chain of {length}", network, sbml, swept, sizes)
    for name, size in PUBLISHED.items():
        path = Path(os.environ.get("CRNFAST_DATA", ""), "benchmarks", f"{name}.net")
        if path.exists():
            network = cf.load(path)
            compare(name, network, mass_action_sbml(network), varied_rates(network, size), (size, size, 2))


def compare(
    label: str, network: cf.Network, sbml: str, swept: dict[str, np.ndarray], sizes: tuple[int, int, int]
) -> None:
    for stable, size, load in (False, sizes[0], with_roadrunner), (True, sizes[1], with_copasi):
        solve = partial(solved, network, stable)
        batch = {name: values[:size] for name, values in swept.items()}
        singles = [{name: float(values[i]) for name, values in swept.items()} for i in range(sizes[2])]
        states = solve(batch)
        in_batch = best_seconds(partial(solve, batch), repeats=5) / size
        alone = statistics.median(
            min(timed(partial(solve, single)) for _ in range(2 if stable else 5)) for single in singles
        )

        cells = [label, "yes" if stable else "no", table.figure(1e6 * alone), table.figure(1e6 * in_batch)]
        if len(network.species) > MOST_PEER_SPECIES:
            table.row(*cells, "", "", "")
            continue

        peer, seconds, n_right = load(sbml), [], 0
        names = [f"s{i}" for i in range(len(network.species))]
        for single, state in zip(singles, states, strict=False):
            values = network.values(single)
            elapsed, found = peer(
                peer_parameters(network, single), dict(zip(names, values.initial, strict=True))
            )
            seconds.append(elapsed)
            n_right += found is not None and np.allclose(
                [found[name] for name in names], state, AGREEMENT, 1e-9 * state.max()
            )
        theirs = statistics.median(seconds)
        ratios = [table.ratio(theirs / ours) for ours in (alone, in_batch)]
        if n_right < len(singles):
            ratios = [
                f"{ratio} (peer wrong in {len(singles) - n_right} of {len(singles)})" for ratio in ratios
            ]
        table.row(*cells, table.figure(1e6 * theirs), *ratios)


def solved(network: cf.Network, stable: bool, parameters: dict) -> np.ndarray:
    if "T" not in parameters:
        return cf.steady_state(network, parameters=parameters, require_stable=stable, threads=1).state
    return cf.steady_state(
        network,
        parameters={"J": parameters["J"], "ox": parameters["ox"]},
        totals={"s0 + s1": parameters["T"]},
        require_stable=stable,
        threads=1,
    ).state


def timed(call: Callable[[], object]) -> float:
    start = perf_counter()
    call()
    return perf_counter() - start


def chain(length: int) -> tuple[cf.Network, str]:
    """s0 and s1 are the pool, and the rest are the chain."""
    last = f"s{length + 1}"
    reactions = [
        ("s0", "s1", "2 * ox * s0 / (0.4 + s0)"),
        ("", "s2", "J"),
        ("s2 s1", "s3 s0", f"2 * s2 / (0.4 + s2) * s1 / (0.3 + s1) / (1 + ({last} / 0.6)^2)"),
        *[(f"s{i}", f"s{i + 1}", f"2.5 * s{i} / (0.4 + s{i})") for i in range(3, length + 1)],
        (last, "", f"2 * {last} / (0.4 + {last})"),
    ]
    parameters, initial = {"J": 0.3, "ox": 1.0}, {f"s{i}": 0.5 for i in range(length + 2)}
    network = cf.Network(
        [
            cf.Reaction(f"{left.replace(' ', ' + ') or 0} -> {right.replace(' ', ' + ') or 0}", law=law)
            for left, right, law in reactions
        ],
        parameters=parameters | {"T": 1.5},
        initial=initial | {"s0": "T / 2", "s1": "T / 2"},
    )
    return network, sbml_of(LawModel(initial, reactions), parameters)


def mass_action_sbml(network: cf.Network) -> str:
    """Each distinct rate constant is a parameter, so that setting a condition needs no new model."""
    terms, index = network.definition.terms, network.definition.rate_index
    reactions = []
    for r, (begin, end) in enumerate(zip(terms.start, terms.start[1:], strict=False)):
        pairs = list(zip(terms.species[begin:end], terms.amount[begin:end], strict=True))
        left, right = ([f"s{i}" for i, n in pairs for _ in range(max(sign * n, 0))] for sign in (-1, 1))
        reactions.append((" ".join(left), " ".join(right), "*".join([f"k{index[r]}", *left])))
    initial = {f"s{i}": amount for i, amount in enumerate(network.initial.values())}
    return sbml_of(LawModel(initial, reactions), peer_parameters(network, {}))


def sbml_of(model: LawModel, parameters: dict[str, float]) -> str:
    document = libsbml.readSBMLFromString(model.sbml())
    for name, value in parameters.items():
        parameter = document.getModel().createParameter()
        parameter.setId(name)
        parameter.setValue(value)
    for reaction in document.getModel().getListOfReactions():
        law = libsbml.formulaToL3String(reaction.getKineticLaw().getMath())
        if "^2" in law:
            reaction.createModifier().setSpecies(model.reactions[-1][0])
    return libsbml.writeSBMLToString(document)


def peer_parameters(network: cf.Network, parameters: dict[str, float]) -> dict[str, float]:
    if network.definition.laws:
        return {name: parameters[name] for name in ("J", "ox")}
    rates = network.values(parameters).rates.tolist()
    return {f"k{k}": rate for k, rate in zip(network.definition.rate_index, rates, strict=True)}


def varied_rates(network: cf.Network, size: int) -> dict[str, np.ndarray]:
    """Every parameter whose name starts with k, times a factor from 1/2 to 2."""
    rng = np.random.default_rng(1)
    return {
        name: k * 2 ** rng.uniform(-1, 1, size) for name, k in network.parameters.items() if name[0] == "k"
    }


def with_roadrunner(sbml: str) -> Peer:
    runner = roadrunner.RoadRunner(sbml)
    runner.conservedMoietyAnalysis = True

    def solve(parameters: dict[str, float], start: dict[str, float]) -> tuple[float, dict[str, float] | None]:
        for name, value in parameters.items():
            runner[name] = value
        # The dependent species come last, and setting them sets the totals.
        for name in runner.model.getFloatingSpeciesIds():
            runner[name] = start[name]
        began = perf_counter()
        try:
            runner.steadyState()
        except RuntimeError:
            return perf_counter() - began, None
        return perf_counter() - began, {name: runner[name] for name in start}

    return solve


def with_copasi(sbml: str) -> Peer:
    data = COPASI.CRootContainer.addDatamodel()
    data.importSBMLFromString(sbml)
    model, task = data.getModel(), data.getTask("Steady-State")
    task.getProblem().setJacobianRequested(True)
    task.getProblem().setStabilityAnalysisRequested(True)
    species = {each.getSBMLId(): each for each in model.getMetabolites()}
    constants = {each.getSBMLId(): each for each in model.getModelValues()}

    def solve(parameters: dict[str, float], start: dict[str, float]) -> tuple[float, dict[str, float] | None]:
        for name, value in parameters.items():
            constants[name].setInitialValue(value)
        for name, amount in start.items():
            species[name].setInitialConcentration(amount)
        model.updateInitialValues(COPASI.CCore.Framework_Concentration)
        task.initializeRaw(COPASI.CCopasiTask.NO_OUTPUT)
        began = perf_counter()
        task.processRaw(True)
        elapsed = perf_counter() - began
        task.restore()
        state = task.getState()
        return elapsed, {name: species[name].getConcentration() for name in start} if state else None

    return solve
