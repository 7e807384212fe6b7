"""SBML: the BioModels, networks against their .net files, and the suite's stochastic cases."""

import json
import logging
import os
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import geometric_mean

import bngsim
import numpy as np
import roadrunner

import crnfast as cf

from . import table
from .timing import best_seconds, seconds_of

RTOL, ATOL, N_POINTS = 1e-8, 1e-12, 101
RUNS, PEER_EVENTS = 10_000, 300_000
NETWORKS = {"multistate": 1000, "multisite2": 50, "egfr_net": 5}

Run = Callable[[], dict[str, float]]  # Gives the final concentrations.


def report(files: object) -> None:
    folder = Path(os.environ.get("CRNFAST_DATA", ""))
    if not (folder / "biomodels").is_dir():
        print("\nThe SBML section needs the folder of reference data in CRNFAST_DATA.")
        return
    roadrunner.Logger.setLevel(roadrunner.Logger.LOG_FATAL)
    logging.getLogger("bngsim").setLevel(logging.ERROR)
    # Without this, every load but the first would find the compiled model in memory.
    roadrunner.Config.setValue(roadrunner.Config.LOADSBMLOPTIONS_RECOMPILE, True)
    with warnings.catch_warnings(action="ignore"):
        biomodels(folder / "biomodels")
        networks(folder / "benchmarks")
        stochastic_cases(folder / "dsmts")


def load_crnfast(path: Path, t_end: float) -> Run:
    model = cf.load(path)

    def run() -> dict[str, float]:
        result = cf.integrate(model, t_end, n_points=N_POINTS, rtol=RTOL, atol=ATOL, amounts=False)
        return dict(zip(result.names, result.values[-1].tolist(), strict=True))

    return run


def load_roadrunner(path: Path, t_end: float) -> Run:
    runner = roadrunner.RoadRunner(str(path))
    runner.integrator.relative_tolerance, runner.integrator.absolute_tolerance = RTOL, ATOL
    runner.integrator.maximum_num_steps = 10**6

    def run() -> dict[str, float]:
        runner.resetAll()
        result = runner.simulate(0, t_end, N_POINTS)
        return {name[1:-1]: x for name, x in zip(result.colnames, result[-1], strict=True) if name[0] == "["}

    return run


def load_bngsim(path: Path, t_end: float) -> Run:
    simulator = bngsim.Simulator(bngsim.Model.from_sbml(str(path)), method="ode")

    def run() -> dict[str, float]:
        simulator.run((0, t_end), N_POINTS, rtol=RTOL, atol=ATOL, start="initial")
        return {}  # It reports some species in other units.

    return run


def biomodels(folder: Path, step: int = 1) -> None:
    table.heading(
        "BioModels",
        f"Milliseconds to load an SBML file and integrate it after imports (cold), and to integrate it again "
        f"(warm), with rtol = {RTOL:g}, atol = {ATOL:g} and {N_POINTS} samples. Cold is a first call. "
        "The speed-ups are over the faster peer. The end states of crnfast and roadrunner are checked.",
    )
    tools = {"crnfast": load_crnfast, "roadrunner": load_roadrunner, "bngsim": load_bngsim}
    table.columns("model", *(f"{kind} {name}" for kind in ("cold", "warm") for name in (*tools, "speed-up")))
    cases = list(json.loads((folder / "expected.json").read_text()).items())[::step]
    for load in tools.values():
        load(folder / cases[-1][0], 1e-3)()
    ratios = []
    for name, case in cases:
        seconds = np.transpose([cold_and_warm(load, folder / name, case) for load in tools.values()])
        ratios.append(seconds[:, 1:].min(1) / seconds[:, 0])
        cells = [
            [*map(table.figure, 1e3 * row), table.ratio(x)]
            for row, x in zip(seconds, ratios[-1], strict=True)
        ]
        table.row(name.removesuffix(".xml"), *cells[0], *cells[1])
    cold, warm = (table.ratio(geometric_mean(column)) for column in np.transpose(ratios))
    table.row("geometric mean", "", "", "", cold, "", "", "", warm)


def cold_and_warm(load: Callable[[Path, float], Run], path: Path, case: dict) -> tuple[float, float]:
    runs: list[Run] = []
    found: dict[str, float] = {}
    cold = seconds_of(lambda: runs.append(load(path, case["t_end"])) or found.update(runs[0]()))
    for name in found.keys() & case["end_state"].keys():
        expected = case["end_state"][name]
        assert abs(found[name] - expected) <= case["abs_tol"][name] + 1e-4 * abs(expected), (path, load, name)
    return cold, best_seconds(runs[0], repeats=5, budget=0.03)


def networks(folder: Path) -> None:
    table.heading(
        "Networks read from SBML",
        "Milliseconds for a run of the same network from BioNetGen's .net file and from its SBML export. The "
        "export writes a dimerisation as k A^2, which is a law and not mass action.",
    )
    table.columns("network", "engine", ".net", "SBML", "SBML / .net")
    for name, t_end in NETWORKS.items():
        models = [cf.load(folder / f"{name}{suffix}") for suffix in (".net", ".xml")]
        for engine in (partial(cf.simulate, seed=1), cf.integrate):
            calls = [partial(engine, model, t_end) for model in models]
            net, sbml = np.min([[seconds_of(call) for call in calls] for _ in range(7)], axis=0)
            label = "ODE" if engine is cf.integrate else "SSA"
            table.row(
                name, label, table.figure(1e3 * net), table.figure(1e3 * sbml), table.figure(sbml / net)
            )


def stochastic_cases(folder: Path) -> None:
    table.heading(
        "The stochastic cases of the SBML Test Suite",
        f"Seconds on one core for cases 1 to 39, with {RUNS:,} runs of 51 samples each. The peers' times are "
        f"scaled up from about {PEER_EVENTS:,} events or 200 runs a case, and leave out loading.",
    )
    seconds = []
    for path in sorted(folder.glob("*/*.xml"))[:39]:
        results: list[cf.Ensemble] = []
        own = seconds_of(
            lambda p=path, r=results: r.append(
                cf.ensemble(cf.load(p), RUNS, 50, n_points=51, seed=1, threads=1)
            )
        )
        n_runs = int(np.clip(PEER_EVENTS * RUNS / results[0].total_events, 2, 200))
        seconds.append(
            [own, *(RUNS / n_runs * peer(path, n_runs) for peer in (roadrunner_runs, bngsim_runs))]
        )
    totals, best = np.sum(seconds, axis=0), np.min(np.array(seconds)[:, 1:], axis=1).sum()
    table.columns("crnfast", "roadrunner", "bngsim", "the faster for each case", "speed-up")
    table.row(*map(table.figure, [*totals, best]), table.ratio(best / totals[0]))


def roadrunner_runs(path: Path, n_runs: int) -> float:
    runner = roadrunner.RoadRunner(str(path))
    runner.setIntegrator("gillespie")
    runner.integrator.variable_step_size = False
    return seconds_of(lambda: [(runner.reset(), runner.simulate(0, 50, 51)) for _ in range(n_runs)])


def bngsim_runs(path: Path, n_runs: int) -> float:
    simulator = bngsim.Simulator(bngsim.Model.from_sbml(str(path)), method="ssa")
    run = partial(simulator.run, (0, 50), 51, start="initial")
    run(seed=0)
    return seconds_of(lambda: [run(seed=seed) for seed in range(n_runs)])
