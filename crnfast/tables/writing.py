"""Writes a table for people at a terminal, or as CSV for programs and spreadsheets."""

import re
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from numbers import Number
from typing import Any, TextIO

import numpy as np
from numpy.typing import NDArray

from crnfast._runtime.files import AnyPath, PartialFile, as_path, file_errors
from crnfast._runtime.progress import progress
from crnfast.errors import ArgumentError

Column = Sequence[Any] | NDArray[Any]

CELLS_AT_ONCE = 1 << 18
# Above this a float no longer stands for one whole number.
LARGEST_COUNT = 2**53

_FORMULA = re.compile(r" *[=+\-@]")
_NEGATIVE_NUMBER = re.compile(r"-[0-9]+\.?[0-9]*(e[-+]?[0-9]+)?")
# Spreadsheets in some countries split at semicolons whatever the file's name.
_NEEDS_QUOTES = re.compile(r'[,;"]')


def write_table(columns: Mapping[str, Column], destination: AnyPath | None = None) -> None:
    """Writes named columns of equal length to a file, or to standard output if there is none.

    A terminal gets aligned columns with 8 significant digits. Anything else gets CSV (TSV if its name
    ends in .tsv) with floats that read back exactly. None is an empty cell.
    """
    if len({len(column) for column in columns.values()}) > 1:
        raise ArgumentError("the columns of a table must have equal lengths")
    if destination is None:
        with file_errors("write", "standard output"):
            if sys.stdout.isatty():
                _write_aligned(columns, sys.stdout)
            else:
                _write_separated(columns, sys.stdout, ",")
        return
    path = as_path(destination)
    separator = "\t" if path.suffix.lower() == ".tsv" else ","
    with file_errors("write", path):
        if path.is_char_device() or path.is_fifo():
            with path.open("w", encoding="utf-8") as stream:
                _write_separated(columns, stream, separator)
            return
        partial = PartialFile(path)
        try:
            with partial.path.open("w", encoding="utf-8") as stream:
                _write_separated(columns, stream, separator)
            partial.commit()
        finally:
            partial.discard()


def printable(text: str) -> str:
    """`text` with its control characters spelled out, so that a terminal shows them and obeys none."""
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def _write_separated(columns: Mapping[str, Column], stream: TextIO, separator: str) -> None:
    stream.write(separator.join(map(_spreadsheet_text, columns)) + "\n")
    with progress("writing", _n_rows(columns), "rows") as report:
        for start, parts in _parts(columns):
            cells = [_cells(part, repr, _spreadsheet_text) for part in parts]
            stream.write("\n".join(map(separator.join, zip(*cells, strict=True))) + "\n")
            report(start)


def _write_aligned(columns: Mapping[str, Column], stream: TextIO) -> None:
    def cells(part: Column) -> list[str]:
        return _cells(part, "{:.8g}".format, printable)

    names = list(map(printable, columns))
    widths = list(map(len, names))
    for _, parts in _parts(columns):
        widths = [max(width, *map(len, cells(part))) for width, part in zip(widths, parts, strict=True)]
    sides = [">" if len(column) and isinstance(column[0], Number) else "<" for column in columns.values()]
    layout = "  ".join(f"{{:{side}{width}}}" for side, width in zip(sides, widths, strict=True))
    stream.write(layout.format(*names).rstrip() + "\n")
    for _, parts in _parts(columns):
        stream.writelines(layout.format(*row).rstrip() + "\n" for row in zip(*map(cells, parts), strict=True))


def _n_rows(columns: Mapping[str, Column]) -> int:
    return max(map(len, columns.values()), default=0)


def _parts(columns: Mapping[str, Column]) -> Iterator[tuple[int, list[Column]]]:
    """The table a few rows at a time, so that its text is never all in memory."""
    step = max(64, CELLS_AT_ONCE // max(1, len(columns)))
    for start in range(0, _n_rows(columns), step):
        yield start, [column[start : start + step] for column in columns.values()]


def _cells(values: Column, fraction: Callable[[float], str], text: Callable[[str], str]) -> list[str]:
    def cell(value: object) -> str:
        if isinstance(value, str):
            return text(value)
        if isinstance(value, float | np.floating):
            number = float(value)
            return (
                str(int(number)) if number.is_integer() and abs(number) <= LARGEST_COUNT else fraction(number)
            )
        if isinstance(value, int | np.integer):
            return str(value)
        return "" if value is None else text(str(value))

    if not isinstance(values, np.ndarray):
        return list(map(cell, values))
    if values.dtype.kind in "iu":
        return list(map(str, values.tolist()))
    if values.dtype.kind != "f":
        return list(map(cell, values.tolist()))
    whole = (values == np.trunc(values)) & (np.abs(values) <= LARGEST_COUNT)
    if whole.all():
        return list(map(str, values.astype(np.int64).tolist()))
    cells = list(map(fraction, values.tolist()))
    for row in np.flatnonzero(whole).tolist():
        cells[row] = str(int(values[row]))
    return cells


def _spreadsheet_text(text: str) -> str:
    text = printable(text)
    if _FORMULA.match(text) and not _NEGATIVE_NUMBER.fullmatch(text):
        text = "'" + text
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text
