"""A first guess at the reactions of all sources at once, from all experiments together.

One experiment may be unable to tell two sources apart, and a search that takes one at a time then locks in on
its first mistake. Here each candidate's rate constant has a mean and a spread over the experiments, so that
evidence adds up. Most of the means come out as 0.
"""

import numpy as np
from numpy.typing import NDArray

from crnfast.inference.cones import Indices
from crnfast.inference.flats import TAILS
from crnfast.inference.regression import Estimate
from crnfast.model.definition import Floats

SPREAD = 0.6  # The variance of a rate constant over the square of its mean.
LEAST_GAIN = 5  # Of the log-likelihood, for a candidate to be kept.
MOST_STEPS = 200
# Widens the variances, which rest on rough rates. A false reaction could make its own noise seem real later.
CAUTION = 4


def likely_candidates(estimate: Estimate, effects: Floats) -> NDArray[np.bool_]:
    """Column j of `effects` is what candidate j adds to the values of `estimate`."""
    from scipy.optimize import minimize

    # With many sources, the free fit is so loose that most experiments seem coarse.
    rows = ~estimate.coarse | (estimate.coarse.mean() > 0.5)
    values, noise = estimate.values[rows], CAUTION * estimate.covariances[rows]
    scales = np.sqrt(np.median(values**2 + np.abs(np.diagonal(noise, 0, 1, 2)), axis=0))
    scales[scales == 0] = 1
    values, effects, identity = values / scales, effects / scales[:, None], np.eye(len(scales))
    effects /= np.linalg.norm(effects, axis=0)
    noise = (noise + noise.mT) / 2 / scales / scales[:, None] * (1 + 1e-6 * identity)
    noise += identity * np.where(estimate.known[rows], 1e-8, 1e6)[:, None]

    def fit(ids: Indices, means: Floats) -> tuple[float, Indices, Floats]:
        given = (effects[:, ids], values, noise)
        if len(ids):
            bounds, options = [(0, None)] * len(ids), {"ftol": 1e-6, "maxiter": MOST_STEPS}
            means = minimize(_cost, means, given, "L-BFGS-B", jac=True, bounds=bounds, options=options).x
        return _cost(means, *given)[0], ids[means > 0], means[means > 0]

    cost, ids, means = fit(np.arange(effects.shape[1]), np.full(effects.shape[1], 0.3))
    for candidate in ids[np.argsort(means)]:
        if candidate in ids:
            without = fit(ids[ids != candidate], means[ids != candidate])
            if without[0] < cost + LEAST_GAIN:
                cost, ids, means = without
    return np.isin(np.arange(effects.shape[1]), ids)


def _cost(means: Floats, effects: Floats, values: Floats, noise: Floats) -> tuple[float, Floats]:
    """Minus the log-likelihood under Student's law, up to a constant, and its gradient."""
    covariances = noise + (effects * (SPREAD * means**2)) @ effects.T
    precisions, residuals, power = np.linalg.inv(covariances), values - effects @ means, TAILS + len(effects)
    weighted = (precisions @ residuals[:, :, None])[:, :, 0]
    squares, pulls = np.abs((weighted * residuals).sum(axis=1)), weighted @ effects
    weights = power / (TAILS + squares)
    of_spreads = ((precisions.sum(axis=0) @ effects) * effects).sum(axis=0) - weights @ pulls**2
    cost = np.linalg.slogdet(covariances)[1].sum() + power * np.log1p(squares / TAILS).sum()
    return cost / 2, SPREAD * means * of_spreads - weights @ pulls
