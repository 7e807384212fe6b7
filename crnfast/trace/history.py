"""Reads the event histories that NFsim writes: text tables with one row for each event."""

import re

import numpy as np

from crnfast._runtime.files import AnyPath
from crnfast.errors import FormatError
from crnfast.tables.layout import Kind
from crnfast.tables.reading import Table, read_table
from crnfast.trace.checks import MAX_TYPES, first_disorder
from crnfast.trace.trace import Trace, assemble

COLUMNS: dict[str, Kind] = {"Block": int, "Time": float, "RxnId": int, "RxnName": str}
OPTIONAL = ("Block", "Time")

# NFsim splits a rule with equivalent sites into variants, and numbers them.
_VARIANT = re.compile(r"(?<=.)_sym[0-9]+$")


def read_history(path: AnyPath) -> Trace:
    """The trace in a table with the columns RxnId and RxnName, and perhaps Block and Time."""
    table = read_table(path, COLUMNS, OPTIONAL)
    _check_order(table)
    names = _names(table)
    numbers = table.numbers
    trace = Trace(numbers["RxnId"], numbers.get("Time"), names, blocks=numbers.get("Block"))
    header = trace._header._replace(rules=tuple(_VARIANT.sub("", name) for name in names))
    return assemble(trace._store, header, trace._ending, trace._blocks)


def _check_order(table: Table) -> None:
    for name in ("Block", "Time"):
        values = table.numbers.get(name)
        if values is not None and (row := first_disorder(values)) is not None:
            raise table.error(
                row,
                f"{name} falls from {values[row - 1]} to {values[row]}; "
                "a history must hold one run, with its rows in the order of firing",
            )


def _names(table: Table) -> list[str]:
    """The name of each id up to the largest. An id that never fires is named by its number."""
    ids = table.numbers["RxnId"]
    if not len(ids):
        return []
    if ids.min() < 0 or ids.max() >= MAX_TYPES:
        row = int(np.argmax((ids < 0) | (ids >= MAX_TYPES)))
        raise table.error(row, f"RxnId must be from 0 to {MAX_TYPES - 1:,}, not {ids[row]}")
    texts, codes = table.labels["RxnName"]
    # Codes count up in order of appearance, so their running maximum steps at each first row.
    first_rows = np.searchsorted(np.maximum.accumulate(codes), np.arange(len(texts), dtype=codes.dtype))
    if "" in texts:
        raise table.error(
            first_rows[texts.index("")],
            "RxnName is empty; fill it in, or delete the row if the file was cut off there",
        )
    named_ids = ids[first_rows]
    _check_last_name(table, int(first_rows[-1]))
    strays = named_ids.astype(np.int32)[codes] != ids
    if strays.any():
        row = int(strays.argmax())
        raise _disagreement(table, row, first_rows[codes[row]])
    first_with_id: dict[int, int] = {}
    taken = set(texts)
    names = [f"id {event}" if str(event) in taken else str(event) for event in range(ids.max() + 1)]
    for text, event, row in zip(texts, named_ids.tolist(), first_rows.tolist(), strict=True):
        if first_with_id.setdefault(event, row) != row:
            raise _disagreement(table, row, first_with_id[event])
        names[event] = text
    return names


def _check_last_name(table: Table, first_row_of_newest: int) -> None:
    """Refuses a name that appears only on an unfinished last line and is the start of another."""
    texts = table.labels["RxnName"].texts
    if table.ends_in_line_break or first_row_of_newest != len(table) - 1:
        return
    if any(text.startswith(texts[-1]) for text in texts[:-1]):
        raise table.error(
            first_row_of_newest,
            f"the file may be cut off within the name {texts[-1]!r}; "
            "delete this row, or end it with a line break if it is whole",
        )


def _disagreement(table: Table, row: int, earlier: int) -> FormatError:
    ids, (texts, codes) = table.numbers["RxnId"], table.labels["RxnName"]
    cut_off = row == len(table) - 1 and not table.ends_in_line_break
    return table.error(
        row,
        f"RxnId {ids[row]} is called {texts[codes[row]]!r}, but on line {table.line(earlier)} "
        f"RxnId {ids[earlier]} is called {texts[codes[earlier]]!r}; "
        + (
            "delete this row if the file was cut off there" if cut_off else "give each id one name of its own"
        ),
    )
