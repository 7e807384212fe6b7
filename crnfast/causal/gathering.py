"""Walks several traces, and shares their pieces among threads that each gather into their own tables."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Protocol, Self, TypeVar

from crnfast._runtime.progress import progress
from crnfast.trace.stores import BATCH_EVENTS
from crnfast.trace.threads import in_order
from crnfast.trace.walk import Batched, Piece, walk

BUNDLE_EVENTS = 1 << 21
# Tables are merged key by key, so threads start only if keys have come this many times on average.
REPEATS_FOR_THREADS = 32


class Gatherer(Protocol):
    def add(self, piece: Piece) -> None: ...
    def n_keys(self) -> float:
        """How many keys `absorb` would have to look up. Infinite if it cannot be used."""

    def absorb(self, other: Self) -> None: ...


AnyGatherer = TypeVar("AnyGatherer", bound=Gatherer)


def walk_all(
    traces: Sequence[Batched], length: int, stride: int, label: str, piece_events: int = BATCH_EVENTS
) -> Iterator[tuple[int, Piece]]:
    """Each piece of each trace, after the trace's index."""
    done = 0
    with progress(label, sum(map(len, traces))) as report:
        for index, trace in enumerate(traces):
            for piece in walk(trace, length, stride, piece_events):
                yield index, piece
                report(done + piece.start)
            done += len(trace)


def bundled(pieces: Iterable[tuple[int, Piece]], n_events: int) -> Iterator[list[tuple[int, Piece]]]:
    """Lists of pieces that cover about `n_events`: enough to repay a thread's turn."""
    bundle, size = [], 0
    for index, piece in pieces:
        bundle.append((index, piece))
        size += piece.n_windows * piece.stride
        if size >= n_events:
            yield bundle
            bundle, size = [], 0
    if bundle:
        yield bundle


def repays_threads(gatherer: Gatherer, n_windows: int) -> bool:
    return gatherer.n_keys() * REPEATS_FOR_THREADS <= n_windows


def gather(
    new: Callable[[], AnyGatherer],
    pieces: Iterable[tuple[int, Piece]],
    threads: int | None,
    bundle_events: int | None = None,
) -> AnyGatherer:
    """One gatherer that has had all the pieces, in any order."""
    bundles = bundled(pieces, bundle_events or BUNDLE_EVENTS)
    whole, n_windows, next_look = new(), 0, 0
    for bundle in bundles:
        for _, piece in bundle:
            whole.add(piece)
            n_windows += piece.n_windows
        # Counting the keys may take a while, so that waits until the windows have doubled.
        if threads != 1 and n_windows >= next_look:
            if repays_threads(whole, n_windows):
                break
            next_look = 2 * n_windows
    idle = [whole]

    def work(bundle: list[tuple[int, Piece]]) -> None:
        try:
            own = idle.pop()
        except IndexError:
            own = new()
        for _, piece in bundle:
            own.add(piece)
        idle.append(own)

    for _ in in_order(work, bundles, threads):
        pass
    whole = idle.pop()
    while idle:
        whole.absorb(idle.pop())
    return whole
