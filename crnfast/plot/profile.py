"""The matrix profile along a trace."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from crnfast.plot.axes import GREY, add_legend, axes_or_new, colour

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_POINTS = 600


def plot_profile(
    distances: NDArray[np.float64],
    motifs: Sequence[int],
    discords: Sequence[int],
    ax: "Axes | None" = None,
    *,
    offset: int = 0,
) -> "Axes":
    """A long profile is drawn as the mean and the range of each stretch, so that no extreme is lost."""
    ax = axes_or_new(ax)
    values = np.where(np.isfinite(distances), distances, np.nan)
    starts = np.arange(0, len(values), max(1, -(-len(values) // MOST_POINTS)))
    sizes = np.diff(starts, append=len(values))
    places = offset + starts + (sizes - 1) / 2
    (line,) = ax.plot(places, np.add.reduceat(values, starts) / sizes, color=colour(0), linewidth=1)
    handles: dict[str, Any] = {"distance": line}
    if len(starts) < len(values):
        low, high = np.fmin.reduceat(values, starts), np.fmax.reduceat(values, starts)
        band = ax.fill_between(places, low, high, color=GREY, alpha=0.6, linewidth=0, step="mid")
        handles = {"mean nearby": line, "range nearby": band}
    for name, marked, marker, shade in (("motif", motifs, "^", 2), ("discord", discords, "v", 5)):
        if at := list(marked):
            handles[name] = ax.plot(
                np.add(at, offset), values[at], marker, color=colour(shade), clip_on=False
            )[0]
    ax.set(xlabel="first event of the window", ylabel="distance to the nearest window", ylim=(0, None))
    add_legend(ax, list(handles.values()), list(handles))
    return ax
