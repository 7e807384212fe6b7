"""Inference: the time of the cone method and of `fit_rates`, and recovery against noise beside a lasso."""

from functools import partial
from itertools import product
from pathlib import Path
from statistics import median

import numpy as np
from scipy.optimize import nnls

import crnfast as cf

from . import table
from .models import Model
from .timing import best_seconds

SPECIES = ["A0", "A1", "A2", "A3"]
# The first four are true. The first five are the example of Craciun, Pantea and Rempala.
PRODUCTS = [(0, 1, 1), (1, 0, 0), (1, 1, 0), (0, 0, 2), (0, 1, 0), (0, 0, 1), (2, 0, 0), (0, 2, 0), (1, 0, 1)]
PRODUCTS += [each for each in sorted(product(range(7), repeat=3), key=sum) if each not in PRODUCTS]
VECTORS = np.array([(-1, *each) for each in PRODUCTS])
EQUATIONS = [
    "A0 -> " + (" + ".join(f"{n} {name}" for n, name in zip(each, SPECIES[1:], strict=True) if n) or "0")
    for each in PRODUCTS
]
TRUE = (0, 1, 2, 3)
TIMES = np.linspace(0, 1, 20)
N_EXPERIMENTS, N_SEEDS = 50, 15
TRACE_EVENTS = 1_000_000


def report(files: dict[Model, Path]) -> None:
    report_cones()
    report_rates(files)
    report_recovery()


def report_cones() -> None:
    table.heading(
        "Inferring reactions",
        "CPU milliseconds of `infer_reactions` on 50 points from four true reactions with Gamma(1.5) rate "
        "constants.\nNoise is normal, with a standard deviation of 0.06 on each rate constant. Median and "
        "worst of 5 data sets.",
    )
    table.columns("candidates", "cones", "weights", "noise", "median", "worst", "right", "certified")
    cases = [(9, each, 0) for each in ("volume", "density", "fitted", "gamma")]
    cases += [(m, each, 0) for m in (30, 60) for each in ("volume", "density")]
    for m, weights, noise in [*cases, (9, "volume", 0.06), (30, "volume", 0.06), (30, "density", 0.06)]:
        fits, milliseconds = [], []
        for seed in range(5):
            random = np.random.default_rng(seed)
            rates = random.gamma(1.5, size=(N_EXPERIMENTS, 4)) + random.normal(0, noise, (N_EXPERIMENTS, 4))
            call = partial(
                cf.inference.infer_reactions, VECTORS[:m], rates @ VECTORS[:4], weights, outside="drop"
            )
            fits.append(call())
            milliseconds.append(1e3 * best_seconds(call, budget=0.1))
        counts = sum(fit.selected == TRUE for fit in fits), sum(fit.certified for fit in fits)
        figures = map(table.figure, (median(milliseconds), max(milliseconds)))
        table.row(
            str(m), f"{fits[0].n_cones:,}", weights, "yes" if noise else "", *figures, *map(str, counts)
        )


def report_rates(files: dict[Model, Path]) -> None:
    table.heading(
        "Rate constants from a trace",
        "CPU nanoseconds per event of `simulate` with its trace, and of `fit_rates` on that trace. The last "
        "column\nis the share of the 95% intervals that hold the model's value.",
    )
    table.columns("model", "reactions", "events", "simulate", "fit_rates", "ratio", "constants", "covered")
    for model, path in files.items():
        if model.name.endswith(("_50", "_200", "_1000")):
            continue
        network = cf.load(path)
        simulate = partial(cf.simulate, network, model.t_end, max_events=TRACE_EVENTS, seed=1, trace=True)
        trace = simulate().trace
        fit_rates = partial(cf.inference.fit_rates, network, trace)
        fit = fit_rates()
        truth = network.output_tape(fit.names)(network.values().initial, network.values().parameters)
        theirs, ours = (1e9 * best_seconds(call, budget=0.1) / len(trace) for call in (simulate, fit_rates))
        table.row(
            model.name,
            f"{trace.n_types:,}",
            f"{len(trace):,}",
            *map(table.figure, (theirs, ours, ours / theirs)),
            f"{len(truth):,}",
            f"{np.mean((fit.lower <= truth) & (truth <= fit.upper)):.0%}",
        )


def report_recovery() -> None:
    table.heading(
        "Recovering a network from time series",
        f"Of {N_SEEDS} data sets, those in which exactly the four true reactions are selected. Each has 50 "
        "exact runs from 1,000 A0,\nread at 20 times with normal errors. The lasso is "
        "nonnegative and solved exactly, on the same data: it regresses each run's\ncourses on the "
        "integral of A0 times each "
        "candidate's vector, with columns of unit length. It ranks candidates by their\nmedian rate over the "
        "runs, and is told to keep four, at whichever of 12 penalties recovers the most. The last\ncolumn is "
        "the share of true rate constants within 1.96 standard errors.",
    )
    table.columns("candidates", "error", "crnfast", "wrong but confident", "lasso", "covered")
    names = [f"k{j}" for j in TRUE]
    model = cf.Network(
        map(cf.Reaction, EQUATIONS, names),
        parameters=dict.fromkeys(names, 1),
        initial={"A0": 1000},
        species=SPECIES,
    )
    for m, error in [(5, 0), (9, 0), (9, 10), (9, 30), (9, 60), (9, 100), (20, 10)]:
        right, misled, lasso, covered = 0, 0, 0, []
        for seed in range(N_SEEDS):
            random = np.random.default_rng(seed)
            rates = random.gamma(1.5, size=(N_EXPERIMENTS, 4))
            parameters = dict(zip(names, rates.T, strict=True))
            values = cf.ensemble(
                model, runs=N_EXPERIMENTS, times=TIMES, parameters=parameters, seed=seed
            ).values
            values = values + random.normal(0, error, values.shape)
            fit = cf.inference.infer_network(
                EQUATIONS[:m], values, times=TIMES, species=SPECIES, bootstrap=20
            )
            if is_right := fit.fits["A0"].selected == TRUE:
                covered.append(
                    np.mean((np.abs(fit.rates - rates) < 1.96 * fit.standard_errors)[~np.isnan(fit.rates)])
                )
            right, misled = right + is_right, misled + (fit.confident and not is_right)
            lasso += lasso_recovers(values, VECTORS[:m])
        table.row(
            str(m),
            str(error),
            str(right),
            str(misled),
            str(np.max(lasso)),
            f"{np.mean(covered):.1%}" if covered else "",
        )


def lasso_recovers(values: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """For each penalty, as a share of the least that selects nothing, whether the top four are the true."""
    penalties, lengths = np.geomspace(1e-5, 0.5, 12), np.linalg.norm(vectors, axis=1)
    columns, rates = vectors / lengths[:, None], []
    for courses in values:
        integrals = np.cumsum([0, *(np.diff(TIMES) * (courses[1:, 0] + courses[:-1, 0]) / 2)])
        integrals -= integrals.mean()
        slopes = integrals @ courses / (integrals @ integrals)
        # One more row, as faint as its target is far, adds the penalty times the sum to the squares.
        rows, most = np.vstack([columns.T, np.full(len(columns), 1e-4)]), (columns @ slopes).max()
        rates.append([nnls(rows, np.append(slopes, -1e4 * most * each))[0] / lengths for each in penalties])
    medians = np.median(rates, axis=0)
    return medians[:, :4].min(axis=1) > medians[:, 4:].max(axis=1)
