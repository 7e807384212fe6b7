"""What a trace holds besides its events and their times."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crnfast._runtime.version import VERSION

# The start, species and amount arrays of a CSR matrix with one row for each event type.
Changes = tuple[NDArray[np.int32], NDArray[np.int32], NDArray[np.int32]]


class Header(NamedTuple):
    """What is known when a run starts. A trace keeps these arrays, so nothing may change them later."""

    names: tuple[str, ...]
    # For each event type, the rule that made it.
    rules: tuple[str, ...] | None = None
    t_start: float | None = None
    species: tuple[str, ...] = ()
    initial_state: NDArray[np.float64] | None = None
    changes: Changes | None = None
    seed: int | None = None
    run: int | None = None
    method: str | None = None
    parameter_names: tuple[str, ...] = ()
    parameter_values: NDArray[np.float64] | None = None
    library_version: str = VERSION
    # Whether the events of some types were left out, and with them the species that they change.
    selected: bool = False


class Ending(NamedTuple):
    """What is known when a run has stopped."""

    t_end: float | None
    status: str | None
    complete: bool


class Blocks(NamedTuple):
    """The index of each block's first event, and the block's label."""

    starts: NDArray[np.int64]
    labels: NDArray[np.int64]

    def between(self, start: int, stop: int) -> "Blocks":
        """The blocks of the events from `start` up to `stop`, counted from `start`."""
        first = np.searchsorted(self.starts, start, side="right") - 1
        last = np.searchsorted(self.starts, stop) if stop > start else first
        return Blocks(np.maximum(self.starts[first:last] - start, 0), self.labels[first:last])

    def starting_between(self, start: int, stop: int) -> "Blocks":
        """The blocks whose first event is from `start` up to `stop`."""
        first, last = np.searchsorted(self.starts, (start, stop))
        return Blocks(self.starts[first:last], self.labels[first:last])
