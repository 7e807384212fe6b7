"""Finds a table's header line and its dialect, from the first lines of its file."""

import csv
import re
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

import clevercsv

from crnfast.errors import FormatError

SEPARATORS = ",;\t|"
# The sniffer's time grows faster than its sample, and it learns nothing from more.
SAMPLE_LINES = 20
SAMPLE_CHARACTERS = 4096

_UNIT = re.compile(r"\s+\([^()]*\)$|\s*\[[^\[\]]*\]$")
_DECORATION = re.compile(r"[\s_#\"'-]")


class Layout(NamedTuple):
    header_line: int
    separator: str
    quote: str
    width: int
    # Where each wanted column is, for those that the table has.
    positions: dict[str, int]


def heading_key(heading: str) -> str:
    """What is left of a heading without its case, spacing, comment sign and unit."""
    return _DECORATION.sub("", _UNIT.sub("", heading.strip(" \"'"))).casefold()


def find_layout(
    path: Path, lines: Sequence[str], wanted: Collection[str], required: Collection[str]
) -> Layout:
    """The header is the first of `lines` that names the most wanted columns."""
    names = {heading_key(name): name for name in wanted}
    scores = [len(names.keys() & map(heading_key, _words(line))) for line in lines]
    if not any(scores):
        raise FormatError(
            f"{path} has no header at its top; it must be a text table with the columns {', '.join(required)}"
        )
    index = scores.index(max(scores))
    header = lines[index].lstrip("# ").rstrip(" \n")
    separator, quote = _dialect(header, lines[index + 1 : index + SAMPLE_LINES])
    headings = next(csv.reader([header], delimiter=separator, quotechar=quote, skipinitialspace=True))
    place = f"{path}, line {index + 1}"
    positions: dict[str, int] = {}
    for position, heading in enumerate(headings):
        name = names.get(heading_key(heading))
        if name is not None and positions.setdefault(name, position) != position:
            raise FormatError(f"{place}: two columns are called {name}; rename or remove one")
    if missing := [name for name in required if name not in positions]:
        raise FormatError(
            f"{place}: the header has no column {' or '.join(missing)}; "
            f"the table needs the columns {', '.join(required)}"
        )
    return Layout(index + 1, separator, quote, len(headings), positions)


def _separators_in(line: str) -> list[str]:
    return [each for each in SEPARATORS if each in line]


def _words(line: str) -> list[str]:
    return re.split(f"[{SEPARATORS}]", line) if _separators_in(line) else [line, *line.split()]


def _dialect(header: str, rows: Sequence[str]) -> tuple[str, str]:
    # Only a mark in the header can separate columns, which rules out decimal commas.
    candidates = _separators_in(header) or [" "]
    sample = "".join([header, "\n", *rows])[:SAMPLE_CHARACTERS]
    dialect = clevercsv.Detector().detect(sample, delimiters=candidates)
    separator = dialect.delimiter if dialect and dialect.delimiter else candidates[0]
    return separator, "'" if dialect and dialect.quotechar == "'" else '"'
