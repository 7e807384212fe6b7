"""When each event type fired."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from crnfast.plot.axes import axes_or_new, name_ticks

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def plot_raster(
    names: Sequence[str],
    counts: NDArray[np.int64],
    span: tuple[float, float],
    ax: "Axes | None" = None,
    x_label: str = "time",
) -> "Axes":
    """`counts` is names x equal parts of the `span`. Each row is shaded up to its own greatest count.

    A single event always shows.
    """
    ax = axes_or_new(ax)
    shades = np.where(counts > 0, counts / counts.max(axis=1, initial=1, keepdims=True), np.nan)
    if shades.size and span[0] < span[1]:
        extent = span[0], span[1], len(names) - 0.5, -0.5
        ax.imshow(
            shades, cmap="Blues", vmin=-0.35, vmax=1, extent=extent, aspect="auto", interpolation="nearest"
        )
        ax.hlines(np.arange(len(names) - 1) + 0.5, *extent[:2], color="white", linewidth=2)
    name_ticks(ax.yaxis, names)
    ax.set(xlabel=x_label)
    return ax
