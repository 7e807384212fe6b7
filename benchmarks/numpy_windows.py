"""The fastest NumPy versions found of the sliding-window statistics, with exact keys.

Codes are made in chunks that stay in cache, in the narrowest type that holds them. Few codes are counted
with `bincount`, and many by sorting. Keys too long for a word are hashed, sorted together with their
positions, which is five times faster than `argsort`, and then compared with their neighbours.
"""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

Array = NDArray[Any]

CHUNK = 1 << 16
MOST_DENSE_CODES = 1 << 24
MULTIPLIER = 0xD1342543DE82EF95


class Counted(NamedTuple):
    """`keys` are codes, or the positions of windows where codes would not be exact."""

    keys: Array
    counts: Array


class Answer(NamedTuple):
    n_selected: int
    n_distinct_queries: int
    n_distinct_responses: int
    fractions: tuple[float, ...]
    minimum: Array
    maximum: Array


def histogram(events: Array, n_types: int, n: int, view: str) -> Counted:
    code, n_codes = _coding(n_types, n, view)
    if n_codes is None:
        positions, is_first = _group_long_keys(events, n, view, code)
        firsts = np.flatnonzero(is_first)
        return Counted(positions[firsts], np.diff(firsts, append=len(positions)))
    if n_codes <= CHUNK:
        counts = sum(np.bincount(code(chunk), minlength=n_codes) for _, chunk in _chunks(events, n))
    elif n_codes <= MOST_DENSE_CODES:
        counts = np.zeros(n_codes, np.int64)
        for _, chunk in _chunks(events, n):
            np.add.at(counts, code(chunk), 1)
    else:
        codes = _all_codes(events, n, code)
        codes.sort()
        firsts = np.flatnonzero(np.concatenate([[True], codes[1:] != codes[:-1]]))
        return Counted(codes[firsts], np.diff(firsts, append=len(codes)))
    keys = np.flatnonzero(counts != 0)
    return Counted(keys, counts[keys])


def query(events: Array, n_types: int, members: list[int], least: int, n: int) -> Answer:
    """A causal, sliding query in the multiset view, with `n` events before and after."""
    code, n_codes = _coding(n_types, n, "multiset")
    is_member = np.zeros(n_types, np.uint8)
    is_member[members] = 1
    selected = _all_codes(events[:-n], n, lambda chunk: _sums(is_member.take(chunk), n) >= least)
    is_dense = n_codes is not None and n_codes <= MOST_DENSE_CODES
    if is_dense:
        numbers, n_numbers = _all_codes(events, n, code), n_codes
    else:
        positions, is_first = _group_long_keys(events, n, "multiset", _hasher(n_types, n, "multiset"))
        numbers = np.empty(len(positions), np.uint32)
        numbers[positions] = is_first.cumsum(dtype=np.uint32)
        n_numbers = np.count_nonzero(is_first) + 1

    queries, responses = np.zeros(n_numbers, bool), np.zeros(2 * n_numbers, bool)
    for start in range(0, len(selected), CHUNK):
        chosen = selected[start : start + CHUNK]
        queries[numbers[start : start + len(chosen)][chosen].astype(np.intp)] = True
        responses[(2 * numbers[start + n : start + n + len(chosen)] + chosen).astype(np.intp)] = True
    seen = np.flatnonzero(responses)
    inside = seen[seen & 1 == 1] >> 1
    n_shared = np.count_nonzero(responses[2 * inside])
    sizes = len(inside) - n_shared, len(seen) - len(inside) - n_shared, n_shared

    if is_dense and n_codes == (n + 1) ** (n_types - 1):
        counts = inside[:, np.newaxis] // (n + 1) ** np.arange(n_types - 1) % (n + 1)
        counts = np.column_stack([counts, n - counts.sum(axis=1)])
        ranges = counts.min(axis=0), counts.max(axis=0)
    else:
        ranges = _minima(events[n:], n_types, n, selected), _maxima(events[n:], n_types, n, selected)
    fractions = tuple(size / sum(sizes) for size in sizes)
    return Answer(np.count_nonzero(selected), np.count_nonzero(queries), len(inside), fractions, *ranges)


def _coding(n_types: int, n: int, view: str) -> tuple[Callable[[Array], Array], int | None]:
    """A function from events to the codes of their windows, and the number of codes if they are exact."""
    n_sequences = n_types**n
    n_tallies = (n + 1) ** (n_types - 1) if view == "multiset" else n_sequences
    n_codes = min(n_sequences, n_tallies)
    if n_codes > 2**64:
        return _hasher(n_types, n, view), None
    dtype = np.min_scalar_type(n_codes - 1)
    if n_tallies < n_sequences:
        weights = np.array([(n + 1) ** each for each in range(n_types - 1)] + [0], dtype)
        return lambda events: _sums(weights.take(events), n), n_codes

    def digits(events: Array) -> Array:
        columns = [events[k : len(events) - n + 1 + k] for k in range(n)]
        if view == "multiset":
            for last in range(1, n):
                for k in range(last, 0, -1):
                    pair = columns[k - 1 : k + 1]
                    columns[k - 1 : k + 1] = np.minimum(*pair), np.maximum(*pair)
        codes = columns[0].astype(dtype)
        for column in columns[1:]:
            codes *= n_types
            codes += column
        return codes

    return digits, n_codes


