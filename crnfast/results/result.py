"""The samples of one run, and how it ended."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from crnfast._runtime.optional import import_optional
from crnfast.errors import unknown_name
from crnfast.plot import plot_time_courses
from crnfast.trace import Trace

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes


@dataclass(eq=False, repr=False)
class Result:
    """One run. `result[name]` is the column of a species or observable.

    Attributes:
        values: The samples, one row for each of `times` and one column for each of `names`.
        final_state: The amount of each of `species` at `t_final`, whatever was sampled.
        status: Why the run ended: "t_end", "max_events", "stop_when", or "exhausted" if nothing can fire.
        n_events: The events fired in this call, recorded or not.
    """

    times: NDArray[np.float64]
    values: NDArray[np.float64]
    names: tuple[str, ...]
    species: tuple[str, ...]
    final_state: NDArray[np.float64]
    t_final: float
    status: str
    n_events: int
    seed: int
    run: int
    method: str
    trace: Trace | None
    _run: Any = None  # What the engine needs to go on without a break.

    @cached_property
    def _columns(self) -> dict[str, int]:
        return {name: column for column, name in enumerate(self.names)}

    def __getitem__(self, name: str | int) -> NDArray[np.float64]:
        if isinstance(name, int | np.integer) and 0 <= name < len(self.species):
            name = self.species[name]
        if not isinstance(name, str) or name not in self._columns:
            raise unknown_name("output", name, self.names)
        return self.values[:, self._columns[name]]

    def __contains__(self, name: object) -> bool:
        return name in self._columns

    __iter__ = None  # Indexing alone would make Python iterate over species ids.

    def to_pandas(self) -> "pd.DataFrame":
        """The samples as a data frame, indexed by time."""
        pandas = import_optional("pandas", "to_pandas()")
        return pandas.DataFrame(self.values, pandas.Index(self.times, name="time"), list(self.names))

    def plot(self, names: Sequence[str] | str | None = None, *, ax: "Axes | None" = None) -> "Axes":
        """Draws time courses: by default the sampled observables, or if there are none, all columns."""
        if names is None:
            species = set(self.species)
            observables = [name for name in self.names if name not in species]
            names = observables if observables and species <= set(self.names) else self.names
        elif isinstance(names, str):
            names = [names]
        return plot_time_courses(self.times, {name: self[name] for name in names}, ax)

    def __repr__(self) -> str:
        return (
            f"<Result: {len(self.times):,} samples of {len(self.names):,} outputs, {self.n_events:,} events, "
            f"ended by {self.status} at time {self.t_final:g}, seed {self.seed}>"
        )
