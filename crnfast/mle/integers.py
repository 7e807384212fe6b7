"""Integer arrays that are checked on the way in, and never overflow in silence."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from crnfast._runtime.memory import require_memory
from crnfast.errors import ArgumentError, ArgumentTypeError, IntegerOverflowError

Integers: TypeAlias = NDArray[np.int64]

# Below this, floats hold entries exactly, and the degree of a move fits in 128 bits.
LARGEST = 2**53


class Columns(NamedTuple):
    """A matrix as the kernels take it: where each column starts, and its entries by rising row."""

    start: Integers
    row: Integers
    entry: NDArray[np.float64]
    n_rows: int


def compressed_columns(matrix: Any) -> Columns:
    """`matrix` is an array, or a SciPy array in compressed columns."""
    if isinstance(matrix, np.ndarray):
        columns, rows = matrix.T.nonzero()
        start, entries = columns.searchsorted(np.arange(matrix.shape[1] + 1)), matrix[rows, columns]
    else:
        matrix = matrix if matrix.has_sorted_indices else matrix.sorted_indices()
        start, rows, entries = matrix.indptr, matrix.indices, matrix.data
    return Columns(start.astype(np.int64), rows.astype(np.int64), entries.astype(np.float64), matrix.shape[0])


def overflow_error(what: str) -> IntegerOverflowError:
    return IntegerOverflowError(
        f"integer overflow: {what} has an entry of 2^53 or more; use a design matrix with smaller entries"
    )


def integer_matrix(name: str, values: Any) -> Integers:
    """`values`, which may be sparse, as a new dense matrix of int64."""
    if hasattr(values, "toarray"):
        require_memory(16 * int(np.prod(values.shape)), f"{name} as a dense matrix", "use a smaller design")
        values = values.toarray()
    try:
        array = np.asarray(values)
    except ValueError:
        raise ArgumentError(f"the rows of {name} must have equal lengths") from None
    if array.ndim != 2:
        raise ArgumentError(f"{name} must be a matrix, as a list of rows, not of shape {array.shape}")
    return whole_numbers(name, array)


def whole_numbers(name: str, array: NDArray[Any]) -> Integers:
    if array.dtype.kind not in "biu":
        try:
            array = array.astype(np.float64, casting="unsafe" if array.dtype == object else "same_kind")
        except OverflowError:
            raise overflow_error(name) from None
        except (TypeError, ValueError):
            raise ArgumentTypeError(f"{name} must hold integers, not {array.dtype}") from None
        if not (whole := np.isfinite(array) & (array == np.trunc(array))).all():
            raise ArgumentError(f"{name} must hold whole numbers, but has {array[~whole][0]}")
    return narrowed(name, array)


def narrowed(what: str, array: NDArray[Any]) -> Integers:
    if largest(array) >= LARGEST:
        raise overflow_error(what)
    return array.astype(np.int64, order="C")


def largest(array: NDArray[Any]) -> int:
    return max(int(array.max(initial=0)), -int(array.min(initial=0)))


def exact_product(left: NDArray[Any], right: NDArray[Any]) -> NDArray[Any]:
    """The matrix product, in Python's integers if floats would round it."""
    if largest(left) * largest(right) * len(right) < LARGEST:
        return np.asarray(left.astype(np.float64) @ right.astype(np.float64)).astype(np.int64)
    return np.asarray(left.astype(object) @ right.astype(object))
