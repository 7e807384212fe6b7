"""The experiments' time courses, end to end in one array, and the integrals of monomials along them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crnfast.inference.series import Experiment
from crnfast.model.definition import Floats

# The species of a source complex, repeated by their multiplicity.
Source = tuple[int, ...]


def bracketed(values: Floats) -> NDArray[np.bool_]:
    """The rows in which every species is known, or lies between known values."""
    known = ~np.isnan(values)
    between = np.logical_or.accumulate(known) & np.logical_or.accumulate(known[::-1])[::-1]
    return np.asarray(between.all(axis=1))


def trimmed(experiment: Experiment) -> Experiment:
    """The bracketed rows, and as many more as hold their brackets."""
    inside, known, rows = np.flatnonzero(bracketed(experiment.values)), ~np.isnan(experiment.values), slice(0)
    if len(inside):
        first, last = inside[0], inside[-1]
        rows = slice(
            first - known[first::-1].argmax(axis=0).max(), last + known[last:].argmax(axis=0).max() + 1
        )
    return Experiment(experiment.name, experiment.times[rows], experiment.values[rows])


def following(rows: NDArray[Any]) -> NDArray[Any]:
    return np.concatenate([rows[1:], rows[-1:]])


class Courses:
    """Interval i runs from row i to the next. It counts if both are bracketed rows of one experiment.

    `integrals` has each source's monomial integrated over each interval that counts, `all_integrals` over
    the others too, and `slopes` its gradient in each row. They follow the `coefficients` last given to
    `update`: experiments by sources by species.
    """

    def __init__(self, experiments: Sequence[Experiment], sources: Sequence[Source], counts: bool) -> None:
        self._sources, self._counts = sources, counts
        lengths = np.array([len(each.times) for each in experiments])
        self.starts, self.owner = np.cumsum(lengths) - lengths, np.repeat(np.arange(len(lengths)), lengths)
        self.times = times = np.concatenate([each.times for each in experiments])
        self.values = np.concatenate([each.values for each in experiments])
        self.known = ~np.isnan(self.values)
        goes_on = np.append(self.owner[1:] == self.owner[:-1], False)
        inside = np.concatenate([bracketed(each.values) for each in experiments])
        self.is_interval = goes_on & inside & following(inside)
        self.firsts = np.flatnonzero(self.is_interval & ~np.roll(self.is_interval, 1))
        self._steps = (following(times) - times) * goes_on
        self.relative_steps = self._steps / (self.total(self._steps) / (lengths - 1))[self.owner]

        # A missing cell lies `share` of the way from the known row `before` it to the one `after`.
        # Where its experiment has only one of these, that is both.
        rows = np.arange(len(times))[:, None]
        self._gaps = np.nonzero(~self.known)
        before = np.maximum.accumulate(np.where(self.known, rows, -1))[self._gaps]
        after = np.minimum.accumulate(np.where(self.known, rows, len(rows))[::-1])[::-1][self._gaps]
        owners, own = np.append(self.owner, -1), self.owner[self._gaps[0]]
        self._before = np.where(owners[before] == own, before, after)
        self._after = np.where(owners[after] == own, after, before)
        widths = times[self._after] - times[self._before]
        self._reach = np.abs(times[[self._before, self._after]] - times[self._gaps[0]]).sum(axis=0)
        self._share = (times[self._gaps[0]] - times[self._before]) / np.where(widths > 0, widths, np.inf)
        self.all_integrals = np.zeros((len(times), len(sources)))
        self.ranges = np.fmax.reduceat(self.values, self.starts) - np.fmin.reduceat(self.values, self.starts)
        self.largest = np.fmax.reduceat(np.abs(self.values), self.starts)
        self.values[self._gaps] = 0
        self.slopes = self._monomials()[1]
        self.update(np.zeros((len(lengths), len(sources), self.values.shape[1])))

    def total(self, rows: NDArray[Any]) -> Floats:
        """The sum over each experiment's rows."""
        return np.add.reduceat(rows, self.starts, dtype=float)

    def update(self, coefficients: Floats) -> None:
        """Fills the gaps and integrates, with the help of the ODEs that the coefficients make."""
        self.coefficients = coefficients[self.owner]
        if len(self._share):
            moves = self.moves(self.all_integrals)
            # Taking each experiment's total back at its end keeps its scale from rounding off the next.
            moves[self.starts[1:] - 1] = -self.total(moves)[:-1]
            path, (gaps, species) = moves.cumsum(axis=0) - moves, self._gaps
            before, after = ((self.values - path)[rows, species] for rows in (self._before, self._after))
            bound = 2 * self.largest[self.owner[gaps], species]
            filled = path[self._gaps] + before + self._share * (after - before)
            # A full step would overshoot where a species relaxes within its gap.
            speeds = np.abs(self.coefficients[gaps, :, species] * self.slopes[gaps, :, species]).sum(axis=1)
            step = (np.clip(filled, -bound, bound) - self.values[self._gaps]) / (1 + speeds * self._reach / 2)
            self.values[self._gaps] += step
        self.changes = (following(self.values) - self.values) * self.is_interval[:, None]
        monomials, self.slopes = self._monomials()
        # The trapezoid rule with Hermite's end correction, which is of the fourth order. Where a step is too
        # long for that, the bound keeps it from running away.
        rises, steps = np.einsum("psn,pn->ps", self.slopes, self.moves(monomials)), self._steps[:, None]
        bound = steps / 4 * (np.abs(monomials) + np.abs(following(monomials)))
        corrections = np.clip(steps**2 / 12 * (rises - following(rises)), -bound, bound)
        self.all_integrals = steps / 2 * (monomials + following(monomials)) + corrections
        self.integrals = self.all_integrals * self.is_interval[:, None]
        self.corrections = corrections * self.is_interval[:, None]

    def moves(self, amounts: Floats) -> Floats:
        """What an amount of each source's monomial does to the species, in each row."""
        moves: Floats = np.einsum("ps,psn->pn", amounts, self.coefficients)
        return moves

    def step_slopes(self) -> Floats:
        """The monomials' gradients in each interval that counts, times its length."""
        lengths = (self._steps * self.is_interval)[:, None, None]
        slopes: Floats = (self.slopes + following(self.slopes)) * lengths / 2
        return slopes

    def step_jacobians(self) -> Floats:
        """Likewise the ODEs' Jacobian."""
        return self.coefficients.mT @ self.step_slopes()

    def onto_known(self, effects: Floats) -> Floats:
        """Hands the effects of filled cells, rows by species by anything, to those they came from."""
        filled, species = effects[self._gaps], self._gaps[1]
        effects[self._gaps] = 0
        np.add.at(effects, (self._before, species), (1 - self._share)[:, None] * filled)
        np.add.at(effects, (self._after, species), self._share[:, None] * filled)
        return effects

    def across_gaps(self, effects: Floats) -> Floats:
        """The effects of what happens in each interval, of which a gap shows only the sum."""
        opens = self.known.copy()
        opens[self.starts] = True
        firsts, steps = np.flatnonzero(opens.T), np.tile(self._steps, opens.shape[1])
        by_species = effects.transpose(1, 0, 2).reshape(len(steps), -1)
        widths = np.add.reduceat(steps, firsts)[:, None]
        means = np.add.reduceat(by_species * steps[:, None], firsts) / np.where(widths > 0, widths, 1)
        spread: Floats = means[opens.T.cumsum() - 1].reshape(*opens.T.shape, -1)
        return spread.transpose(1, 0, 2)

    def _monomials(self) -> tuple[Floats, Floats]:
        monomials = np.ones(self.all_integrals.shape)
        slopes = np.zeros((*monomials.shape, self.values.shape[1]))
        for s, source in enumerate(self._sources):
            for position, species in enumerate(source):
                factor = self.values[:, species] - self._counts * source[:position].count(species)
                slopes[:, s] *= factor[:, None]
                slopes[:, s, species] += monomials[:, s]
                monomials[:, s] *= factor
        return monomials, slopes
