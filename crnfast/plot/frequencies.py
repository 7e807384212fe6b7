"""How often each event type fired."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from crnfast.plot.axes import COLOURS, add_legend, axes_or_new, colour, name_ticks

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_BARS = 40


def plot_frequencies(
    names: Sequence[str], counts: NDArray[np.int64], clusters: NDArray[np.int64], ax: "Axes | None" = None
) -> "Axes":
    """A bar for each type, coloured by the index of its cluster. Many types make a curve of count by rank."""
    ax = axes_or_new(ax)
    handles: list[Any] = []
    for index in np.unique(clusters):
        places = np.flatnonzero(clusters == index)
        if len(names) <= MOST_BARS:
            handles.append(ax.barh(places, counts[places], color=colour(index)))
            ax.bar_label(handles[-1], [f"{count:,}" for count in counts[places]], padding=3, size="small")
        else:
            handles += ax.plot(places + 1, counts[places], ".", color=colour(index), rasterized=True)
    if len(names) <= MOST_BARS:
        name_ticks(ax.yaxis, names)
        ax.set(xlabel="events", ylim=(max(len(names), 1) - 0.4, -0.6))
        ax.margins(x=0.12)
    else:
        ax.set(
            xlabel="rank of the event type",
            ylabel="events",
            xscale="log",
            yscale="symlog",
            ylim=(0, 2 * counts.max() + 1),
        )
    if 0 < len(handles) <= len(COLOURS):
        add_legend(ax, handles, [f"cluster {index}" for index in np.unique(clusters)])
    return ax
