"""Surrogates against crnfast's own exact solver."""

import runpy
from functools import partial
from pathlib import Path

import numpy as np

import crnfast as cf

from . import table
from .models import Model
from .timing import best_seconds, seconds_of

EXAMPLE = Path(__file__).parent.parent / "examples/neural_surrogate.py"
EGFR_RANGES = {"egf_tot": (1e4, 2e6), "egfr_tot": (9e4, 3.6e5), "kp3": (0.25, 1), "km3": (2, 9)}
N_SOLVES, N_PREDICTIONS, N_TEST_SETS, TEST_SET_SIZE = 300, 4000, 10, 80


def report(files: dict[Model, Path]) -> None:
    table.heading(
        "Surrogates",
        "CPU microseconds for the state of one condition, in batches on one thread. Training takes "
        f"{N_SOLVES} solves. The error is the relative Frobenius error of the fluxes, as the median over "
        f"{N_TEST_SETS} sets of {TEST_SET_SIZE} uniform conditions. Training, the speed-up and the "
        "conditions after which training has paid use the solver without its check of stability. Fluxes "
        "cost the same for both.",
    )
    table.columns(
        "model", "inputs", "exact", "exact, unchecked", "surrogate", "polished", "speed-up",
        "training, s", "pays after", "error",
    )  # fmt: skip
    example = runpy.run_path(str(EXAMPLE))
    compare("chain", example["regulated_chain"](), example["RANGES"])
    for model, path in files.items():
        if model.name == "egfr_net":
            compare(model.name, cf.load(path), EGFR_RANGES)


def compare(name: str, model: cf.Network, ranges: dict[str, tuple[float, float]]) -> None:
    rng = np.random.default_rng(1)
    many = {key: rng.uniform(*ends, N_PREDICTIONS) for key, ends in ranges.items()}
    n_exact = N_PREDICTIONS if len(model.species) < 100 else 32
    some = {key: values[:n_exact] for key, values in many.items()}
    tests = {key: values[: N_TEST_SETS * TEST_SET_SIZE] for key, values in many.items()}

    def solve(given: dict[str, np.ndarray], *, require_stable: bool = False) -> cf.SteadyState:
        parameters = {key: values for key, values in given.items() if key in model.parameters}
        totals = {key: values for key, values in given.items() if key not in parameters}
        return cf.steady_state(
            model, parameters=parameters, totals=totals, require_stable=require_stable, threads=1
        )

    fit = partial(cf.Surrogate.fit, model, ranges, seed=1, require_stable=False, threads=1)
    fit(n_solves=10)  # Imports and the model's tables are no part of training.
    fitted = []
    training = seconds_of(lambda: fitted.append(fit(n_solves=N_SOLVES)))
    predict = fitted[0].predict
    exact, unchecked, polished = (
        best_seconds(call) / n_exact
        for call in (
            partial(solve, some, require_stable=True),
            partial(solve, some),
            partial(predict, some, polish=True),
        )
    )
    ours = best_seconds(partial(predict, many)) / N_PREDICTIONS

    truth, found = (answer.flux.reshape(N_TEST_SETS, -1) for answer in (solve(tests), predict(tests)))
    error = np.median(np.sqrt(np.nansum((found - truth) ** 2, 1) / np.nansum(truth**2, 1)))
    table.row(
        name,
        str(len(ranges)),
        *(table.figure(1e6 * seconds) for seconds in (exact, unchecked, ours, polished)),
        table.ratio(unchecked / ours),
        table.figure(training),
        table.figure(training / (unchecked - ours)) if unchecked > ours else "never",
        f"{error:.3%}",
    )
