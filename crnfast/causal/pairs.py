"""Counts the pairs of keys in the earlier and the later part of windows."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from crnfast.causal.gathering import gather, walk_all
from crnfast.causal.plan import Part, total_windows, widest
from crnfast.trace import Trace
from crnfast.trace._key_table import KeyTable
from crnfast.trace.counters import Counted, merged, new_counter
from crnfast.trace.counting import count_keys
from crnfast.trace.keys import Coding, Keys, choose_coding
from crnfast.trace.walk import Piece

Integers = NDArray[np.int64]

# A table's numbers are below this, so two fit in one code.
MOST_KEYS = 2**32 - 1
FEW_CODES = 1 << 16


class Side(NamedTuple):
    """One part's keys, the windows that have each, and for each distinct pair the index of its key."""

    keys: Keys
    counts: Integers
    of_pair: Integers


class Pairs(NamedTuple):
    earlier: Side
    later: Side
    joint: Integers


class PairCounter:
    """Numbers each part's keys, and counts the two numbers as if they were a window of two events."""

    def __init__(self, parts: tuple[Part, Part], n_types: int, n_windows: int) -> None:
        self._parts = parts
        self._tables = [KeyTable(part.coding(n_types), n_windows) for part in parts]
        self._is_dense = all(table.is_dense for table in self._tables)
        self._coding = choose_coding(
            2, "sequence", max(map(len, self._tables)) if self._is_dense else MOST_KEYS
        )
        self._counter = new_counter(self._coding, 2, n_windows)
        self._absorbed: list[Counted] = []

    def add(self, piece: Piece) -> None:
        numbers = np.empty((piece.n_windows, 2), self._coding.dtype)
        for column, (table, part) in enumerate(zip(self._tables, self._parts, strict=True)):
            numbers[:, column] = table.number(part.of(piece).events, piece.stride)
        self._counter.add(Piece(0, numbers.ravel(), piece.n_windows, 2))

    def n_keys(self) -> float:
        return self._counter.n_keys()

    def absorb(self, other: "PairCounter") -> None:
        keys, counts = other._counter.result()
        codes = np.zeros(len(keys), np.uint64)
        for own, others, numbers in zip(
            self._tables, other._tables, _split(keys, keys.coding.n_types), strict=True
        ):
            codes *= np.uint64(self._coding.n_types)
            for place, chunk in others.keys(numbers).chunks():
                codes[place] += own.number(chunk.windows().ravel(), chunk.coding.n)
        self._absorbed.append((Keys(self._coding, codes, keys.store), counts))

    def result(self) -> Pairs:
        counted = self._counter.result()
        keys, counts = merged(self._coding, [counted, *self._absorbed]) if self._absorbed else counted
        joint, sides = counts.astype(np.int64, copy=False), []
        for table, numbers in zip(self._tables, _split(keys, self._coding.n_types), strict=True):
            used, totals, index = _totals(numbers, len(table), joint)
            sides.append(Side(table.keys(used), totals, index))
        return Pairs(sides[0], sides[1], joint)


def count_pairs(traces: Sequence[Trace], parts: tuple[Part, Part], stride: int, threads: int | None) -> Pairs:
    earlier, later = parts
    length, n_types = later.offset + later.length, widest(traces).n_types
    whole = choose_coding(length, "sequence", n_types)
    is_sequence = later.offset == earlier.length and all(part.view == "sequence" for part in parts)
    if is_sequence and whole.n_codes and whole.n_codes < 2**63 and len(traces) == 1:
        return _from_sequences(
            count_keys(traces[0], whole, stride, threads), earlier.coding(n_types), later.coding(n_types)
        )
    n_windows = total_windows(traces, length, stride)
    pieces = walk_all(traces, length, stride, "counting pairs")
    return gather(lambda: PairCounter(parts, n_types, n_windows), pieces, threads).result()


def _from_sequences(counted: Counted, earlier: Coding, later: Coding) -> Pairs:
    """A whole window's code holds the digits of the earlier part, and then those of the later."""
    keys, counts = counted
    joint, sides = counts.astype(np.int64, copy=False), []
    for coding, codes in zip((earlier, later), _split(keys, later.n_types**later.n), strict=True):
        used, totals, index = _totals(codes, coding.n_types**coding.n, joint)
        sides.append(Side(Keys(coding, used.view(np.uint64), keys.store), totals, index))
    return Pairs(sides[0], sides[1], joint)


def _split(keys: Keys, base: int) -> tuple[Integers, Integers]:
    high: NDArray[Any] = keys.entries // np.uint64(base)
    return high.view(np.int64), (keys.entries - high * np.uint64(base)).view(np.int64)


def _totals(numbers: Integers, bound: int, joint: Integers) -> tuple[Integers, Integers, Integers]:
    """The distinct `numbers`, all below `bound`, the sum of `joint` for each, and each number's index."""
    if bound > max(FEW_CODES, 8 * len(numbers)):
        used, index = np.unique(numbers, return_inverse=True)
        return used, _totals(index, len(used), joint)[1], index
    totals = np.zeros(bound, np.int64)
    np.add.at(totals, numbers, joint)
    used = np.flatnonzero(totals != 0)
    if len(used) == bound:
        return used, totals, numbers
    places = np.empty(bound, np.int64)
    places[used] = np.arange(len(used))
    return used, totals[used], places[numbers]
