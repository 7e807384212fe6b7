"""Each experiment's ODE coefficients, by regressing the species' changes on the integrated monomials."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crnfast.inference.courses import Courses, following
from crnfast.inference.noise import QUIETEST, Levels, Noise
from crnfast.model.definition import Floats

MOST_ROUNDS = 40
SETTLED = 1e-7
# Of the normal equations with a unit diagonal. A smaller eigenvalue stands for a direction that is unknown.
LEAST_EIGENVALUE = 1e-11
# The share of an experiment's changes that the error of the integrals may make.
COARSE = 0.15


class Estimate(NamedTuple):
    """For each experiment, the multiple of each vector, with their covariance and whether each is `known`."""

    values: Floats
    covariances: Floats
    known: NDArray[np.bool_]
    coarse: NDArray[np.bool_]  # Whether the experiment's steps are too long to integrate over.
    residuals: Floats


class Regression:
    """Fits sum over c of value[c] * monomial of `sources[c]` * `vectors[c]` to the species' derivatives.

    The weights over time are the same for all species, which keeps conserved sums exact. With one source and
    no errors of measurement the estimate is total change over total integral, as maximum likelihood has it.
    """

    def __init__(self, courses: Courses, vectors: Floats, sources: NDArray[np.int64]) -> None:
        self._courses, self._vectors, self._sources = courses, vectors, sources
        self._by_source = np.eye(courses.integrals.shape[1])[sources].T

    def fit(self, noise: Noise, levels: Levels) -> Estimate:
        courses = self._courses
        self._weigh(noise, levels)
        values, unsettled = self._settle()
        biases = self._integration_errors()
        coarse = unsettled | (self._flux(biases) > COARSE * self._flux(values))
        residuals = courses.changes - courses.moves(courses.integrals)
        excess = noise.excess(residuals, levels)[:, None, None]
        pulls = excess * self._pulls(noise, levels)
        covariances = excess * self._covariances(noise, levels) + pulls * pulls.mT
        covariances += np.eye(len(self._vectors)) * biases[:, None] ** 2
        return Estimate(values, covariances, self._known, coarse, residuals)

    def noise(self, reactions: Sequence[Floats], levels: Levels) -> Noise:
        """The noise that each source's `reactions` make, at the rates of the last fit."""
        return Noise(self._courses, self._spreads(reactions, levels.intrinsic))

    def _spreads(self, reactions: Sequence[Floats], event: float) -> Floats:
        """A reaction that was never seen may yet fire, so each gets a share of one more `event`."""
        from scipy.optimize import nnls

        courses = self._courses
        coefficients, exposures = (
            courses.coefficients[courses.starts],
            courses.total(np.abs(courses.integrals)),
        )
        spreads = np.zeros((*coefficients.shape, coefficients.shape[2]))
        for s, vectors in enumerate(reactions):
            if len(vectors):
                rates = np.array([nnls(vectors.T, row)[0] for row in coefficients[:, s]])
                share = min(1, vectors.shape[1] / len(vectors))
                rates += share * event / np.where(exposures[:, s] > 0, exposures[:, s], np.inf)[:, None]
                spreads[:, s] = (vectors.T * rates[:, None]) @ vectors
        return spreads

    def _weigh(self, noise: Noise, levels: Levels) -> None:
        """Sets the weight of each species in each experiment, and their common covariance over time."""
        from scipy.linalg import cholesky_banded

        courses = self._courses
        variances, covariances, means = noise.working(levels)
        self._precisions = self._vectors.any(axis=0) / means
        weights = self._precisions[courses.owner] / self._vectors.any(axis=0).sum()
        self._variances = (weights * variances).sum(axis=1) + QUIETEST * courses.relative_steps
        self._variances[~courses.is_interval] = 1
        self._factor = cholesky_banded([self._variances, (weights * covariances).sum(axis=1)], lower=True)

    def _settle(self) -> tuple[Floats, NDArray[np.bool_]]:
        """Solves until coefficients and integrals agree. Also marks experiments where they do not."""
        courses, values = self._courses, self._solve()
        for _ in range(MOST_ROUNDS):
            courses.update((self._by_source * values[:, None]) @ self._vectors)
            earlier, values = values, self._solve()
            moved, flux = self._flux(values - earlier), self._flux(values)
            if np.all(moved <= SETTLED * flux):
                break
        return values, moved > 0.01 * flux

    def _solve(self) -> Floats:
        from scipy.linalg import cho_solve_banded

        courses, sources = self._courses, self._sources
        weights = cho_solve_banded((self._factor, True), courses.integrals, check_finite=False)
        self._weights = weights[:, sources]
        self._scaled_vectors = self._vectors * self._precisions[:, None]
        gram = courses.total(weights[:, :, None] * courses.integrals[:, None])[:, sources[:, None], sources]
        normal = gram * (self._scaled_vectors @ self._vectors.T)
        scales = np.sqrt(np.maximum(np.diagonal(normal, 0, 1, 2), 0))
        self._scales = 1 / np.where(scales > 0, scales, 1)[:, :, None]
        scales = np.where(scales > 0, scales, np.inf)[:, :, None]
        eigenvalues, axes = np.linalg.eigh(normal / scales / scales.mT)
        null = eigenvalues[:, None] < LEAST_EIGENVALUE
        self._known = (axes**2 * null).sum(axis=2) < 1e-6
        self._inverse = (axes / scales / np.where(null, np.inf, eigenvalues[:, None])) @ (axes / scales).mT
        totals = courses.total(weights[:, :, None] * courses.changes[:, None])[:, sources]
        return (self._inverse @ (totals * self._scaled_vectors).sum(axis=2, keepdims=True))[:, :, 0]  # type: ignore[no-any-return]

    def _flux(self, values: Floats) -> Floats:
        """How far these multiples of the vectors move each experiment's species, with none cancelling."""
        exposures = self._courses.total(np.abs(self._courses.integrals))[:, self._sources]
        flux: Floats = (np.abs(values) * exposures) @ np.linalg.norm(self._vectors, axis=1)
        return flux

    def _influences(self) -> Floats:
        """What a unit of each residual does to the estimates: intervals by species by vectors."""
        owner = self._courses.owner
        influences: Floats = (self._scaled_vectors[owner].mT * self._weights[:, None]) @ self._inverse[owner]
        return influences

    def _integration_errors(self) -> Floats:
        """Twice the next term of the rule on an exponential, with the intervals' errors all of one sign."""
        courses = self._courses
        lengths = np.abs(np.diagonal(courses.step_jacobians(), 0, 1, 2)).sum(axis=1)
        errors = np.abs(courses.corrections) * np.minimum(lengths**2 / 30, 1)[:, None]
        return courses.total((errors[:, None] @ np.abs(courses.coefficients @ self._influences()))[:, 0])

    def _pulls(self, noise: Noise, levels: Levels) -> Floats:
        """The bias that comes of an interval's noise being in its integrals too, as columns.

        It matters near a steady state, where only that noise tells the sources apart.
        """
        courses = self._courses
        shared = courses.total(courses.step_slopes() @ noise.reactions / self._variances[:, None, None])
        scores = levels.intrinsic / 2 * (shared[:, self._sources] * self._scaled_vectors).sum(axis=2)
        pulls: Floats = self._inverse @ scores[:, :, None]
        return pulls

    def leverages(self) -> tuple[Floats, Floats]:
        """The shares of each residual's square, and of its product with the next, that the fit takes."""
        courses, owner = self._courses, self._courses.owner
        scales = np.sqrt(self._precisions[owner] / self._variances[:, None])
        design = self._vectors.T * courses.integrals[:, None, self._sources] * scales[:, :, None]
        fitted = design @ self._inverse[owner]
        return np.minimum((fitted * design).sum(axis=2), 0.99), (fitted * following(design)).sum(axis=2)

    def _covariances(self, noise: Noise, levels: Levels) -> Floats:
        """These hold whether or not the weights were the best."""
        courses, influences = self._courses, self._influences()
        of_errors = np.roll(noise.ends.mT @ influences, 1, axis=0) - noise.starts.mT @ influences
        of_errors = courses.onto_known(of_errors)
        errors = levels.of_measurements(courses.values) + noise.least
        influences = courses.across_gaps(influences)
        intrinsic = levels.intrinsic * courses.total(influences.mT @ noise.reactions @ influences)
        spread = intrinsic + courses.total((of_errors.mT * errors[:, None]) @ of_errors)
        # Filled cells lean on the estimates, which so take in only part of a change of the truth at once.
        design = (
            self._vectors.T * courses.all_integrals[:, None, self._sources] * self._scales[courses.owner].mT
        )
        feedback = np.linalg.pinv(courses.total((influences / self._scales[courses.owner].mT).mT @ design))
        feedback = feedback * self._scales / self._scales.mT
        return feedback @ spread @ feedback.mT
