"""Sums the events in the responses of chosen windows, and in the flanks around those windows.

| far | near |    window    | near | far |      Each flank has `reach` events.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crnfast.causal import gathering
from crnfast.causal._surroundings import add_surroundings
from crnfast.causal.gathering import gather, walk_all
from crnfast.trace import Trace
from crnfast.trace.stores import BATCH_EVENTS, Events
from crnfast.trace.walk import Piece, count_windows, total_windows

Reals = NDArray[np.float64]
Integers = NDArray[np.int64]
# Takes a piece of sliding frames. Gives the chosen frames' starts, and for each row its slice of them.
Finder = Callable[[Piece], tuple[Integers, Integers]]

# As in csrc/surroundings.h.
NEAR_BEFORE, NEAR_AFTER, FAR, OBSERVED, VARIANCE = range(N_SUMS := 5)
N_WINDOWS, SUM_OF_SQUARES, SUM_OF_FOURTHS = range(N_WEIGHTS := 3)

# Longer flanks are less noisy, and shorter ones follow steeper drift.
LEAST_REACH, REACH_PER_EVENT = 50, 4
# Weights are counted in floats, which are exact up to here.
LONGEST_REACH = 1 << 24
# Stretches of the trace are dealt in turn to this many folds.
N_FOLDS, USUAL_STRETCHES = 16, 128
# The weights of a piece should stay in cache, but frames that overlap across its ends should be few.
PIECE_EVENTS, FRAMES_PER_PIECE = 1 << 16, 32
# Where few events are weighed, or the sums are far larger than the cache, pieces are longer.
LONGEST_PIECE_EVENTS, LARGE_SUMS_BYTES = 1 << 23, 1 << 19
# A step weighs one event for one row. This many are few enough for Ctrl-C to wait for.
STEPS_PER_BUNDLE = 1 << 25


class Frame(NamedTuple):
    """A window of `span` events, with its response of `length` at `offset`, and its flanks."""

    span: int
    offset: int
    length: int
    reach: int

    @property
    def margin(self) -> int:
        return 2 * self.reach

    @property
    def size(self) -> int:
        return self.span + 2 * self.margin

    def closer(self) -> "Frame":
        """With flanks of half the length, though none shorter than the window."""
        return self._replace(reach=max(self.span, self.reach // 2))

    @property
    def piece_events(self) -> int:
        return max(PIECE_EVENTS, min(FRAMES_PER_PIECE * self.size, LONGEST_PIECE_EVENTS), self.size)


def default_reach(traces: Sequence[Trace], span: int) -> int:
    """Shortened where the flanks would leave out over half of a typical trace, but never below `span`."""
    lengths = np.sort([len(trace) for trace in traces])
    typical = int(lengths[lengths.cumsum().searchsorted(lengths.sum() / 2)])
    return max(span, min(max(LEAST_REACH, REACH_PER_EVENT * span), (typical - span) // 8))


def stretch_of(traces: Sequence[Trace], frame: Frame) -> int:
    """At least a frame, or a window where some fold would otherwise be empty, and at most a piece."""
    n_frames = total_windows(traces, frame.size, 1)
    usual = max(frame.size, n_frames // USUAL_STRETCHES)
    return max(frame.span, min(usual, -(-n_frames // N_FOLDS), frame.piece_events))


class Sums:
    """`sums` is folds x rows x columns x N_SUMS, and `weights` folds x rows x N_WEIGHTS.

    `shape` is the rows and columns, and `columns` gives each event type's column. Without a `stretch`
    there is one fold.
    """

    def __init__(
        self,
        frame: Frame,
        find: Finder,
        shape: tuple[int, int],
        columns: NDArray[np.uint32],
        stretch: int | None,
    ) -> None:
        self._frame, self._find, self._columns, self._stretch = frame, find, columns, stretch
        n_folds = N_FOLDS if stretch else 1
        self.sums = np.zeros((n_folds, *shape, N_SUMS))
        self.weights = np.zeros((n_folds, shape[0], N_WEIGHTS))

    def add(self, piece: Piece) -> None:
        stretch, first = self._stretch, 0
        while first < piece.n_windows:
            start, count, fold = piece.start + first, piece.n_windows - first, 0
            if stretch:
                count, fold = min(count, stretch - start % stretch), start // stretch % N_FOLDS
            events = piece.events[first : first + count - 1 + self._frame.size]
            starts, bounds = self._find(Piece(start, events, count, 1))
            if len(starts):
                sums, weights = self.sums[fold], self.weights[fold]
                add_surroundings(events, self._columns, self._frame, starts, bounds, sums, weights)
            first += count

    def n_keys(self) -> float:
        return 0

    def absorb(self, other: "Sums") -> None:
        self.sums += other.sums
        self.weights += other.weights


def piece_events_for(frame: Frame, shape: tuple[int, int], steps_per_event: float) -> int:
    if 8 * N_SUMS * shape[0] * shape[1] > LARGE_SUMS_BYTES:
        wanted = min(LONGEST_PIECE_EVENTS, 2 * STEPS_PER_BUNDLE / steps_per_event)
    else:
        wanted = min(BATCH_EVENTS, PIECE_EVENTS / steps_per_event)
    return max(frame.piece_events, int(wanted))


@dataclass(frozen=True)
class Rebatched:
    """A trace in batches of another size."""

    trace: Trace
    size: int

    def __len__(self) -> int:
        return len(self.trace)

    def event_batches(self) -> Iterator[Events]:
        return (chunk.events for chunk in self.trace.chunks(self.size))


def collect(
    new: Callable[[], Sums],
    traces: Sequence[Trace],
    frame: Frame,
    threads: int | None,
    piece_events: int,
    *,
    steps_per_event: float = 1,
    stride: int = 1,
) -> Sums:
    """Sums over all frames that fit. The traces are numbered end to end, each from a multiple of `stride`."""
    batched = traces if piece_events <= BATCH_EVENTS else [Rebatched(each, piece_events) for each in traces]
    offsets = [
        0,
        *accumulate(-(-count_windows(len(each), frame.size, 1) // stride) * stride for each in traces),
    ]

    def pieces() -> Iterator[tuple[int, Piece]]:
        for index, piece in walk_all(
            batched, frame.size, 1, f"comparing responses of {frame.length:,}", piece_events
        ):
            yield index, piece._replace(start=offsets[index] + piece.start)

    bundle = min(gathering.BUNDLE_EVENTS, int(STEPS_PER_BUNDLE / steps_per_event) + 1)
    return gather(new, pieces(), threads, bundle)
