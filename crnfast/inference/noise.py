"""How noisy the time courses are, from the residuals of their increments in all experiments together.

Two kinds of noise are told apart. The randomness of the reactions themselves adds up along a course. An error
of measurement enters two neighbouring increments, with opposite signs.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crnfast.inference.courses import Courses, following
from crnfast.model.definition import Floats

# No interval is taken to be quieter than this share of its experiment's mean, lest it rule the estimates.
QUIETEST = 0.05
# Nor is any amount known better than this share of its range.
PRECISION = 1e-7


class Levels(NamedTuple):
    """An amount x is measured with the variance `constant + proportional * |x| + relative * x^2`."""

    intrinsic: float  # 1 for the counts of a stochastic run, and 0 for the solution of ODEs.
    constant: Floats  # For each species.
    proportional: float
    relative: float

    def of_measurements(self, values: Floats) -> Floats:
        return self.constant + self.proportional * np.abs(values) + self.relative * values**2


class Noise:
    """The residual of an interval is its reactions' noise, plus `ends @ error` at its end, less `starts @ error`.

    `spreads` has, for each experiment and source, the sum over reactions of rate * vector * vector'.
    """

    def __init__(self, courses: Courses, spreads: Floats) -> None:
        self._courses = courses
        jacobians = courses.step_jacobians()
        identity = np.eye(jacobians.shape[1]) * courses.is_interval[:, None, None]
        self.starts, self.ends = identity + jacobians / 2, identity - jacobians / 2
        own = np.einsum("ps,psab->pab", np.maximum(courses.integrals, 0), spreads[courses.owner])
        # The path between two rows is random too, and with it the integrals.
        self.reactions = own + jacobians @ own @ jacobians.mT / 12
        largest = np.maximum.reduceat(np.abs(courses.values), courses.starts)
        largest = np.where(largest > 0, largest, np.abs(courses.values).max() or 1)
        self.least = (PRECISION * largest[courses.owner]) ** 2

    def moments(self, intrinsic: float, errors: Floats) -> tuple[Floats, Floats]:
        """Each residual's variance, and its covariance with the next, given the variances of the `errors`."""
        now, later = errors[:, :, None], following(errors)[:, :, None]
        variances = (self.starts**2 @ now + self.ends**2 @ later)[:, :, 0]
        covariances = -((self.ends * following(self.starts)) @ later)[:, :, 0]
        return variances + intrinsic * np.diagonal(self.reactions, 0, 1, 2), covariances

    def working(self, levels: Levels) -> tuple[Floats, Floats, Floats]:
        """`moments` with a floor, and each experiment's mean variance of each species."""
        courses = self._courses
        errors = levels.of_measurements(courses.values) + self.least
        variances, covariances = self.moments(levels.intrinsic, errors)
        means = courses.total(variances) / courses.total(courses.is_interval)[:, None]
        return variances, covariances, means

    def estimate(
        self, residuals: Floats, levels: Levels, leverages: tuple[Floats, Floats], used: NDArray[np.bool_]
    ) -> tuple[Levels, float]:
        """Better `levels`, by matching squares and neighbours' products, and the correlation left over.

        `leverages` are the shares of these that the regression has taken, and `used` marks the experiments.
        """
        from scipy.optimize import nnls

        courses, values = self._courses, self._courses.values
        variances, _, means = self.working(levels)
        deviations = np.sqrt(variances + QUIETEST * means[courses.owner])
        single = (
            courses.known & following(courses.known) & (courses.is_interval & used[courses.owner])[:, None]
        )
        double = single & following(single)
        if not single.any():
            return levels, 0.0

        def standardised(squares: Floats, products: Floats) -> Floats:
            pairs = deviations * following(deviations)
            return np.concatenate([(squares / deviations**2)[single], 2**0.5 * (products / pairs)[double]])

        def expected(intrinsic: float, errors: Floats) -> Floats:
            squares, products = self.moments(intrinsic, errors)
            taken = leverages[1] * np.sqrt(squares * following(squares))
            return standardised(squares * (1 - leverages[0]), products - taken)

        alone = [np.broadcast_to(row, values.shape) for row in np.eye(values.shape[1])]
        design = np.column_stack(
            [expected(1, 0 * values), *(expected(0, each) for each in (*alone, np.abs(values), values**2))]
        )
        scales = np.linalg.norm(design, axis=0)
        scales[scales == 0] = 1
        observed = standardised(residuals**2, residuals * following(residuals))
        found = nnls(design / scales, observed, maxiter=100 * len(scales))[0] / scales
        excess, n_single = observed - design @ found, int(single.sum())
        correlation = (
            excess[n_single:].mean() / (2**0.5 * observed[:n_single].mean() or 1) if double.any() else 0
        )
        return Levels(float(found[0]), found[1:-2], float(found[-2]), float(found[-1])), float(correlation)
