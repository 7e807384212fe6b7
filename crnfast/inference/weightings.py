"""The ways to weigh a cone: each gives the density of every point under every cone that holds it."""

import math
from functools import cache, cached_property

import numpy as np

from crnfast.inference._mixture import Mixture
from crnfast.inference.cones import TOLERANCE, Cones, Indices, Table, log_gamma_constant
from crnfast.inference.geometry import FINE, ROUGH, Occupied
from crnfast.inference.points import Points
from crnfast.model.definition import Floats

SHAPES = np.geomspace(0.4, 1000, 160)
# Rate constants of a higher shape vary by under a fifth, too little to show where their cone ends.
MOST_TELLING_SHAPE = 25
# Keeps products of densities within the range of a double.
LEAST_DENSITY = 1e-100


class Problem:
    """Points in the coordinates of some cones, and the tables of densities that they give."""

    def __init__(self, cones: Cones, points: Points, alpha: float) -> None:
        self.cones, self.points, self.alpha = cones, points, alpha
        self.ones = np.ones(len(points.rows))
        self._copies, self._shares = points.clouds()

    @cached_property
    def holding(self) -> Table:
        """Its values are the chance that the point is in the cone."""
        return self.cones.table(self._copies, 0, self._shares)

    def outside(self) -> Indices:
        """The points that no cone holds."""
        held = np.bincount(self.holding.points, minlength=len(self.ones))
        return np.flatnonzero((held == 0) | ~self._copies.any(axis=(1, 2)))

    @cached_property
    def on_wall(self) -> Indices:
        """The points that some cone holds only by its wall."""
        if self._shares is not None:
            return np.empty(0, np.int64)
        strictly = self.cones.table(self._copies, tolerance=-TOLERANCE).points
        n = len(self.ones)
        return np.flatnonzero(
            np.bincount(self.holding.points, minlength=n) > np.bincount(strictly, minlength=n)
        )

    def mixture(self, table: Table, counts: Floats) -> Mixture:
        return Mixture(self.cones.members, len(self.cones.ids), *table, counts)

    def table(self, weights: str) -> Table:
        if weights == "volume":
            values = self.holding.values / np.repeat(self.cones.volumes, np.diff(self.holding.start))
            return self.holding._replace(values=values)
        if weights == "gamma":
            masses = self._occupied.masses(self.alpha, ROUGH)
            return self.holding._replace(values=np.maximum(masses, LEAST_DENSITY))
        return self._density if weights == "density" else self.fitted

    def block_log_likelihood(self, weights: str, cone_weights: Floats) -> float:
        """The sum over the points of the log-probability of their blocks."""
        used = np.where(cone_weights > 1e-30, cone_weights, 0)
        orders = FINE if np.count_nonzero(used) <= 8 else ROUGH
        masses = self._occupied.masses(self.alpha if weights == "gamma" else None, orders, used)
        return float(np.log(np.bincount(self.holding.points, masses * used[self.holding.cones()])).sum())

    @cached_property
    def _occupied(self) -> Occupied:
        return Occupied(self.cones, self.points.rows, self.holding, self.on_wall.tolist())

    @cached_property
    def _density(self) -> Table:
        table = self.cones.table(self._copies, self.alpha, self._shares)
        scale = math.exp(log_gamma_constant(self.cones.rank, self.alpha)) / self.cones.sizes
        values = table.values * np.repeat(scale, np.diff(table.start))
        return table._replace(values=np.maximum(values, LEAST_DENSITY))

    @cached_property
    def fitted(self) -> Table:
        """The density, where each cone that holds all the points may fit scales and a shape to them.

        The paper's weightings take all rate constants to be of one size. If they are not, the points fill a
        corner of the true cone, and a smaller cone that is false wins.
        """
        table, n = self._density, len(self.ones)
        rows, shapes = np.empty((len(self.around_all), n)), np.empty(len(self.around_all))
        for i, cone in enumerate(self.around_all):
            rows[i], shapes[i] = self._fit_cone(cone)
        # Schwarz's penalty for the fitted values, shared among the points.
        rows *= n ** (-self.cones.rank / (2 * n))
        values, entries = table.values.copy(), table.start[self.around_all, None] + np.arange(n)
        better = np.log(rows).sum(axis=1) > np.log(values[entries]).sum(axis=1)
        values[entries[better]] = rows[better]
        spread = np.linalg.matrix_rank(self.points.rows, 1e-8) == self.cones.rank
        if len(rows) and (not spread or shapes[np.log(rows).sum(axis=1).argmax()] > MOST_TELLING_SHAPE):
            values[entries] = values[entries].max(axis=0)
        return table._replace(values=values)

    @cached_property
    def around_all(self) -> Indices:
        """The cones that hold all the points."""
        return np.flatnonzero(np.diff(self.holding.start) == len(self.ones))

    def fit_gamma(self, cone: int) -> tuple[Floats, Floats, float]:
        """Each point's shares of rate constants over their fitted scales, these scales, and the shape."""
        inverse, rank = self.cones.inverses(cone), self.cones.rank
        rates = np.maximum(self.points.rows @ inverse.T, 0)
        floor = 1e-3 * rates.mean(axis=0) + TOLERANCE
        if self.points.covariances is not None:
            floor = floor + 0.5 * np.sqrt(((inverse @ self.points.covariances) * inverse).sum(axis=2))
        rates = np.maximum(rates, floor)
        scales = np.exp(np.log(rates).mean(axis=0))
        for _ in range(4):
            shares = rates / scales
            shares /= shares.sum(axis=1, keepdims=True)
            scales *= rank * shares.mean(axis=0)
        best = (_log_constants(rank) + SHAPES * np.log(shares).sum(axis=1).mean()).argmax()
        return shares, scales, SHAPES[best]

    def _fit_cone(self, cone: int) -> tuple[Floats, float]:
        """The points' densities under `fit_gamma`, and its shape."""
        (_, scales, shape), rank = self.fit_gamma(cone), self.cones.rank
        copies = self.cones.inverses(cone) / scales[:, None] @ self._copies.mT
        inside = copies.min(axis=1) >= 0 if self._shares is not None else True
        copies = np.maximum(copies, 1e-3)
        log_totals = rank * np.log(copies.sum(axis=1))
        logs = (shape - 1) * (np.log(copies.prod(axis=1)) - log_totals) - log_totals
        logs += log_gamma_constant(rank, shape) - np.log(scales).sum() - math.log(self.cones.sizes[cone])
        densities = np.exp(logs) * inside * (1 if self._shares is None else self._shares)
        return np.maximum(densities.sum(axis=1), LEAST_DENSITY), shape


@cache
def _log_constants(rank: int) -> Floats:
    return np.array([log_gamma_constant(rank, shape) for shape in SHAPES])
