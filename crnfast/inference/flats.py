"""Finds the candidates to keep when the true reactions span less than all candidates do.

A flat is the set of all the candidates in the span of some of them.
"""

import math
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crnfast.inference.candidates import Vectors
from crnfast.inference.cones import Span, unit
from crnfast.inference.points import Points
from crnfast.model.definition import Floats

MOST_TRIED = 300
# The distance from a flat within which a point without noise lies in it.
EXACT = 1e-8
# The degrees of Student's law for the noise. One variance that is too small must not add a rank.
TAILS = 8
# The chi-square from which a point counts in full, as the sign of a reaction that few experiments have.
GROSS = 100


class Flats(NamedTuple):
    """Flats of one rank, the best first. `misfits` has each point's deviance for its distance from each."""

    rank: int
    members: NDArray[np.bool_]
    misfits: Floats

    def shares(self, counts: Floats) -> Floats:
        """The posterior probability of each flat."""
        scores = -0.5 * self.misfits @ counts
        weights: Floats = np.exp(scores - scores.max())
        return weights / float(weights.sum())


def nearest_flats(vectors: Vectors, points: Points, rank: int) -> Flats:
    """Tries the flats of the candidates that lie nearest to the points' leading directions."""
    span = Span(vectors.tolist())
    frame = np.linalg.qr(vectors[span.basis].T.astype(float))[0]
    directions, (rows, covariances) = unit(vectors @ frame), points.times(frame)
    away = np.linalg.eigh(rows.T @ rows)[1][:, : len(span) - rank]
    nearest = np.argsort(np.linalg.norm(directions @ away, axis=1).round(12), kind="stable")
    n_tried = max(
        n for n in range(rank, min(len(vectors), MOST_TRIED) + 1) if math.comb(n, rank) <= MOST_TRIED
    )
    if rank:
        greedy = nearest[Span(vectors[nearest].tolist(), rank).basis]
        subsets = np.array([greedy, *combinations(nearest[:n_tried], rank)])
        _, widths, axes = np.linalg.svd(directions[subsets])
        normals = axes[widths[:, -1] >= min(1e-10, widths[0, -1]), rank:]
    else:
        normals = np.eye(len(span))[None]
    members, distinct = np.unique(
        np.abs(normals @ directions.T).max(axis=1) < 1e-11, axis=0, return_index=True
    )
    misfits = np.empty((len(distinct), len(rows)))
    for misfit, normal in zip(misfits, normals[distinct], strict=True):
        off = rows @ normal.T
        weighted = off
        if covariances is not None:
            weighted = np.linalg.solve(normal @ covariances @ normal.T, off[:, :, None])[:, :, 0]
        misfit[:] = (off * weighted).sum(axis=1)
    if covariances is not None:
        mild = (TAILS + len(span) - rank) * np.log1p(misfits / TAILS)
        misfits = np.where(misfits < GROSS, mild, misfits)
    order = np.argsort(misfits.sum(axis=1), kind="stable")
    if covariances is None:  # The noise is then judged from the best fit.
        misfits /= max(misfits[order[0]].mean() / (len(span) - rank), EXACT**2)
    return Flats(rank, members[order], misfits[order])


def smallest_flats(vectors: Vectors, points: Points, full_rank: int) -> Flats | None:
    """The flats of the lowest rank that holds the points, within their noise if any. None if that is full."""
    n, found, misfit = len(points.rows), None, 0.0
    if points.covariances is None:
        widths = np.linalg.svd(points.rows, compute_uv=False)
        for rank in range(int((widths > EXACT * math.sqrt(n)).sum()), full_rank):
            flats = nearest_flats(vectors, points, rank)
            inside = vectors[flats.members[0]].astype(float)
            if np.abs(points.rows - points.rows @ np.linalg.pinv(inside) @ inside).max() < EXACT:
                return flats
        return None
    for rank in range(full_rank - 1, -1, -1):
        flats = nearest_flats(vectors, points, rank)
        # A dimension that holds only noise adds about n, give or take 1.2 sqrt(n), if its size is right.
        if flats.misfits[0].sum() - misfit > 1.05 * n + 4.8 * math.sqrt(n) + 4:
            break
        found, misfit = flats, flats.misfits[0].sum()
    return found
