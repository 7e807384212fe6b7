"""The fastest NumPy versions found of the causal analyses."""

import numpy as np

from .numpy_windows import CHUNK, MOST_DENSE_CODES, Array, _all_codes, _chunks, _coding, _sums


def at_least(events: Array, n_types: int, members: list[int], least: int, n: int) -> Array:
    is_member = np.zeros(n_types, np.uint8)
    is_member[members] = 1
    return _all_codes(events, n, lambda chunk: _sums(is_member.take(chunk), n) >= least)


def contains(events: Array, steps: list[int], n: int) -> Array:
    """Carries along how many more windows the latest match of the steps so far will be in."""

    def holds(chunk: Array) -> Array:
        lives, floor = np.full(len(chunk), n, np.uint8), np.empty(len(chunk), np.uint8)
        for index, step in enumerate(steps):
            if index:
                lives[1:], lives[0] = lives[:-1] - (lives[:-1] > 0).view(np.uint8), 0
            lives *= (chunk == step).view(np.uint8)
            for wait in (1 << each for each in range((n - 1).bit_length())):
                floor[:] = wait  # An array, since the maximum with a scalar is not vectorised.
                np.maximum(lives[wait:], np.maximum(lives, floor)[:-wait] - wait, out=lives[wait:])
        return lives[n - 1 :] > 0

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
    """Those sums for each type as a cause, over only the events that its frames cover."""
    size, sums = length + 1 + 4 * reach, np.zeros((n_types, 5, n_types))
    causes = events[2 * reach :][: len(events) - size + 1]
    by_cause = np.split(causes.argsort(kind="stable"), np.bincount(causes).cumsum()[:-1])
    for cause, starts in enumerate(by_cause):
        steps = np.minimum(np.diff(starts, append=len(events)), size)
        places = steps.cumsum() - steps
        is_sparse = steps.sum() < 0.8 * len(events)
        near = events[np.repeat(starts - places, steps) + np.arange(steps.sum())] if is_sparse else events
        selected = np.zeros(len(near), bool)
        selected[(places if is_sparse else starts) + 2 * reach] = True
        sums[cause] = surroundings(near, n_types, selected, length + 1, length, reach)
    return sums
