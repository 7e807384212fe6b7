"""How the distinct responses divide between the windows that a query selects and the others."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from crnfast.plot.axes import GREY, add_legend, axes_or_new, colour

if TYPE_CHECKING:
    from matplotlib.axes import Axes

PARTS = ("only when selected", "only when not selected", "both")
# Between the groups of bars, in bars.
SPACE = 1.5
MOST_TICKS = 24


def plot_fractions(
    groups: Sequence[str],
    lengths: Sequence[int],
    fractions: NDArray[np.float64],
    ax: "Axes | None" = None,
    *,
    baseline: NDArray[np.float64] | None = None,
    x_label: str = "events in the response",
    letter: str = "r",
) -> "Axes":
    """Stacked bars of `fractions`, which is groups x lengths x 3. NaN leaves a bar out.

    `baseline`, groups x lengths, marks on each bar what the first fraction is after shuffling.
    """
    ax = axes_or_new(ax)
    places = np.arange(len(groups))[:, np.newaxis] * (len(lengths) + SPACE) + np.arange(len(lengths))
    heights = np.nan_to_num(fractions).reshape(-1, 3).T
    bottoms = heights.cumsum(axis=0) - heights
    handles: list[Any] = [
        ax.bar(places.ravel(), height, 0.85, bottom, color=shade)
        for height, bottom, shade in zip(heights, bottoms, (colour(4), colour(1), GREY), strict=True)
    ]
    names = [f"{letter}{number}: {part}" for number, part in enumerate(PARTS, 1)]
    if baseline is not None:
        handles += ax.plot(places.ravel(), baseline.ravel(), "k.", clip_on=False)
        names.append(f"{letter}1 after shuffling")
    step = max(1, -(-places.size // MOST_TICKS))
    ax.set_xticks(places[:, ::step].ravel(), [str(each) for each in lengths[::step]] * len(groups))
    for group, row in zip(groups, places, strict=True):
        ax.text(row.mean(), 1.02, group, ha="center", va="bottom", parse_math=False)
    ax.set(xlabel=x_label, ylabel="share of distinct responses", ylim=(0, 1))
    add_legend(ax, handles, names)
    return ax
