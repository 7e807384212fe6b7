"""The experiments' time courses, end to end in one array, and the integrals of monomials along them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crnfast.inference.series import Experiment
from crnfast.model.definition import Floats

# The species of a source complex, repeated by their multiplicity.
Source = tuple[int, ...]


def trimmed(experiment: Experiment) -> Experiment:
    """From the first to the last row that has every species, so that each gap lies between known values."""
    whole = np.flatnonzero(~np.isnan(experiment.values).any(axis=1))
    rows = slice(whole[0], whole[-1] + 1) if len(whole) else slice(0)
    return Experiment(experiment.name, experiment.times[rows], experiment.values[rows])


def following(rows: Floats) -> Floats:
    return np.concatenate([rows[1:], rows[-1:]])


class Courses:
    """Interval i runs from row i to the next. That of an experiment's last row is empty.

    `integrals` and `slopes` have each source's monomial integrated over each interval, and its gradient in
    each row. They follow the `coefficients` last given to `update`: experiments by sources by species.
    """

    def __init__(self, experiments: Sequence[Experiment], sources: Sequence[Source], counts: bool) -> None:
        self._sources, self._counts = sources, counts
        lengths = np.array([len(each.times) for each in experiments])
        self.starts, self.owner = np.cumsum(lengths) - lengths, np.repeat(np.arange(len(lengths)), lengths)
        times = np.concatenate([each.times for each in experiments])
        self.values = np.concatenate([each.values for each in experiments])
        self.known = ~np.isnan(self.values)
        self.is_interval = np.append(self.owner[1:] == self.owner[:-1], False)
        self.steps = (following(times) - times) * self.is_interval

        # A missing cell lies `share` of the way from the known row `before` it to the one `after`.
        rows = np.arange(len(times))[:, None]
        self._gaps = np.nonzero(~self.known)
        self._before = np.maximum.accumulate(np.where(self.known, rows, 0))[self._gaps]
        self._after = np.minimum.accumulate(np.where(self.known, rows, len(rows))[::-1])[::-1][self._gaps]
        self._share = (times[self._gaps[0]] - times[self._before]) / (
            times[self._after] - times[self._before]
        )
        self.integrals = np.zeros((len(times), len(sources)))
        self.update(np.zeros((len(lengths), len(sources), self.values.shape[1])))

    def total(self, rows: NDArray[Any]) -> Floats:
        """The sum over each experiment's rows."""
        return np.add.reduceat(rows, self.starts, dtype=float)

    def update(self, coefficients: Floats) -> None:
        """Fills the gaps and integrates, with the help of the ODEs that the coefficients make."""
        self.coefficients = coefficients[self.owner]
        if len(self._share):
            moves = self.moves(self.integrals)
            path, species = moves.cumsum(axis=0) - moves, self._gaps[1]
            before, after = ((self.values - path)[rows, species] for rows in (self._before, self._after))
            self.values[self._gaps] = path[self._gaps] + before + self._share * (after - before)
        self.changes = (following(self.values) - self.values) * self.is_interval[:, None]
        monomials, self.slopes = self._monomials()
        # The trapezoid rule with Hermite's end correction, which is of the fourth order. Where a step is too
        # long for that, the bound keeps it from running away.
        rises, steps = np.einsum("psn,pn->ps", self.slopes, self.moves(monomials)), self.steps[:, None]
        bound = steps / 4 * (np.abs(monomials) + np.abs(following(monomials)))
        self.corrections = np.clip(steps**2 / 12 * (rises - following(rises)), -bound, bound)
        self.integrals = steps / 2 * (monomials + following(monomials)) + self.corrections

    def moves(self, amounts: Floats) -> Floats:
        """What an amount of each source's monomial does to the species, in each row."""
        moves: Floats = np.einsum("ps,psn->pn", amounts, self.coefficients)
        return moves

    def step_jacobians(self) -> Floats:
        """The ODEs' Jacobian in each interval, times its length."""
        slopes = (self.slopes + following(self.slopes)) * self.steps[:, None, None] / 2
        return self.coefficients.mT @ slopes

    def onto_known(self, effects: Floats) -> Floats:
        """Hands the effects of filled cells, rows by species by anything, to the cells that they came from."""
        filled, species = effects[self._gaps], self._gaps[1]
        effects[self._gaps] = 0
        np.add.at(effects, (self._before, species), (1 - self._share)[:, None] * filled)
        np.add.at(effects, (self._after, species), self._share[:, None] * filled)
        return effects

    def _monomials(self) -> tuple[Floats, Floats]:
        monomials = np.ones(self.integrals.shape)
        slopes = np.zeros((*monomials.shape, self.values.shape[1]))
        for s, source in enumerate(self._sources):
            for position, species in enumerate(source):
                factor = self.values[:, species] - self._counts * source[:position].count(species)
                slopes[:, s] *= factor[:, None]
                slopes[:, s, species] += monomials[:, s]
                monomials[:, s] *= factor
        return monomials, slopes
