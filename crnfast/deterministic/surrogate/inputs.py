"""The inputs of a surrogate: their names, their ranges, and the box from -1 to 1 that a regressor sees."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crnfast._runtime.arguments import real_array
from crnfast.deterministic.steady import Conditions
from crnfast.errors import ArgumentError, ArgumentTypeError, unknown_name
from crnfast.model import Network
from crnfast.model.definition import Floats
from crnfast.model.sweep import override_items

# A positive range whose ends differ by more than this factor is taken in logarithms.
WIDEST_LINEAR_RANGE = 10
# Regressors are asked about no point further from the centre of the box.
FURTHEST = 3


class Inputs:
    """Each is a parameter, a species' initial amount or a conserved total. Equal ends make it a constant."""

    def __init__(self, network: Network, names: tuple[str, ...], low: Floats, high: Floats) -> None:
        network.refuse_events("a Surrogate")
        self.network, self.names, self.low, self.high = network, names, low, high
        self.varies = low < high
        if not self.varies.any():
            raise ArgumentError("a surrogate needs an input that varies")
        self._is_log = (low > 0) & (high > WIDEST_LINEAR_RANGE * low)
        ends = np.array([low, high])
        np.log(ends, out=ends, where=self._is_log)
        self._centre, self._radius = ends.mean(0), (ends[1] - ends[0]) / 2
        self._kinds = [_kind_of(network, name) for name in names]

    @classmethod
    def from_ranges(cls, network: Network, ranges: Mapping[str, Any]) -> "Inputs":
        ends = {
            name: real_array(f"the range of {name!r}", pair)
            for name, pair in override_items("ranges", ranges)
        }
        for name, pair in ends.items():
            if pair.shape not in ((), (2,)) or not -np.inf < pair.flat[0] <= pair.flat[-1] < np.inf:
                raise ArgumentError(
                    f"the range of {name!r} is {pair.tolist()}; give finite (low, high), or one fixed value"
                )
        low, high = (np.array([pair.flat[end] for pair in ends.values()]) for end in (0, -1))
        return cls(network, tuple(ends), low, high)

    def rows(self, given: Mapping[str, Any]) -> tuple[Floats, bool]:
        """A row of values for each condition, and whether they are a batch. Constants may be left out."""
        values = dict(override_items("inputs", given))
        for name in values:
            if name not in self.names:
                raise unknown_name("input", name, self.names)
        for name, varies in zip(self.names, self.varies, strict=True):
            if varies and name not in values:
                raise ArgumentError(f"the surrogate needs a value of {name!r}")
        return table_of({name: values.get(name, low) for name, low in zip(self.names, self.low, strict=True)})

    def conditions(self, rows: Floats) -> Conditions:
        """The batch of these rows, or the one condition of a flat array."""
        return Conditions(self.network, **self.overrides(rows))

    def overrides(self, rows: Floats) -> dict[str, Any]:
        """The arguments `parameters`, `initial` and `totals`."""
        sides: dict[str, Any] = {"parameters": {}, "initial": {}, "totals": {}}
        for name, kind, column in zip(self.names, self._kinds, rows.T, strict=True):
            sides[kind][name] = column
        return sides

    def are_outside(self, rows: Floats) -> NDArray[np.bool_]:
        return ~np.asarray(((self.low <= rows) & (rows <= self.high)).all(1))

    def to_box(self, rows: Floats) -> Floats:
        points = rows.copy()
        points[:, self._is_log] = np.log(np.maximum(rows[:, self._is_log], np.finfo(float).tiny))
        points = (points - self._centre)[:, self.varies] / self._radius[self.varies]
        return np.asarray(np.nan_to_num(points).clip(-FURTHEST, FURTHEST))

    def from_box(self, points: Floats) -> Floats:
        rows = np.tile(self._centre, (len(points), 1))
        rows[:, self.varies] += points * self._radius[self.varies]
        np.exp(rows, out=rows, where=self._is_log)
        return rows.clip(self.low, self.high)

    def sample(self, n_spread: int, n_random: int, rng: np.random.Generator) -> Floats:
        """Rows that cover the box evenly, and then independent uniform ones."""
        from scipy.stats.qmc import Halton

        n_dimensions = int(self.varies.sum())
        even = 2 * Halton(n_dimensions, seed=rng).random(n_spread) - 1
        # A fit is worst at the faces of the box, so the points crowd there a little.
        spread = (even + np.sin(np.pi / 2 * even)) / 2
        return self.from_box(np.vstack([spread, rng.uniform(-1, 1, (n_random, n_dimensions))]))


def table_of(given: Mapping[str, Any]) -> tuple[Floats, bool]:
    """Numbers and flat arrays of one length as columns, and whether any was an array."""
    columns = {name: real_array(repr(name), values) for name, values in given.items()}
    shapes = {column.shape for column in columns.values()} - {()}
    if not columns or len(shapes) > 1 or any(len(shape) > 1 for shape in shapes):
        found = (
            ", ".join(f"{name!r} has shape {column.shape}" for name, column in columns.items())
            or "none is given"
        )
        raise ArgumentError(f"values must be numbers, or flat arrays of one length, but {found}")
    return np.column_stack(np.broadcast_arrays(*columns.values())), bool(shapes)


def _kind_of(network: Network, name: str) -> str:
    if not isinstance(name, str):
        raise ArgumentTypeError(f"an input's name must be text, not {name!r}")
    return "parameters" if name in network.parameters else "initial" if name in network.initial else "totals"
