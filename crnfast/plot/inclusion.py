"""Probabilities of named candidates, as bars."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_BARS = 40


def plot_inclusion(
    names: Sequence[str],
    inclusion: NDArray[np.float64],
    support: NDArray[np.float64] | None = None,
    ax: "Axes | None" = None,
    doubtful: bool = False,
) -> "Axes":
    """Shows the highest, in their given order, with a mark for each `support`."""
    support = np.full(len(names), np.nan) if support is None else support
    shown = np.sort(np.argsort(-np.fmax(inclusion, support).round(3), kind="stable")[:MOST_BARS])
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(figsize=(6.4, 1.4 + 0.25 * len(shown)), layout="constrained")[1]
    rows = np.arange(len(shown))
    ax.barh(rows, inclusion[shown], color=np.where(inclusion[shown] > 0.5, "C0", "0.7"))
    ax.axvline(0.5, color="0.3", linestyle=":", linewidth=1)
    if has_support := not np.isnan(support).all():
        ax.plot(support[shown], rows, "kD", markersize=4, clip_on=False)
    ax.set_yticks(rows, [names[j] for j in shown], parse_math=False)
    label = "inclusion probability" + " (bars) and bootstrap support (marks)" * has_support
    ax.set(xlim=(0, 1), ylim=(len(shown) - 0.5, -0.5), xlabel=label)
    notes = [f"the highest {len(shown)} of {len(names)}"] * (len(shown) < len(names))
    ax.set_title("; ".join(notes + ["in doubt: see the warnings"] * doubtful), fontsize="medium")
    return ax
