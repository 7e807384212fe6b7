"""Reads the named columns of a text table, however a person, program or spreadsheet saved it."""

import io
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any, TextIO

import chardet
import numpy as np
from numpy.typing import NDArray

from crnfast._runtime.files import AnyPath, as_path, file_errors
from crnfast._runtime.memory import require_memory
from crnfast._runtime.progress import progress
from crnfast.errors import FormatError
from crnfast.tables.cells import LONGEST_LINE, Splitter, refuse_binary
from crnfast.tables.columns import Labels, NumberColumn, TextColumn
from crnfast.tables.layout import Kind, find_layout, line_error

ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
# The encoding and the header are looked for in this much of a file.
ENCODING_BYTES = 1 << 26
TOP_BYTES = 1 << 16


class Table:
    """The wanted columns that a file has, under the names by which they were asked for."""

    def __init__(self, path: Path) -> None:
        self.path = path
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


def read_table(path: AnyPath, columns: Mapping[str, Kind], optional: Collection[str] = ()) -> Table:
    """Reads `columns`, each as int, float or str, and ignores the others.

    The file is opened here and libraries see only its text, so a path is never a pattern or an address.
    """
    file = as_path(path)
    with file_errors("read", file), io.BufferedReader(io.FileIO(file), ENCODING_BYTES) as raw:
        found = chardet.detect(raw.peek(), include_encodings=ENCODINGS, max_bytes=ENCODING_BYTES)
        try:
            with io.TextIOWrapper(raw, found["encoding"]) as stream:
                return _read(file, stream, columns, optional)
        except UnicodeError:
            raise FormatError(
                f"{file} is not text, or mixes encodings; unpack it or save it as CSV in UTF-8"
            ) from None


def _read(path: Path, stream: TextIO, kinds: Mapping[str, Kind], optional: Collection[str]) -> Table:
    text = stream.read(TOP_BYTES) + stream.readline(LONGEST_LINE)
    refuse_binary(path, text, 1)
    top = io.StringIO(text).readlines()
    layout = find_layout(path, top, kinds, [name for name in kinds if name not in optional])
    table = Table(path)
    texts = {name: TextColumn() for name in layout.positions if kinds[name] is str}
    numbers = {
        name: NumberColumn(name, kinds[name] is int, layout.separator, table.error)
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
