"""Box plots of the number of distinct event types in a window."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from crnfast.plot.axes import axes_or_new, colour

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def plot_spread(lengths: Sequence[int], quartiles: NDArray[np.float64], ax: "Axes | None" = None) -> "Axes":
    """`quartiles` has for each length the least value, the three quartiles and the greatest."""
    ax = axes_or_new(ax)
    boxes = [
        dict(zip(("whislo", "q1", "med", "q3", "whishi"), row, strict=True), label=f"{length:,}")
        for length, row in zip(lengths, quartiles, strict=True)
    ]
    ax.bxp(
        boxes,
        showfliers=False,
        patch_artist=True,
        boxprops={"facecolor": colour(4), "edgecolor": colour(0)},
        medianprops={"color": "black", "linewidth": 2},
    )
    ax.set(xlabel="events in the window", ylabel="distinct event types", ylim=(0, None))
    ax.locator_params(axis="y", integer=True)
    return ax
