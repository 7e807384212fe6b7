"""Turns the cells of one column into numbers or labels, a piece at a time."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from crnfast.errors import FormatError
from crnfast.tables.writing import LARGEST_COUNT

_NUMBER = r"^[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?$"
_MAYBE_THOUSANDS = r"^[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}$"

# Makes the error for a problem in a row of the table.
ErrorAt = Callable[[int, str], FormatError]


class Labels(NamedTuple):
    """A column of text: its distinct texts in order of appearance, and each row's index among them."""

    texts: tuple[str, ...]
    codes: NDArray[np.int32]


class TextColumn:
    def __init__(self) -> None:
        self._codes: dict[str, int] = {}
        self._parts: list[NDArray[Any]] = [np.empty(0, np.uint8)]

    def add(self, cells: Any) -> None:
        encoded = cells.dictionary_encode()
        codes = [self._codes.setdefault(text, len(self._codes)) for text in encoded.dictionary.to_pylist()]
        self._parts.append(_narrow(np.array(codes))[_array(encoded.indices)])

    def finish(self) -> Labels:
        return Labels(tuple(self._codes), np.concatenate(self._parts, dtype=np.int32))


class NumberColumn:
    """Finite numbers, all with a decimal point or all with a decimal comma."""

    def __init__(self, name: str, whole: bool, separator: str, error: ErrorAt) -> None:
        self._name = name
        self._whole = whole
        self._error = error
        self._parts: list[NDArray[Any]] = [np.empty(0, np.uint8)]
        self._n_rows = 0
        # The first row with each mark, and its text.
        self._first_with: dict[str, tuple[int, str]] = {}
        # The marks known not to group thousands. In whole numbers a mark is more likely to do so.
        self._decimal = set() if whole else {"," if separator == ";" else "."}

    def add(self, cells: Any) -> None:
        if self._whole and pc.all(pc.ascii_is_decimal(cells)).as_py() and _longest(cells) < 16:
            values = _array(cells.cast(pa.int64()))
        else:
            values = self._floats(cells)
            if self._whole:
                self._require(np.abs(values) < LARGEST_COUNT, cells, "is too large; correct it")
                self._require(
                    values == np.trunc(values),
                    cells,
                    "is not a whole number; use no decimals or thousands separators",
                )
                values = values.astype(np.int64)
        self._parts.append(_narrow(values) if self._whole else values)
        self._n_rows += len(cells)

    def finish(self) -> NDArray[Any]:
        if len(self._first_with) > 1:
            (_, earlier), (row, text) = sorted(self._first_with.values())
            raise self._error(
                row,
                f"{self._name} has both {earlier!r} and {text!r}; "
                "use one decimal mark and no thousands separators",
            )
        for mark, (row, text) in self._first_with.items():
            if mark not in self._decimal:
                raise self._error(
                    row,
                    f"{self._name} {text!r} may mean {text.replace(mark, '')} or "
                    f"{float(text.replace(',', '.')):g}; remove the thousands separators, "
                    "or save the column with another number of decimals",
                )
        return np.concatenate(self._parts, dtype=np.int64 if self._whole else np.float64)

    def _floats(self, cells: Any) -> NDArray[Any]:
        marks = [mark for mark in ".," if _holds(cells, mark)]
        pointed = pc.replace_substring(cells, ",", ".") if "," in marks else cells
        try:
            values = _array(pointed.cast(pa.float64()))
        except pa.ArrowInvalid:
            values = np.where(_flags(pc.match_substring_regex(pointed, _NUMBER)), 0, np.nan)
        self._require(
            np.isfinite(values),
            cells,
            "is not a finite number; write one like 1234.5, with no unit or thousands separators",
        )
        for mark in marks:
            if mark not in self._first_with or mark not in self._decimal:
                self._note(mark, cells)
        return values

    def _note(self, mark: str, cells: Any) -> None:
        marked = _flags(pc.match_substring(cells, mark))
        row = int(marked.argmax())
        self._first_with.setdefault(mark, (self._n_rows + row, cells[row].as_py()))
        if (marked & ~_flags(pc.match_substring_regex(cells, _MAYBE_THOUSANDS))).any():
            self._decimal.add(mark)

    def _require(self, good: NDArray[np.bool_], cells: Any, problem: str) -> None:
        if not good.all():
            row = int(good.argmin())
            text = cells[row].as_py()
            problem = f"{text[:40]!r} {problem}" if text else "is empty; fill it in or delete the row"
            raise self._error(self._n_rows + row, f"{self._name} {problem}")


def _array(values: Any) -> NDArray[Any]:
    # Arrow's own to_numpy imports pandas where that is installed.
    return np.from_dlpack(values)


def _flags(booleans: Any) -> NDArray[np.bool_]:
    return _array(booleans.cast(pa.uint8())).view(np.bool_)


def _holds(cells: Any, mark: str) -> bool:
    return bool(pc.any(pc.match_substring(cells, mark)).as_py())


def _longest(cells: Any) -> int:
    return int(pc.max(pc.binary_length(cells)).as_py())


def _narrow(values: NDArray[Any]) -> NDArray[Any]:
    """The integers in a small type, so that the pieces take little room beside the finished column."""
    small = values.min() >= 0 and values.max() < 1 << 32
    return values.astype(np.min_scalar_type(values.max())) if small else values
