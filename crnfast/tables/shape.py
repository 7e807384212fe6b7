"""Finds where a table starts from the shape of its rows, when none of its headings is known."""

import csv
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import clevercsv

from crnfast.errors import FormatError
from crnfast.tables.layout import SAMPLE_LINES, Layout, find_dialect, is_numeric, line_error, unnamed

# Commas come last, since they may be decimal marks or part of a label.
PREFERRED_SEPARATORS = "\t;|,"


def layout_by_shape(path: Path, lines: Sequence[str], needs_header: bool) -> Layout:
    """The header is the last full row above the first that has a number. Titles and comments are skipped.

    A first full row with a number is the header only with `needs_header`, or if its corner is blank.
    """
    filled = {index: line.strip(" \n") for index, line in enumerate(lines) if line.strip(" \n\t;|,")}
    # A spreadsheet's #N/A is no comment.
    comments = {index for index, line in filled.items() if not line.split()[0].strip("#")}
    body = [line for index, line in filled.items() if index not in comments]
    if not body:
        raise FormatError(f"{path} has no rows; it must be a text table")
    marks = [mark for mark in PREFERRED_SEPARATORS if 2 * sum(mark in line for line in body) > len(body)]
    try:
        separator, quote = find_dialect(
            marks[0] if marks else " ", [f"{line}\n" for line in body[-SAMPLE_LINES:]]
        )
        rows = {index: _cells(line, separator, quote) for index, line in filled.items()}
    except (csv.Error, clevercsv.Error):
        raise FormatError(f"{path} is not a text table; save it as CSV") from None
    # In a tie the later rows decide, as a title comes first.
    width = Counter(len(rows[index]) for index in reversed(rows) if index not in comments).most_common(1)[0][
        0
    ]
    full = [index for index in rows if len(rows[index]) >= width and index not in comments]
    below = (index for index in rows if index >= full[0] and index not in comments)
    first = next((index for index in below if any(map(is_numeric, rows[index]))), full[0])

    has_corner = not rows[first][0] and bool(rows[full[-1]][0])
    above = [index for index in rows if index < first]
    has_row_names = not is_numeric(rows[first][0]) or filled[first].startswith(quote)
    for index in above:
        if index not in comments and all(map(is_numeric, rows[index])):
            # Numbers can head the columns beside row names, but otherwise they are a row that was cut short.
            if len(rows[index]) == width - 1 > 1 and has_row_names:
                continue
            raise line_error(path, index + 1, f"this row has {len(rows[index])} cells, but most have {width}")
    for index in reversed([] if has_corner and first == full[0] else above):
        if len(rows[index]) >= width > (index in comments):
            return Layout(index + 1, separator, quote, rows[index], {})
        # R gives the column of row names no heading.
        if (
            len(rows[index]) == width - 1 > 1
            and index == first - 1
            and index not in comments
            and has_row_names
        ):
            if len(set(map(is_numeric, rows[index]))) > 1 and not is_numeric(rows[index][0]):
                raise line_error(path, index + 1, f"this row has {width - 1} cells, but most have {width}")
            return Layout(index + 1, separator, quote, ["", *rows[index]], {})
    if needs_header or has_corner:
        return Layout(first + 1, separator, quote, rows[first], {})
    return Layout(first, separator, quote, list(map(unnamed, range(width))), {})


def _cells(line: str, separator: str, quote: str) -> list[str]:
    """The cells of a line, up to the last that is not empty."""
    reader = csv.reader([line.lstrip("# ")], delimiter=separator, quotechar=quote, skipinitialspace=True)
    cells = [cell.strip() for cell in next(reader, [])]
    while cells and not cells[-1]:
        cells.pop()
    return cells
