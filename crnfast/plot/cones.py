"""Directions of points among labelled rays, and the cones that the rays span."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Floats = NDArray[np.float64]

MOST_LABELS = 10


def plot_cones(
    rays: Floats,
    names: Sequence[str],
    points: Floats,
    cones: Mapping[tuple[int, ...], float],
    height: Floats | None = None,
    strays: Sequence[int] | NDArray[np.int64] = (),
    ax: "Axes | None" = None,
) -> "Axes":
    """Draws where rays and points cut the plane `height @ x == 1`, or else the unit sphere.

    `cones` gives the weight of each set of rays. With more than two dimensions to show, the view is along
    the principal axes of those rays, so a point may seem inside a cone that does not hold it.
    """
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(layout="constrained")[1]
    rays, cuts = _cut(rays, height), _cut(points, height)
    in_cones = sorted({ray for cone in cones for ray in cone})
    centre = rays[in_cones].mean(axis=0)
    # The other rays count for little, and only settle the view where the cones leave it open.
    spread = np.vstack([rays[in_cones] - centre, 1e-3 * (rays - centre)])
    view = np.zeros((rays.shape[1], 2))
    view[:, : rays.shape[1]] = np.linalg.svd(spread, full_matrices=False)[2][:2].T

    def flat(rows: Floats) -> Floats:
        return np.asarray((rows - centre) @ view)

    along = np.linspace(0, 1, 33)[:, None]
    for number, (cone, weight) in enumerate(cones.items()):
        gap = np.full((1, rays.shape[1]), np.nan)
        edges = [np.vstack([rays[a] + along * (rays[b] - rays[a]), gap]) for a, b in combinations(cone, 2)]
        line = flat(_cut(np.vstack(edges or [gap]), height))
        ax.plot(*line.T, color=f"C{number}", linewidth=0.5 + 2 * weight, label=f"cone of weight {weight:.2g}")
    is_stray = np.isin(np.arange(len(cuts)), strays)
    ax.plot(*flat(cuts[~is_stray]).T, "k.", markersize=4, label="data")
    if is_stray.any():
        ax.plot(*flat(cuts[is_stray]).T, "rx", label="outside every cone")
    ax.plot(*flat(rays).T, "o", color="0.3", markerfacecolor="white", label="candidates")
    for ray in range(len(rays)) if len(rays) <= MOST_LABELS else in_cones:
        ax.annotate(
            names[ray],
            tuple(flat(rays[ray])),
            (0, 6),
            textcoords="offset points",
            ha="center",
            size=8,
            parse_math=False,
        )
    ax.margins(0.15)
    ax.set(xticks=[], yticks=[])
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return ax


def _cut(rows: Floats, height: Floats | None) -> Floats:
    """NaN for a row that misses the plane."""
    lengths = np.linalg.norm(rows, axis=1) if height is None else rows @ height
    return rows / np.where(lengths > 0, lengths, np.nan)[:, None]
