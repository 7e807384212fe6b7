"""Sums the events in and around the windows that follow each of many causes."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from crnfast.causal import gathering
from crnfast.causal._surroundings import positions_by_row
from crnfast.causal.gathering import gather, walk_all
from crnfast.causal.surroundings import N_SUMS, PIECE_EVENTS, Frame, Reals, Sums
from crnfast.trace import Trace
from crnfast.trace.walk import Piece

# A step weighs one event for one cause. Causes are sampled to keep each window length within this.
MOST_STEPS = 1 << 30
# Short enough for Ctrl-C to wait for.
STEPS_PER_BUNDLE = 1 << 24
# Causes whose sums would take more memory than this, in each thread, wait for another pass.
BYTES_PER_PASS = 1 << 26
# Where few events are weighed, the cache is no concern and longer pieces take fewer calls.
SPARSE_PIECE_EVENTS = 1 << 18


class Followers:
    """`rows` gives each event type's cause, of which about `shares` of the events are used."""

    def __init__(self, sums: Sums, rows: NDArray[np.uint32], shares: Reals, seed: int) -> None:
        self.sums, self._rows, self._shares, self._seed = sums, rows, shares, seed

    def add(self, piece: Piece) -> None:
        margin = self.sums.frame.margin
        starts, edges = positions_by_row(piece.part(margin, 1).events, self._rows, len(self._shares))
        first, count = edges[:-1], np.diff(edges)
        if (self._shares < 1).any():
            # Consecutive events of a cause share their surroundings, so they are the cheapest sample.
            rounding, place = np.random.default_rng([self._seed, piece.start]).random((2, len(count)))
            kept = np.minimum(count, (self._shares * count + rounding).astype(np.int64))
            first, count = first + (place * (count - kept + 1)).astype(np.int64), kept
        self.sums.add(piece.events, starts + margin, np.column_stack([first, first + count]))

    def n_keys(self) -> float:
        return 0

    def absorb(self, other: "Followers") -> None:
        self.sums.absorb(other.sums)


def steps_of(traces: Sequence[Trace], frame: Frame, counts: NDArray[np.int64]) -> Reals:
    """At most how many steps causes with these counts take."""
    return (counts * float(frame.size)).clip(max=sum(map(len, traces))).astype(np.float64)


def affordable_shares(steps: Reals) -> Reals:
    """The share of each cause to use, such that rare ones are whole and the others take equal time."""
    ranked = np.sort(steps)
    levels = (MOST_STEPS - (ranked.cumsum() - ranked)) / np.arange(len(steps), 0, -1)
    too_many = np.flatnonzero(ranked > levels)
    return np.minimum(1, levels[too_many[0]] / steps) if len(too_many) else np.ones(len(steps))


def follow(
    traces: Sequence[Trace],
    frame: Frame,
    causes: Sequence[Sequence[int]],
    columns: NDArray[np.uint32],
    steps: Reals,
    shares: Reals,
    seed: int,
    threads: int | None,
) -> Iterator[tuple[Reals, Reals]]:
    """The sums and weights of each cause in turn. No event type may be in two causes."""

    def one_pass(chosen: slice) -> Sums:
        own = causes[chosen]
        rows = np.full(len(columns), len(own), np.uint32)
        for row, members in enumerate(own):
            rows[members] = row
        per_event = (steps * shares)[chosen].sum() / sum(map(len, traces))
        bundle = min(gathering.BUNDLE_EVENTS, int(STEPS_PER_BUNDLE / per_event) + 1)
        size = max(PIECE_EVENTS if per_event > 2 else SPARSE_PIECE_EVENTS, 32 * frame.size)
        walked = walk_all(traces, frame.size, 1, f"scanning windows of {frame.length:,}", size)
        # A piece's start seeds its sample, so the traces are numbered as if they followed one another.
        pieces = ((index, piece._replace(start=piece.start + (index << 64))) for index, piece in walked)
        return gather(
            lambda: Followers(Sums(frame, len(own), columns), rows, shares[chosen], seed),
            pieces,
            threads,
            bundle,
        ).sums

    per_pass = max(1, BYTES_PER_PASS // (8 * N_SUMS * (int(columns.max()) + 1)))
    for first in range(0, len(causes), per_pass):
        found = one_pass(slice(first, first + per_pass))
        yield from zip(found.sums, found.weights, strict=True)
