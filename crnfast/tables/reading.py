"""Reads the columns of a text table, however a person, program or spreadsheet saved it."""

import io
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, TextIO

import chardet
import numpy as np
from numpy.typing import NDArray

from crnfast._runtime.files import AnyPath, as_path, file_errors
from crnfast._runtime.memory import require_memory
from crnfast._runtime.progress import progress
from crnfast.errors import FormatError
from crnfast.tables.cells import LONGEST_LINE, Splitter, refuse_binary, strings
from crnfast.tables.columns import Labels, NumberColumn, TextColumn
from crnfast.tables.layout import (
    Kind,
    Layout,
    find_layout,
    has_header,
    heading_key,
    is_numeric,
    line_error,
    unnamed,
    with_other_columns,
)
from crnfast.tables.shape import layout_by_shape

ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
# The encoding and the header are looked for in this much of a file.
ENCODING_BYTES = 1 << 26
TOP_BYTES = 1 << 16


class Table:
    """The wanted columns that a file has, under the names by which they were asked for."""

    def __init__(self, path: Path, layout: Layout) -> None:
        self.path = path
        self.headings = tuple(layout.positions)
        self._separator = layout.separator
        self.numbers: dict[str, NDArray[Any]] = {}
        self.labels: dict[str, Labels] = {}
        # Without one, the last cell may have been cut short.
        self.ends_in_line_break = True
        self._lines: list[range | NDArray[np.int64]] = []

    def __len__(self) -> int:
        return sum(map(len, self._lines))

    def line(self, row: int) -> int:
        """The line of the file, from 1, on which a row starts."""
        for lines in self._lines:
            if row < len(lines):
                break
            row -= len(lines)
        return int(lines[row])

    def error(self, row: int, problem: str) -> FormatError:
        return line_error(self.path, self.line(row), problem)

    def as_numbers(
        self, name: str, whole: bool = False, missing: Collection[str] = ()
    ) -> NDArray[np.float64]:
        """A column of text as numbers, with their usual checks. The `missing` texts give NaN."""
        texts, codes = self.labels[name]
        column = NumberColumn(
            name,
            whole,
            self._separator,
            lambda code, problem: self.error(int((codes == code).argmax()), problem),
        )
        if texts:
            column.add(strings([b"0" if text in missing else text.encode() for text in texts]))
        return np.where([text in missing for text in texts], np.nan, column.finish())[codes]


def read_table(
    path: AnyPath, columns: Mapping[str, Kind], optional: Collection[str] = (), others: Kind | None = None
) -> Table:
    """Reads `columns`, each as int, float or str. The rest are read as `others`, or else ignored."""
    file = as_path(path)
    required = [name for name in columns if name not in optional]

    def locate(top: Sequence[str]) -> Layout:
        if others is None:
            return find_layout(file, top, columns, required)
        if required or has_header(top, columns):
            return with_other_columns(file, find_layout(file, top, columns, required))
        layout = layout_by_shape(file, top, needs_header=True)
        names = {heading_key(name): name for name in columns}
        known = {names[key]: at for at, key in enumerate(map(heading_key, layout.headings)) if key in names}
        return with_other_columns(file, layout._replace(positions=known))

    return _open(file, locate, lambda name: columns.get(name, others or str))


def read_matrix(path: AnyPath) -> NDArray[np.float64]:
    """Reads a grid of numbers. A header and a first column of labels are left out."""
    file = as_path(path)
    table = _open(
        file,
        lambda top: with_other_columns(file, layout_by_shape(file, top, needs_header=False)),
        lambda name: str,
    )
    first, *rest = table.headings
    is_index = bool(rest) and first == unnamed(0) and rest[0] != unnamed(1)
    names = rest if is_index or not any(map(is_numeric, table.labels[first].texts)) else table.headings
    if not (names and len(table)):
        raise FormatError(f"{file} has no numbers; it must be a text table of them")
    return np.column_stack([table.as_numbers(name) for name in names])


def _open(file: Path, locate: Callable[[Sequence[str]], Layout], kind_of: Callable[[str], Kind]) -> Table:
    """The file is opened here and libraries see only its text, so a path is never a pattern or an address."""
    with file_errors("read", file), io.BufferedReader(io.FileIO(file), ENCODING_BYTES) as raw:
        found = chardet.detect(raw.peek(), include_encodings=ENCODINGS, max_bytes=ENCODING_BYTES)
        try:
            with io.TextIOWrapper(raw, found["encoding"]) as stream:
                return _read(file, stream, locate, kind_of)
        except UnicodeError:
            raise FormatError(
                f"{file} is not text, or mixes encodings; unpack it or save it as CSV in UTF-8"
            ) from None


def _read(
    path: Path, stream: TextIO, locate: Callable[[Sequence[str]], Layout], kind_of: Callable[[str], Kind]
) -> Table:
    text = stream.read(TOP_BYTES) + stream.readline(LONGEST_LINE)
    refuse_binary(path, text, 1)
    top = io.StringIO(text).readlines()
    layout = locate(top)
    table = Table(path, layout)
    texts = {name: TextColumn() for name in layout.positions if kind_of(name) is str}
    numbers = {
        name: NumberColumn(name, kind_of(name) is int, layout.separator, table.error)
        for name in layout.positions
        if name not in texts
    }
    columns: dict[str, TextColumn | NumberColumn] = {**texts, **numbers}
    splitter = Splitter(path, stream, layout)
    n_rows = 0
    with progress("reading", None, "rows") as report:
        for piece in splitter.pieces("".join(top[layout.header_line :])):
            if len(piece.lines):
                table._lines.append(piece.lines)
                for name, column in columns.items():
                    column.add(piece.cells[name])
                n_rows += len(piece.lines)
                require_memory(8 * len(columns) * n_rows, f"reading {path}", "split the file")
                report(n_rows)
    table.numbers = {name: column.finish() for name, column in numbers.items()}
    table.labels = {name: column.finish() for name, column in texts.items()}
    table.ends_in_line_break = splitter.ends_in_line_break
    return table
