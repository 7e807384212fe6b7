"""Overrides for many runs, each one number or one for each run."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from crnfast._runtime.arguments import real_array
from crnfast.errors import ArgumentError, ArgumentTypeError
from crnfast.model.definition import Floats


class Sweep(NamedTuple):
    n_runs: int
    parameters: dict[str, float | Floats]
    initial: dict[str, float | Floats]

    @property
    def varies(self) -> bool:
        return any(
            isinstance(value, np.ndarray) for value in (*self.parameters.values(), *self.initial.values())
        )

    def common(self) -> "Sweep":
        """One run with only the values that all share."""
        parameters, initial = (
            {name: value for name, value in side.items() if not isinstance(value, np.ndarray)}
            for side in (self.parameters, self.initial)
        )
        return Sweep(1, {**parameters}, {**initial})

    def part(self, start: int, stop: int) -> "Sweep":
        return Sweep(stop - start, *self._select(slice(start, stop)))

    def overrides(self, run: int) -> tuple[dict[str, float], dict[str, float]]:
        """The `parameters` and `initial` of one run."""
        return self._select(run)

    def _select(self, index: int | slice) -> tuple[dict[str, Any], dict[str, Any]]:
        parameters, initial = (
            {name: value[index] if isinstance(value, np.ndarray) else value for name, value in side.items()}
            for side in (self.parameters, self.initial)
        )
        return parameters, initial


def checked_sweep(n_runs: int | None, parameters: Any, initial: Any) -> Sweep:
    """Copies the arrays. Without `n_runs`, the first array's length gives it."""
    sides: dict[str, dict[str, float | Floats]] = {"parameters": {}, "initial": {}}
    for argument, given in zip(sides, (parameters, initial), strict=True):
        for name, value in override_items(argument, given):
            what = f"{argument}[{name!r}]"
            array = real_array(what, value)
            if array.ndim == 1 and n_runs is None and len(array):
                n_runs = len(array)
            if array.ndim and array.shape != (n_runs,):
                raise ArgumentError(
                    f"{what} has shape {array.shape}; give one number, or one for each of the "
                    f"{f'{n_runs:,} ' if n_runs else ''}runs"
                )
            sides[argument][name] = array if array.ndim else float(array)
    if n_runs is None:
        raise ArgumentError("give the number of runs, or an array of values with one for each run")
    return Sweep(n_runs, *sides.values())


def override_items(argument: str, given: Any) -> Iterable[tuple[str, Any]]:
    if given is None:
        return ()
    if not hasattr(given, "items"):
        raise ArgumentTypeError(f"{argument} must map names to numbers, as a dict does, not {given!r}")
    items: Iterable[tuple[str, Any]] = given.items()
    return items
