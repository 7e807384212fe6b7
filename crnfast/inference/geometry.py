"""Blocks: the regions in which all points lie in the same cones."""

import math
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from crnfast._runtime.arguments import finite_number
from crnfast.errors import ArgumentError, SimulationError, TooLargeError
from crnfast.inference._cones import simplex_integrals
from crnfast.inference.candidates import read_candidates
from crnfast.inference.cones import Cones, Indices, Table, log_gamma_constant, merge_parallel, unit
from crnfast.model.definition import Floats

# Gauss nodes along each edge of a simplex, by rank: for fitting, and for the figures that are reported.
ROUGH = {1: 1, 2: 32, 3: 16, 4: 7, 5: 7, 6: 7}
FINE = {1: 1, 2: 256, 3: 128, 4: 56, 5: 16, 6: 9}
MAX_BLOCK_RANK = 8
MOST_BLOCKS = 20_000
STEP = 1e-6  # From a wall into the block beside it.


class Block(NamedTuple):
    """`masses` has the share of each of `cones` that lies in the block. `rays` are its edges, by species."""

    cones: tuple[tuple[int, ...], ...]
    masses: Floats
    rays: Floats


class Region:
    """The block that `holders`, which are all the cones around the point `inside`, have in common."""

    def __init__(self, cones: Cones, holders: Indices, inside: Floats) -> None:
        if cones.rank > MAX_BLOCK_RANK:
            raise TooLargeError(f"blocks are built up to rank {MAX_BLOCK_RANK}; use weights='density'")
        self._cones, self.holders = cones, holders
        sides = np.unique(cones.sides[holders])
        self.walls = unit(cones.normals[sides // 2] * (1 - 2 * (sides % 2))[:, None])
        # Cut across, the block is a polytope: the points at which one cone's rate constants sum to 1.
        to_rates, rays = cones.inverses(holders[0]), cones.rays[cones.members[holders[0]]]
        bounds, rates = self.walls @ rays.T, to_rates @ inside
        corners = _corners(bounds, rates / rates.sum())
        if (self.walls @ inside).min() < 1e-4:  # Corners are inexact when seen from beside a wall.
            corners = _corners(bounds, corners.mean(axis=0))
        self.rays = corners @ rays
        self._simplices = self.rays[_triangulate(corners[:, 1:])]
        self._sizes = np.abs(np.linalg.det(self._simplices))

    def volume(self) -> float:
        """On the scale of `Cones.volumes`."""
        assert self._cones.height is not None
        return float((self._sizes / (self._simplices @ self._cones.height).prod(axis=1)).sum())

    def masses(self, holders: Indices, alpha: float | None, orders: dict[int, int]) -> Floats:
        """The share of each of these cones that lies in the block: by volume, or under Gamma(alpha) rates."""
        cones = self._cones
        if alpha is None:
            return self.volume() / cones.volumes[holders]
        rule = _gauss_rule(cones.rank, orders[cones.rank])
        integrals = simplex_integrals(cones.inverses(holders), self._simplices, self._sizes, *rule, alpha)
        return math.exp(log_gamma_constant(cones.rank, alpha)) * integrals / cones.sizes[holders]

    def neighbours(self) -> Iterator[Floats]:
        """A point just past the middle of each face."""
        rays = unit(self.rays)
        for wall, touches in zip(self.walls, np.abs(self.walls @ rays.T) < 1e-9, strict=True):
            n_needed = self._cones.rank - 1
            if touches.sum() >= n_needed > 0 and np.linalg.matrix_rank(rays[touches], 1e-8) == n_needed:
                yield unit(rays[touches].mean(axis=0) - STEP / 10 * wall)


def _corners(bounds: Floats, inside: Floats) -> Floats:
    """The vertices of the x with `bounds @ x >= 0` that sum to 1."""
    if len(inside) == 1:
        return np.ones((1, 1))
    slopes, offsets = bounds[:, 1:] - bounds[:, :1], bounds[:, 0]
    if len(inside) == 2:
        rising, falling = slopes[:, 0] > 0, slopes[:, 0] < 0
        ends = (-offsets[rising] / slopes[rising, 0]).max(), (-offsets[falling] / slopes[falling, 0]).min()
        points = np.array(ends)[:, None]
    else:
        from scipy.spatial import HalfspaceIntersection

        points = HalfspaceIntersection(-np.column_stack([slopes, offsets]), inside[1:]).intersections
        # A vertex on more walls than it needs may come several times.
        gaps = np.abs(points[:, None] - points).max(axis=2)
        points = points[(gaps < 1e-10).argmax(axis=1) == np.arange(len(points))]
    return np.column_stack([1 - points.sum(axis=1), points])


def _triangulate(points: Floats) -> Any:
    if len(points) == points.shape[1] + 1:
        return np.arange(len(points))[None]
    from scipy.spatial import Delaunay

    # Joggling gives a sound triangulation where many points share a sphere. The sizes use the true points.
    return Delaunay(points, qhull_options="QJ Qbb").simplices


@cache
def _gauss_rule(rank: int, order: int) -> tuple[Floats, Floats]:
    """Nodes and weights on a simplex, from a cube. The map by sin^2 smooths the roots at the faces."""
    roots, weights = np.polynomial.legendre.leggauss(order)
    angles = np.pi / 4 * (roots + 1)
    cuts, widths = np.sin(angles) ** 2, np.pi / 4 * weights * np.sin(2 * angles)
    nodes, masses = np.ones((1, 1)), np.ones(1)
    for done in range(rank - 1):
        earlier = (nodes[:, :, None] * cuts).reshape(done + 1, -1)
        nodes = np.vstack([earlier, np.tile(1 - cuts, len(masses))])
        masses = np.outer(masses, widths * cuts**done).ravel()
    return nodes, masses


def checked_alpha(alpha: float, weights: str, rank: int) -> float:
    alpha, most = finite_number("alpha", alpha), 4 if weights == "gamma" else 20
    if not 0.5 <= alpha <= most:
        raise ArgumentError(f"alpha must be from 0.5 to {most} for {weights} weights, not {alpha:g}")
    if weights == "gamma" and rank not in ROUGH:
        raise TooLargeError(f"gamma blocks go up to rank {max(ROUGH)}, not {rank}; use weights='density'")
    return alpha


def _holders(cones: Cones, point: Floats) -> Indices:
    return cones.table(point, tolerance=0).cones()


def _into(cones: Cones, cone: int, point: Floats) -> Floats:
    """A point of the cone that is next to `point`, and in general on no wall."""
    uneven = np.exp(np.arange(cones.rank) / np.pi)
    return unit(point + STEP * unit(uneven @ unit(cones.rays[cones.members[cone]])))


class Occupied:
    """The blocks of the points of a table, each built once."""

    def __init__(self, cones: Cones, points: Floats, table: Table, on_wall: Iterable[int]) -> None:
        self._cones, self._points, self._table, self._on_wall = cones, points, table, set(on_wall)
        order = np.argsort(table.points, kind="stable")
        self._entries = np.split(order, np.cumsum(np.bincount(table.points, minlength=len(points)))[:-1])
        self._cone_of_entry = table.cones()
        self._regions: dict[bytes, Region] = {}

    def _region(self, holders: Indices, point: Floats) -> Region:
        if (key := holders.tobytes()) not in self._regions:
            self._regions[key] = Region(self._cones, holders, point)
        return self._regions[key]

    def masses(self, alpha: float | None, orders: dict[int, int], wanted: Floats | None = None) -> Floats:
        """For each entry whose cone is `wanted`, the mass of the point's block in that cone.

        A point on a wall has a block beside it in each cone. It gets the mean density there, times the size
        of the first such block.
        """
        values = np.zeros(len(self._cone_of_entry))
        known: dict[tuple[Region, bytes], Floats] = {}
        for k, entries in enumerate(self._entries):
            holders, point, first = self._cone_of_entry[entries], self._points[k], None
            todo = np.ones(len(holders), bool) if wanted is None else wanted[holders] > 0
            while todo.any():
                scale, inside = 1.0, todo
                if k in self._on_wall:
                    beside = _into(self._cones, holders[todo.argmax()], point)
                    region = self._region(_holders(self._cones, beside), beside)
                    inside = todo & np.isin(holders, region.holders)
                    size = region.volume() if self._cones.height is not None else _solid_size(region)
                    first = first or size
                    scale = first / size
                else:
                    region = self._region(holders, point)
                if (key := (region, holders[inside].tobytes())) not in known:
                    known[key] = region.masses(holders[inside], alpha, orders)
                values[entries[inside]] = scale * known[key]
                todo = todo & ~inside
        return values


def _solid_size(region: Region) -> float:
    """Nearly the solid angle, if the block is narrow."""
    return float(np.abs(np.linalg.det(unit(region._simplices))).sum())


def all_blocks(cones: Cones, alpha: float | None) -> list[Block]:
    """Walks from block to block across their faces, until every cone is filled."""
    blocks, seen, filled = [], set(), np.zeros(len(cones))
    points = [_into(cones, 0, unit(cones.rays[cones.members[0]].mean(axis=0)))]
    while points:
        point = points.pop()
        holders = _holders(cones, point)
        if len(holders) and holders.tobytes() not in seen:
            seen.add(holders.tobytes())
            if len(seen) > MOST_BLOCKS:
                raise TooLargeError(f"there are over {MOST_BLOCKS:,} blocks; give fewer candidates")
            region = Region(cones, holders, point)
            masses = region.masses(holders, alpha, FINE if len(cones) <= 20 else ROUGH)
            filled[holders] += masses
            blocks.append(Block(tuple(map(cones.candidates, holders)), masses, region.rays @ cones.embedding))
            points += region.neighbours()
    if (worst := np.abs(filled - 1).max()) > (1e-7 if alpha is None else 1e-2):
        raise SimulationError(f"the blocks found miss a cone's mass by {worst:.1g}; give fewer candidates")
    return sorted(blocks, key=lambda block: block.cones)


def blocks(
    candidates: Any, *, weights: str = "volume", alpha: float = 1.5, species: Iterable[str] | None = None
) -> list[Block]:
    """All the blocks of some candidates, with their masses by "volume" or by "gamma" weights."""
    vectors = read_candidates(candidates, species)[0]
    cones = Cones(vectors, np.array([group[0] for group in merge_parallel(vectors)]))
    by_volume = cones.weighting(weights) == "volume"
    return all_blocks(cones, None if by_volume else checked_alpha(alpha, "gamma", cones.rank))
