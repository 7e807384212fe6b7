"""Finds a table's header line and its dialect, from the first lines of its file."""

import csv
import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import clevercsv

from crnfast.errors import FormatError

SEPARATORS = ",;\t|"
# A longer sample only costs time.
SAMPLE_LINES = 20
SAMPLE_CHARACTERS = 4096

_UNIT = re.compile(r"(\([^()]*\)|\[[^\[\]]*\])$")
_DECORATION = re.compile(r"[\s_#\"'-]")
_NUMERIC = re.compile(r"[ \"]*[-+]?\.?[0-9][-+0-9.,eE \"]*")

Kind = type[int] | type[float] | type[str]


class Layout(NamedTuple):
    header_line: int
    separator: str
    quote: str
    headings: list[str]
    # Where each wanted column is, for those that the table has.
    positions: dict[str, int]


def line_error(path: Path, line: int, problem: str) -> FormatError:
    return FormatError(f"{path}, line {line}: {problem}")


def heading_key(heading: str) -> str:
    """What is left of a heading without its case, spacing, comment sign and unit."""
    return _DECORATION.sub("", _UNIT.sub("", heading.strip(" \n\"'"))).casefold()


def find_layout(
    path: Path, lines: Sequence[str], kinds: Mapping[str, Kind], required: Collection[str]
) -> Layout:
    """The layout of a table that is known by some of its headings."""
    names = {heading_key(name): name for name in kinds}
    needs = f"it must be a text table with the columns {', '.join(required)}"
    index = _header_index(lines, set(map(heading_key, required)) or set(names))
    if index is None:
        raise FormatError(f"{path} has no header at its top; {needs}")
    header = lines[index].lstrip("# ").rstrip(" \n")
    try:
        separator, quote = find_dialect(header, lines[index + 1 : index + SAMPLE_LINES])
        headings = next(csv.reader([header], delimiter=separator, quotechar=quote, skipinitialspace=True))
    except (csv.Error, clevercsv.Error):
        raise line_error(path, index + 1, f"this is no header; {needs}") from None
    positions: dict[str, int] = {}
    for position, heading in enumerate(headings):
        name = names.get(heading_key(heading))
        if name is not None and positions.setdefault(name, position) != position:
            raise line_error(path, index + 1, f"two columns are called {name}; rename or remove one")
    missing = [name for name in required if name not in positions]
    if missing or not positions:
        raise line_error(
            path, index + 1, f"the header has no column {' or '.join(missing or kinds)}; {needs}"
        )
    numeric = [position for name, position in positions.items() if kinds[name] is not str]
    for number, line in enumerate(lines[:index], 1):
        cells = line.rstrip("\n").split(separator)
        if numeric and len(cells) >= len(headings) and all(_NUMERIC.fullmatch(cells[at]) for at in numeric):
            raise line_error(
                path, number, f"this row is above the header on line {index + 1}; move the header up"
            )
    return Layout(index + 1, separator, quote, headings, positions)


def has_header(lines: Sequence[str], names: Collection[str]) -> bool:
    """Whether a line has one of `names` as a cell, and not just as a word of a title."""
    index = _header_index(lines, set(map(heading_key, names)))
    if index is None:
        return False
    rows = [line for line in lines[index + 1 :][:SAMPLE_LINES] if line.strip()]
    mark = max(SEPARATORS, key=lines[index].count)
    if mark in lines[index]:
        return 2 * sum(row.count(mark) > lines[index].count(mark) for row in rows) <= len(rows)
    return 2 * sum(bool(_separators_in(row)) for row in rows) <= len(rows)


def with_other_columns(path: Path, layout: Layout) -> Layout:
    """`layout` with every column wanted, in the file's order. One with no heading gets `unnamed`."""
    headings = [heading.strip() for heading in layout.headings]
    while headings and not headings[-1]:
        headings.pop()
    known = {position: name for name, position in layout.positions.items()}
    positions: dict[str, int] = {}
    for position, heading in enumerate(headings):
        name = known.get(position) or heading or unnamed(position)
        if positions.setdefault(name, position) != position:
            raise line_error(path, layout.header_line, f"two columns are called {name}; rename or remove one")
    return layout._replace(headings=headings, positions=positions)


def unnamed(position: int) -> str:
    return f"column {position + 1}"


def is_numeric(cell: str) -> bool:
    return bool(_NUMERIC.fullmatch(cell))


def _header_index(lines: Sequence[str], keys: set[str]) -> int | None:
    """The first line that has the most `keys` as cells. Words count for less, as titles use them too."""
    best, best_score = None, (0, True)
    for index, line in enumerate(lines):
        separated = bool(_separators_in(line))
        words = re.split(f"[{SEPARATORS}]", line) if separated else line.split()
        score = len(keys.intersection(map(heading_key, words))), separated
        if score > best_score:
            best, best_score = index, score
        if score == (len(keys), True):
            break
    return best


def _separators_in(line: str) -> list[str]:
    return [each for each in SEPARATORS if each in line]


def find_dialect(header: str, rows: Sequence[str]) -> tuple[str, str]:
    # Only a mark in the header can separate columns, which rules out decimal commas.
    candidates = _separators_in(header) or [" "]
    sample = "".join([header, "\n", *rows])[:SAMPLE_CHARACTERS]
    dialect = clevercsv.Detector().detect(sample, delimiters=candidates)
    if dialect is None or dialect.delimiter not in candidates:
        return max(candidates, key=header.count), '"'
    return dialect.delimiter, "'" if dialect.quotechar == "'" else '"'
