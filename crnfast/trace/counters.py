"""Three ways to count the keys of windows, a piece of a trace at a time."""

import numpy as np
from numpy.typing import NDArray

from crnfast.trace._coder import Coder, count_grams, count_in_bytes, nonzero_cells
from crnfast.trace._counts import add_counts
from crnfast.trace._key_table import KeyTable, lengthened
from crnfast.trace.keys import Coding, Keys, choose_coding
from crnfast.trace.stores import BATCH_EVENTS, Events
from crnfast.trace.walk import PIECE_EVENTS, Piece

Counts = NDArray[np.int64]

MOST_CARRIES = 1 << 18
MOST_GRAMS = 1 << 16
MOST_WINDOWS_PER_GRAM = 4
# A table of grams must be filled this many times over to repay adding it up.
WINDOWS_PER_CELL = 64


class KeyCounter:
    """Counts up to `n_windows` windows of any kind."""

    piece_events = PIECE_EVENTS

    def __init__(self, coding: Coding, n_windows: int) -> None:
        self._table = KeyTable(coding, n_windows)
        self._counts = np.zeros(self._table.capacity, np.int64)

    def add(self, piece: Piece) -> None:
        numbers = self._number(piece.events, piece.stride)
        add_counts(numbers, self._counts)

    def n_keys(self) -> int:
        return int(np.count_nonzero(self._counts))

    def merge(self, keys: Keys, counts: Counts) -> None:
        """Adds counted keys, which may be of another view or have fewer types."""
        n = keys.coding.n
        for place, chunk in keys.chunks():
            numbers = self._number(chunk.windows().ravel(), n)
            np.add.at(self._counts, numbers, counts[place])

    def result(self) -> tuple[Keys, Counts]:
        if self._table.is_dense:
            numbers = np.flatnonzero(self._counts != 0)
            return self._table.keys(numbers), self._counts[numbers]
        return self._table.keys(), self._counts[: len(self._table)]

    def _number(self, events: Events, stride: int) -> NDArray[np.uint32]:
        numbers = self._table.number(events, stride)
        if len(self._table) > len(self._counts):
            self._counts = lengthened(self._counts, self._table.capacity)
        return numbers


class ByteCounter:
    """Counts in one byte for every code, so that many codes fit in cache, and notes each carry of 256."""

    piece_events = BATCH_EVENTS

    def __init__(self, coding: Coding) -> None:
        self._coding = coding
        self._coder = Coder(coding)
        self._cells = np.zeros(coding.n_codes or 0, np.uint8)
        self._carries: list[NDArray[np.uint32]] = []
        self._n_carries = 0
        self._carried_codes = np.empty(0, np.uint32)
        self._carried = np.empty(0, np.int64)

    def add(self, piece: Piece) -> None:
        carries = count_in_bytes(self._coder, piece.events, self._coding.n, piece.stride, self._cells)
        if len(carries):
            self._carries.append(carries)
            self._n_carries += len(carries)
        if self._n_carries > max(MOST_CARRIES, len(self._carried)):
            self._sum_carries()

    def n_keys(self) -> int:
        return int(np.count_nonzero(self._cells))

    def result(self) -> tuple[Keys, Counts]:
        self._sum_carries()
        cells, carried_codes = self._cells, self._carried_codes
        # Lend 1 to the cells that carried, so that none of them is 0.
        remainders = cells[carried_codes]
        cells[carried_codes] = 1
        codes = nonzero_cells(cells)
        cells[carried_codes] = remainders
        counts = cells[codes].astype(np.int64)
        counts[codes.searchsorted(carried_codes)] += self._carried
        return Keys(self._coding, codes.view(np.uint64), np.empty(0, self._coding.dtype)), counts

    def _sum_carries(self) -> None:
        if not self._carries:
            return
        codes, times = np.unique(np.concatenate(self._carries), return_counts=True)
        every, places = np.unique(np.concatenate([self._carried_codes, codes]), return_inverse=True)
        carried = np.zeros(len(every), np.int64)
        np.add.at(carried, places, np.concatenate([self._carried, 256 * times]))
        self._carried_codes, self._carried, self._carries, self._n_carries = every, carried, [], 0


class GramCounter:
    """Counts short sliding windows of few types, several at a time.

    A run of `n + k - 1` events, a gram, holds `k` windows. So it is enough to count every k-th gram, and
    at the end to sum that table over the events that each of the `k` windows leaves out.
    """

    piece_events = BATCH_EVENTS

    def __init__(self, coding: Coding, per_gram: int) -> None:
        self._coding = coding
        self._per_gram = per_gram
        self._grams = np.zeros(coding.n_types ** (coding.n + per_gram - 1), np.uint32)
        self._left_over = np.zeros(coding.n_types**coding.n, np.uint32)
        self._sequences = np.zeros(len(self._left_over), np.int64)
        self._unsummed = 0

    def add(self, piece: Piece) -> None:
        if self._unsummed + piece.n_windows >= 2**32:
            self._sum_up()
        self._unsummed += piece.n_windows
        n, base, per_gram = self._coding.n, self._coding.n_types, self._per_gram
        count_grams(piece.events, n + per_gram - 1, per_gram, base, self._grams)
        if rest := piece.n_windows % per_gram:
            count_grams(piece.events[piece.n_windows - rest :], n, 1, base, self._left_over)

    def n_keys(self) -> int:
        return len(self._sequences)

    def result(self) -> tuple[Keys, Counts]:
        self._sum_up()
        coding = self._coding
        codes = np.flatnonzero(self._sequences)
        in_order = choose_coding(coding.n, "sequence", coding.n_types)
        counted = Keys(in_order, codes.view(np.uint64), np.empty(0, coding.dtype)), self._sequences[codes]
        return counted if coding.view == "sequence" else merged(coding, [counted])

    def _sum_up(self) -> None:
        for skipped in range(self._per_gram):
            grams = self._grams.reshape(self._coding.n_types**skipped, len(self._sequences), -1)
            self._sequences += np.einsum("ijk->j", grams)
        self._sequences += self._left_over
        self._grams[:] = self._left_over[:] = self._unsummed = 0


Counter = KeyCounter | ByteCounter | GramCounter


def merged(coding: Coding, parts: list[tuple[Keys, Counts]]) -> tuple[Keys, Counts]:
    counter = KeyCounter(coding, sum(len(keys) for keys, _ in parts))
    for keys, counts in parts:
        counter.merge(keys, counts)
    return counter.result()


def new_counter(coding: Coding, stride: int, n_windows: int) -> Counter:
    if stride == 1 and coding.dtype == np.uint8 and coding.n <= MOST_GRAMS.bit_length():
        for per_gram in range(MOST_WINDOWS_PER_GRAM, 0, -1):
            if coding.n_types ** (coding.n + per_gram - 1) <= min(MOST_GRAMS, n_windows // WINDOWS_PER_CELL):
                return GramCounter(coding, per_gram)
    return ByteCounter(coding) if coding.is_dense_for(n_windows) else KeyCounter(coding, n_windows)
