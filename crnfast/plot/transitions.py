"""Heat maps of which event follows which."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from crnfast.plot.axes import axes_or_new, name_ticks

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# A ratio of counts that are both below this is mostly noise.
FEWEST_PAIRS = 5
RATIO_TICKS = {-2: "a quarter or less", -1: "half", 0: "as in random order", 1: "twice", 2: "4 times or more"}


def plot_transitions(
    names: Sequence[str], probabilities: NDArray[np.float64], ax: "Axes | None" = None
) -> "Axes":
    ax = axes_or_new(ax)
    _heat_map(ax, names, probabilities, cmap="Blues", vmin=0).set_label("probability of the next event")
    return ax


def plot_transition_ratios(
    names: Sequence[str], counts: NDArray[np.int64], expected: NDArray[np.float64], ax: "Axes | None" = None
) -> "Axes":
    """Each count against its expected value. Pairs that are too rare to judge are grey."""
    ax = axes_or_new(ax)
    ratios = np.log2(np.maximum(counts / expected, 2.0**-3))
    ratios[np.maximum(counts, expected) < FEWEST_PAIRS] = np.nan
    bar = _heat_map(ax, names, ratios, cmap="RdBu_r", vmin=min(RATIO_TICKS), vmax=max(RATIO_TICKS))
    bar.set_ticks(list(RATIO_TICKS), labels=list(RATIO_TICKS.values()))
    return ax


def _heat_map(ax: "Axes", names: Sequence[str], values: NDArray[np.float64], **style: Any) -> Any:
    """Returns the colour bar."""
    image = ax.imshow(values if values.size else [[np.nan]], interpolation="none", aspect="auto", **style)
    name_ticks(ax.xaxis, names, rotation=45, ha="right", rotation_mode="anchor")
    name_ticks(ax.yaxis, names)
    ax.set(xlabel="next event", ylabel="event", facecolor="0.8")
    return ax.figure.colorbar(image, ax=ax)
