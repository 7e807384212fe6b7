"""The span of a run and its sample times, from the options that give them."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from crnfast._runtime.arguments import finite_number, whole_number
from crnfast._runtime.memory import require_memory
from crnfast.errors import ArgumentError, ArgumentTypeError

DEFAULT_POINTS = 101

_DEFAULT_STEPS = np.arange(DEFAULT_POINTS, dtype=np.float64)


def sample_times(
    t_start: float, t_end: float | None, times: ArrayLike | None, n_points: int | None, n_columns: int
) -> tuple[float, NDArray[np.float64] | None]:
    """The end time and the sample times; infinity and None if neither was given."""
    if t_end is not None and (t_end := finite_number("t_end", t_end)) < t_start:
        raise ArgumentError(
            f"t_end is {t_end:g}, before the start at {t_start:g}; it is a time, not a duration"
        )
    if times is not None:
        if n_points is not None:
            raise ArgumentError("give times or n_points, not both")
        grid = _checked(times, t_start, math.inf if t_end is None else t_end)
        _require_room(len(grid), n_columns)
        return float(grid[-1]) if t_end is None else t_end, grid
    if t_end is None:
        if n_points is not None:
            raise ArgumentError("n_points needs t_end")
        return math.inf, None

    n_points = DEFAULT_POINTS if n_points is None else whole_number("n_points", n_points, least=2)
    _require_room(n_points, n_columns)
    # The same values as np.linspace, which would take a third of a short call.
    steps = _DEFAULT_STEPS if n_points == DEFAULT_POINTS else np.arange(n_points, dtype=np.float64)
    grid = steps * (finite_number("t_end - t_start", t_end - t_start) / (n_points - 1))
    if t_start:
        grid += t_start
    grid[-1] = t_end
    return t_end, grid


def _checked(times: ArrayLike, t_start: float, t_end: float) -> NDArray[np.float64]:
    try:
        grid = np.array(times, dtype=np.float64, ndmin=1)
    except (TypeError, ValueError):
        raise ArgumentTypeError("times must be a list of numbers") from None
    if grid.ndim != 1 or len(grid) == 0:
        raise ArgumentError("times must be a flat list with at least one time")
    if not np.isfinite(grid).all():
        raise ArgumentError("times must be finite")
    if (grid[1:] < grid[:-1]).any():
        raise ArgumentError("times must be in rising order")
    if grid[0] < t_start:
        raise ArgumentError(f"times begins at {grid[0]:g}, before the start at {t_start:g}")
    if grid[-1] > t_end:
        raise ArgumentError(f"times reaches {grid[-1]:g}, past t_end at {t_end:g}")
    return grid


def _require_room(n_times: int, n_columns: int) -> None:
    require_memory(8 * n_times * (n_columns + 2), "the table of samples", "ask for fewer times or outputs")
