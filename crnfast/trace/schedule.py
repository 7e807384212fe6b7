"""Changes of counts or parameters that were not reactions, such as a dose at a set time."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from crnfast.trace.header import Header

Integers = NDArray[np.int64]
Floats = NDArray[np.float64]
# For each species or parameter that is changed: the numbers of those changes, and their values.
Histories = dict[int, tuple[Integers, Floats]]


class ScheduledChange(NamedTuple):
    """It came just before the event with the index `before`, or after the last if that is the trace's length.

    `species` has what it added to counts, and `parameters` their new values. Users get both by name.
    """

    before: int
    time: float
    name: str
    species: Mapping[Any, float]
    parameters: Mapping[Any, float]


class Schedule:
    """One or more changes in order, with species and parameters by id."""

    def __init__(self, changes: Sequence[ScheduledChange]) -> None:
        self.changes = changes
        self.before = np.array([change.before for change in changes], np.int64)
        self.times = np.array([change.time for change in changes], np.float64)

    def part(self, first: int, last: int, n_earlier: int) -> "Schedule | None":
        """The changes from `first` up to `last`, for a slice that leaves out `n_earlier` events."""
        return schedule_of(
            [each._replace(before=each.before - n_earlier) for each in self.changes[first:last]]
        )

    @cached_property
    def _species(self) -> Histories:
        """The values are running totals, from 0."""
        histories = _histories(change.species for change in self.changes)
        return {key: (numbers, np.append(0, np.cumsum(added))) for key, (numbers, added) in histories.items()}

    @cached_property
    def _parameters(self) -> Histories:
        return _histories(change.parameters for change in self.changes)

    def add_to(self, states: Floats, species: Iterable[int], n_changes: Integers | int) -> None:
        """Adds the first `n_changes` to each state. The last axis of `states` has these `species`."""
        for column, each in enumerate(species):
            if each in self._species:
                numbers, totals = self._species[each]
                states[..., column] += totals[np.searchsorted(numbers, n_changes)]

    def parameters_after(self, n_changes: int, initial: Floats) -> Floats:
        values = initial.copy()
        for parameter, (numbers, settings) in self._parameters.items():
            if n_settings := np.searchsorted(numbers, n_changes):
                values[parameter] = settings[n_settings - 1]
        return values

    def by_name(self, header: Header) -> tuple[ScheduledChange, ...]:
        return tuple(
            change._replace(
                species={header.species[key]: added for key, added in change.species.items()},
                parameters={header.parameter_names[key]: value for key, value in change.parameters.items()},
            )
            for change in self.changes
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return Schedule, (self.changes,)


def schedule_of(changes: Sequence[ScheduledChange]) -> Schedule | None:
    return Schedule(changes) if changes else None


def _histories(changes: Iterable[Mapping[int, float]]) -> Histories:
    found: defaultdict[int, dict[int, float]] = defaultdict(dict)
    for number, change in enumerate(changes):
        for key, value in change.items():
            found[key][number] = value
    return {key: (np.array(list(each)), np.array(list(each.values()), float)) for key, each in found.items()}
