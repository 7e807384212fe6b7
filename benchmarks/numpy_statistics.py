"""The fastest NumPy versions found of the event statistics. They work in chunks that stay in cache."""

import numpy as np

from . import numpy_windows
from .numpy_windows import Array, _chunks, _coding

# Up to this many values are counted faster by comparing with each than by `bincount`.
FEW_VALUES = 12


def counts(events: Array, n_types: int) -> Array:
    return sum(_count_values(chunk, n_types) for _, chunk in _chunks(events, 1))


def clusters(events: Array, n_types: int) -> list[list[int]]:
    totals = counts(events, n_types)
    order = np.argsort(-totals, kind="stable")[: np.count_nonzero(totals)]
    gaps = -np.diff(np.sqrt(totals[order]))
    cuts = np.flatnonzero(gaps >= max(0.4 * gaps.max(), np.sqrt(2))) + 1
    return [each.tolist() for each in np.split(order, cuts)]


def spread(events: Array, n_types: int, n: int, stride: int) -> Array:
    """The stride is 1 or `n`."""
    histogram = np.zeros(n_types + 1, np.int64)
    size = numpy_windows.CHUNK // stride * stride
    for start in range(0, len(events) - n + 1, size):
        chunk = events[start : start + size + n - stride]
        if stride > 1:
            distinct = _distinct_in_rows(chunk[: len(chunk) // n * n].reshape(-1, n), n_types)
        else:
            distinct = _distinct_by_bits(chunk, n_types, n) if n_types <= 64 else _distinct_by_gaps(chunk, n)
        most = min(n, n_types) + 1
        histogram[:most] += _count_values(distinct, most)
    return histogram


def block_clusters(events: Array, n_types: int, n: int, size: int) -> Array:
    """For blocks of one `size` that divides the trace. Many blocks are counted, sorted and cut at once."""
    code, n_codes = _coding(n_types, n, "sequence")
    found = []
    step = max(1, 4 * numpy_windows.CHUNK // size) * size
    for start in range(0, len(events), step):
        chunk = events[start : start + step]
        codes = code(np.pad(chunk, (0, n - 1))).reshape(-1, size)[:, : size - n + 1]
        if n_codes <= size:
            cells = (codes + np.arange(len(codes))[:, None] * n_codes).ravel()
            totals = np.bincount(cells, minlength=len(codes) * n_codes)
            blocks = np.flatnonzero(totals) // n_codes
            totals = totals[totals > 0]
        else:
            codes = np.sort(codes.astype(np.promote_types(codes.dtype, np.uint32)))
            is_first = np.ones(codes.shape, bool)
            is_first[:, 1:] = codes[:, 1:] != codes[:, :-1]
            firsts = np.flatnonzero(is_first)
            blocks, totals = firsts // codes.shape[1], np.diff(firsts, append=codes.size)
        found.append(_cut(blocks, totals, size))
    places, figures = np.concatenate([each[0] for each in found]), np.vstack([each[1] for each in found])
    rows = [figures[places == place] for place in range(places.max() + 1)]
    return np.array([np.column_stack([each.min(axis=0), each.max(axis=0)]) for each in rows])


def _cut(blocks: Array, totals: Array, size: int) -> tuple[Array, Array]:
    levels, n_keys = np.unique((blocks * size + size - totals).astype(np.uint32), return_counts=True)
    blocks, totals = levels // size, size - levels.astype(np.int64) % size
    is_first = np.append(True, blocks[1:] != blocks[:-1])
    starts = np.flatnonzero(is_first | np.append(True, 10 * totals[1:] < 7 * totals[:-1]))
    numbers = np.arange(len(starts))
    lowest = totals[np.append(starts[1:], len(totals)) - 1]
    sums = [np.add.reduceat(each, starts) for each in (n_keys, n_keys * totals)]
    figures = np.column_stack([sums[0], lowest, totals[starts], sums[1]])
    return numbers - np.maximum.accumulate(numbers * is_first[starts]), figures


def _count_values(values: Array, n_values: int) -> Array:
    if n_values > FEW_VALUES:
        return np.bincount(values, minlength=n_values)
    return np.array([np.count_nonzero(values == value) for value in range(n_values)])


def _bits(events: Array, n_types: int) -> Array:
    dtype = np.min_scalar_type(2**n_types - 1)
    return np.left_shift(dtype.type(1), events, dtype=dtype)


def _distinct_by_bits(events: Array, n_types: int, n: int) -> Array:
    bits, run = _bits(events, n_types), 1
    while run < n:
        step = min(run, n - run)
        bits, run = bits[:-step] | bits[step:], run + step
    return np.bitwise_count(bits)


def _distinct_by_gaps(events: Array, n: int) -> Array:
    """Counts each type at its last place in the window."""
    n_windows = len(events) - n + 1
    is_last, distinct = np.ones(len(events), bool), np.ones(n_windows, np.uint8)
    for gap in range(1, n):
        is_last[:-gap] &= events[:-gap] != events[gap:]
        distinct += is_last[n - 1 - gap :][:n_windows].view(np.uint8)
    return distinct


def _distinct_in_rows(rows: Array, n_types: int) -> Array:
    columns = np.ascontiguousarray(rows.T)
    if n_types <= 64:
        return np.bitwise_count(np.bitwise_or.reduce(_bits(columns, n_types)))
    is_first = np.ones(columns.shape, bool)
    for gap in range(1, len(columns)):
        is_first[gap:] &= columns[gap:] != columns[:-gap]
    return is_first.sum(axis=0, dtype=np.uint8)
