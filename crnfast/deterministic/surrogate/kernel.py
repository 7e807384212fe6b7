"""The default regressor: the mean of a Gaussian process, with the covariance 1 / (1 + distance^2).

Each input has its own length scale. These and the noise maximise the marginal likelihood (Rasmussen and
Williams, "Gaussian Processes for Machine Learning", chapter 5), pooled over the outputs.
"""

from typing import Self

import numpy as np

from crnfast.model.definition import Floats

# The search for length scales is cubic in its points, and a prediction is linear in the centres.
MOST_SEARCH_POINTS = 400
MOST_CENTRES = 2000
ROWS_PER_BLOCK = 1000
# The bounds of the search: on the inverse lengths, and on the noise's share of the variance.
STRETCH_BOUNDS, NOISE_BOUNDS = (1e-3, 30), (1e-12, 10)
# Where the search starts, and the noise of a quick fit that makes no search.
FIRST_STRETCH, FIRST_NOISE, QUICK_NOISE = 0.45, 1e-7, 1e-10
# Directions among the outputs that hold less than this share of their spread are dropped.
NEGLIGIBLE_SPREAD = 1e-6


class KernelRegressor:
    """Predicts `covariance(points * stretch, centres) @ weights @ basis`."""

    stretch: Floats
    centres: Floats
    weights: Floats
    basis: Floats

    def fit(self, points: Floats, targets: Floats) -> Self:
        _, spread, directions = np.linalg.svd(targets, full_matrices=False)
        self.basis = directions[spread > NEGLIGIBLE_SPREAD * spread.max(initial=0)]
        scores = targets @ self.basis.T
        order = np.random.default_rng(0).permutation(len(points))
        some = order[:MOST_SEARCH_POINTS]
        self.stretch, noise = _search(points[some], scores[some])
        stretched = points * self.stretch
        chosen = order[:MOST_CENTRES]
        self.centres = stretched[chosen]
        among = covariance(self.centres, self.centres) + noise * np.eye(len(chosen))
        if len(points) <= MOST_CENTRES:
            self.weights = np.linalg.solve(among, scores[chosen])
            return self
        # All points inform the weights of the centres (subset of regressors), in whitened coordinates.
        whiten = np.linalg.inv(np.linalg.cholesky(among)).T
        normal, right = noise * np.eye(len(chosen)), np.zeros((len(chosen), scores.shape[1]))
        for start in range(0, len(points), ROWS_PER_BLOCK):
            features = covariance(stretched[start : start + ROWS_PER_BLOCK], self.centres) @ whiten
            normal += features.T @ features
            right += features.T @ scores[start : start + ROWS_PER_BLOCK]
        self.weights = whiten @ np.linalg.solve(normal, right)
        return self

    def predict(self, points: Floats) -> Floats:
        return covariance(points * self.stretch, self.centres) @ self.weights @ self.basis


def covariance(a: Floats, b: Floats) -> Floats:
    """For each row of `a` and each of `b`. One product of matrices gives all the 1 + |a - b|^2."""
    left = np.column_stack([a, 1 + (a * a).sum(1), np.ones(len(a))])
    right = np.column_stack([-2 * b, np.ones(len(b)), (b * b).sum(1)])
    denominators: Floats = left @ right.T
    return np.reciprocal(denominators, out=denominators)


def left_out_errors(points: Floats, values: Floats, sizes: Floats) -> Floats:
    """For each column, the mean error over `sizes` of a quick fit at a point that it has not seen."""
    rows = np.random.default_rng(0).permutation(len(points))[:MOST_SEARCH_POINTS]
    stretched = points[rows] * FIRST_STRETCH / np.sqrt(points.shape[1])
    inverse = np.linalg.inv(covariance(stretched, stretched) + QUICK_NOISE * np.eye(len(rows)))
    errors = inverse @ (values[rows] - values.mean(0)) / inverse.diagonal()[:, None]
    return np.asarray(np.abs(errors / sizes[rows]).mean(0))


def _search(points: Floats, scores: Floats) -> tuple[Floats, float]:
    from scipy.linalg import cho_solve
    from scipy.optimize import minimize

    n, n_dimensions = points.shape
    if not scores.any():
        return np.ones(n_dimensions), 1.0

    def cost(logs: Floats) -> tuple[float, Floats]:
        """The negative log likelihood for each point, at the best overall variance, and its gradient."""
        stretched, noise = points * np.exp(logs[:-1]), np.exp(logs[-1])
        among = covariance(stretched, stretched)
        try:
            lower = np.linalg.cholesky(among + noise * np.eye(n))
        except np.linalg.LinAlgError:
            return 1e3, -np.ones(len(logs))
        inverse = cho_solve((lower, True), np.eye(n))
        weights = inverse @ scores
        misfit = (weights * scores).sum()
        by_covariance = inverse / n - weights @ weights.T / misfit
        pull = by_covariance * among**2
        by_stretch = -4 * (pull.sum(1) @ stretched**2 - (stretched * (pull @ stretched)).sum(0))
        value = np.log(misfit) + 2 * np.log(lower.diagonal()).mean()
        return value, np.append(by_stretch, noise * by_covariance.trace())

    start = np.log([*[FIRST_STRETCH / np.sqrt(n_dimensions)] * n_dimensions, FIRST_NOISE])
    bounds = np.log([*[STRETCH_BOUNDS] * n_dimensions, NOISE_BOUNDS])
    best = minimize(
        cost, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"maxfun": 40, "ftol": 1e-4}
    )
    return np.exp(best.x[:-1]), float(np.exp(best.x[-1]))
