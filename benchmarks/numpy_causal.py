"""The fastest NumPy versions found of the causal analyses."""

import numpy as np

from .numpy_windows import CHUNK, MOST_DENSE_CODES, Array, _all_codes, _chunks, _coding, _sums

Flanks = tuple[Array, Array, Array, Array, Array]


def at_least(events: Array, n_types: int, members: list[int], least: int, n: int) -> Array:
    is_member = np.zeros(n_types, np.uint8)
    is_member[members] = 1
    return _all_codes(events, n, lambda chunk: _sums(is_member.take(chunk), n) >= least)


def contains(events: Array, steps: list[int], n: int) -> Array:
    """Carries along where the latest match of the steps so far began."""
    places = np.arange(1, CHUNK + n, dtype=np.uint32)

    def holds(chunk: Array) -> Array:
        began = np.maximum.accumulate(places[: len(chunk)] * (chunk == steps[0]))
        for step in steps[1:]:
            began[1:], began[0] = np.maximum.accumulate(began[:-1] * (chunk[1:] == step)), 0
        return began[n - 1 :] >= places[: len(chunk) - n + 1]

    return _all_codes(events, n, holds)


def conditionals(
    events: Array, n_types: int, before: int, gap: int, after: int, view: str
) -> tuple[Array, ...]:
    """For each distinct pair its count, and those of its earlier and its later part."""
    (earlier, n_earlier), (later, n_later) = _coding(n_types, before, view), _coding(n_types, after, view)
    assert n_earlier and n_later
    dtype, length = np.min_scalar_type(n_earlier * n_later), before + gap + after

    def code(chunk: Array) -> Array:
        return earlier(chunk[: -gap - after]).astype(dtype) * n_later + later(chunk[before + gap :])

    if n_earlier * n_later <= MOST_DENSE_CODES:
        table = np.zeros(n_earlier * n_later, np.int64)
        for _, chunk in _chunks(events, length):
            if len(table) <= CHUNK:
                table += np.bincount(code(chunk), minlength=len(table))
            else:
                np.add.at(table, code(chunk), 1)
        codes = np.flatnonzero(table != 0)
        joint = table[codes]
    else:
        codes = _all_codes(events, length, code)
        codes.sort()
        firsts = np.flatnonzero(np.concatenate([[True], codes[1:] != codes[:-1]]))
        codes, joint = codes[firsts].astype(np.int64), np.diff(firsts, append=len(codes))
    high = codes // n_later
    return joint, *(np.bincount(each, joint)[each] for each in (high, codes - high * n_later))


def grid(events: Array, n_types: int, members: list[int], least: int, before: range, after: range) -> Array:
    """Each length of multiset is coded once, and its keys are marked for all query lengths at once."""
    marks = np.zeros(len(events), np.uint8)
    for row, n in enumerate(before):
        marks[n:] |= (at_least(events[:-1], n_types, members, least, n).view(np.uint8) + 1) << 2 * row
    patterns = np.flatnonzero(np.bincount(marks))
    index = np.zeros(256, np.uint8)
    index[patterns] = np.arange(len(patterns))
    which, sizes = index.take(marks), np.zeros((len(before), len(after), 3), np.int64)
    for column, n in enumerate(after):
        code, n_codes = _coding(n_types, n, "multiset")
        assert n_codes
        seen = np.zeros(n_codes * len(patterns), bool)
        for start, chunk in _chunks(events, n):
            codes = code(chunk).astype(np.intp)
            codes *= len(patterns)
            codes += which[start : start + len(codes)]
            seen[codes] = True
        keys, kinds = np.divmod(np.flatnonzero(seen), len(patterns))
        united = np.bitwise_or.reduceat(patterns[kinds], np.flatnonzero(np.diff(keys, prepend=-1)))
        for row in range(len(before)):
            sizes[row, column] = np.bincount(united >> 2 * row & 3, minlength=4)[[2, 1, 3]]
    return sizes


def surroundings(events: Array, n_types: int, selected: Array, span: int, length: int, reach: int) -> Array:
    """By type, the sums in the flanks, of the variance and in the responses. `selected` is by window."""
    size, sums = span + 4 * reach, np.zeros((5, n_types))
    for start, chunk in _chunks(events, size):
        n = len(chunk)
        started = np.zeros(size + reach + n, np.int32)
        started[size + reach :][: n - size + 1] = selected[start + 2 * reach :][: n - size + 1]
        started.cumsum(out=started)
        flank = (started[reach:] - started[:-reach]).astype(np.float64)
        before, after = flank[size - reach :][:n], flank[2 * reach :][:n]
        far = flank[size:] + flank[reach:][:n]
        response = started[3 * reach + length :][:n] - started[3 * reach :][:n]
        squares = (response - length / reach * (before + after - far / 2)) ** 2
        running = np.pad(squares, reach).cumsum()
        smooth, ids = running[2 * reach :] - running[: -2 * reach], chunk.astype(np.intp)
        for total, weights in zip(sums, (before, after, far, smooth, response), strict=True):
            total += np.bincount(ids, weights, n_types)
    return sums


def followers(events: Array, n_types: int, length: int, reach: int) -> Array:
    """Those sums for every pair of types: by cause if types are few, and by distance if they are many."""
    size = length + 1 + 4 * reach
    if n_types * 12 < size:
        return np.array(
            [
                surroundings(events, n_types, events == each, length + 1, length, reach)
                for each in range(n_types)
            ]
        )
    edges = np.cumsum([0, reach, reach, 1, length, reach, reach])
    causes = events[2 * reach :][: len(events) - size + 1].astype(np.intp) * n_types
    sums = np.zeros((5, n_types**2))
    for row, part in (2, 0), (0, 1), (4, 3), (1, 4), (2, 5):
        for offset in range(edges[part], edges[part + 1]):
            sums[row] += np.bincount(causes + events[offset:][: len(causes)], minlength=n_types**2)
    return sums.reshape(5, n_types, n_types).swapaxes(0, 1)