def _hasher(n_types: int, n: int, view: str) -> Callable[[Array], Array]:
    if view == "sequence":
        return lambda events: _sums(events * np.uint64(MULTIPLIER), n, MULTIPLIER)
    weights = np.random.default_rng(0).integers(0, 2**64, n_types, np.uint64)
    return lambda events: _sums(weights.take(events), n)


def _sums(values: Array, n: int, multiplier: int = 1) -> Array:
    """Sliding sums, or polynomials, by doubling the length. That is vectorised, and `cumsum` is not."""

    def joined(left: Array, left_length: int, right: Array, right_length: int) -> Array:
        left = left[: len(right) - left_length]
        if multiplier != 1:
            left = left * np.uint64(pow(multiplier, right_length, 2**64))
        return left + right[left_length:]

    sums, length = values, 1
    for bit in f"{n:b}"[1:]:
        sums, length = joined(sums, length, sums, length), 2 * length
        if bit == "1":
            sums, length = joined(sums, length, values, 1), length + 1
    return sums


def _chunks(events: Array, n: int) -> Iterator[tuple[int, Array]]:
    return ((start, events[start : start + CHUNK + n - 1]) for start in range(0, len(events) - n + 1, CHUNK))


def _all_codes(events: Array, n: int, code: Callable[[Array], Array]) -> Array:
    codes = np.empty(len(events) - n + 1, code(events[:n]).dtype)
    for start, chunk in _chunks(events, n):
        codes[start : start + CHUNK] = code(chunk)
    return codes


def _group_long_keys(
    events: Array, n: int, view: str, hashed: Callable[[Array], Array]
) -> tuple[Array, Array]:
    """The windows' positions with equal keys side by side, and which of them starts a new key."""
    low_bits = np.uint64(2 ** len(events).bit_length() - 1)
    words = np.empty(len(events) - n + 1, np.uint64)
    for start, chunk in _chunks(events, n):
        hashes = hashed(chunk) & ~low_bits
        words[start : start + CHUNK] = hashes | np.arange(start, start + len(hashes), dtype=np.uint64)
    words.sort()
    is_first = np.concatenate([[True], words[1:] ^ words[:-1] > low_bits])
    positions = (words & low_bits).view(np.int64)

    def rows(at: Array) -> Array:
        windows = sliding_window_view(events, n)[positions[at]]
        return windows if view == "sequence" else np.sort(windows.astype(np.uint32))

    repeats = np.flatnonzero(~is_first)
    if view == "multiset":
        # A step on which the same type leaves and comes keeps the multiset.
        earlier = positions[repeats - 1]
        repeats = repeats[(positions[repeats] != earlier + 1) | (events[earlier] != events[earlier + n])]
    for start in range(0, len(repeats), CHUNK // 8):
        at = repeats[start : start + CHUNK // 8]
        differences = np.flatnonzero(rows(at) != rows(at - 1))
        for word in words[at[np.unique(differences // n)]]:
            group = np.arange(
                words.searchsorted(word & ~low_bits), words.searchsorted(word | low_bits, "right")
            )
            keys = [row.tobytes() for row in rows(group)]
            order = sorted(range(len(keys)), key=keys.__getitem__)
            positions[group] = positions[group[order]]
            is_first[group[1:]] = [keys[a] != keys[b] for a, b in pairwise(order)]
    return positions, is_first


def _minima(events: Array, n_types: int, n: int, selected: Array) -> Array:
    """Only the types of the first selected window can be in all, and most soon drop out."""
    first = int(selected.argmax())
    minimum = np.bincount(events[first : first + n], minlength=n_types)
    for start, chunk in _chunks(events, n):
        for each in np.flatnonzero(minimum).tolist():
            counts = _sums((chunk == each).view(np.uint8), n)
            minimum[each] = counts[selected[start : start + CHUNK]].min(initial=minimum[each])
    return minimum


def _maxima(events: Array, n_types: int, n: int, selected: Array) -> Array:
    """After a selected window only the newest event can set a record. Other windows are counted in full."""
    maximum = np.zeros(n_types, np.uint8)
    for start, chunk in _chunks(events, n):
        chosen, newest = selected[start : start + CHUNK], chunk[n - 1 :]
        counts = np.ones(len(newest), np.uint8)
        for k in range(n - 1):
            counts += (chunk[k : k + len(newest)] == newest).view(np.uint8)
        records = np.flatnonzero(chosen & (counts > maximum.take(newest)))
        np.maximum.at(maximum, newest[records], counts[records])

        fresh = np.flatnonzero(chosen & ~np.concatenate([[False], chosen[:-1]]))
        columns = np.ascontiguousarray(sliding_window_view(chunk, n)[fresh].T)
        counts = np.ones(columns.shape, np.uint8)
        for k in range(1, n):
            counts[k:] += (columns[k:] == columns[:-k]).view(np.uint8)
        records = counts > maximum.take(columns)
        np.maximum.at(maximum, columns[records], counts[records])
    return maximum
