"""Amounts against time."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from crnfast.plot.axes import add_legend, axes_or_new

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_IN_LEGEND = 20


def plot_time_courses(
    times: NDArray[np.float64],
    series: Mapping[str, NDArray[np.float64]],
    ax: "Axes | None" = None,
    bands: Sequence[NDArray[np.float64]] = (),
    y_label: str = "amount",
) -> "Axes":
    """`bands`, if given, holds the lower and upper edge of a band for each series."""
    ax = axes_or_new(ax)
    lines = [ax.plot(times, values, label=name)[0] for name, values in series.items()]
    for line, (low, high) in zip(lines, bands, strict=False):
        ax.fill_between(times, low, high, color=line.get_color(), alpha=0.2, linewidth=0)
    ax.set(xlabel="time", ylabel=y_label)
    if 0 < len(lines) <= MOST_IN_LEGEND:
        add_legend(ax, lines, list(series))
    return ax
