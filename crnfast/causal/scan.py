"""The passes of a query over its traces."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crnfast._runtime.progress import progress
from crnfast.causal._scan import mark_keys, widen_ranges
from crnfast.causal.conditions import Condition
from crnfast.trace import Trace
from crnfast.trace._key_table import KeyTable, lengthened
from crnfast.trace._partitions import first_equals
from crnfast.trace.counting import suits_grouping_at_once
from crnfast.trace.keys import View, choose_coding
from crnfast.trace.walk import Piece, count_windows, walk

Numbers = NDArray[np.uint32]
Flags = NDArray[np.bool_]

# The marks of a key say in what parts of what windows it occurs.
OTHER_RESPONSE, SELECTED_RESPONSE, SELECTED_QUERY = 1, 2, 4
ANY_RESPONSE = OTHER_RESPONSE | SELECTED_RESPONSE


class Part(NamedTuple):
    """Where the query or the response lies in a window, and how it is compared."""

    offset: int
    length: int
    view: View


@dataclass(frozen=True)
class Plan:
    """Which windows to select. `exclusive` flags, by number, the responses that alone may be selected."""

    traces: Sequence[Trace]
    condition: Condition
    query: Part
    response: Part
    stride: int
    exclusive: Flags | None = None

    @property
    def length(self) -> int:
        return max(part.offset + part.length for part in (self.query, self.response))

    @property
    def n_windows(self) -> int:
        return sum(count_windows(len(trace), self.length, self.stride) for trace in self.traces)

    @property
    def widest(self) -> Trace:
        """The trace that names all the event types."""
        return max(self.traces, key=lambda trace: trace.n_types)


class Findings(NamedTuple):
    n_selected: int
    n_queries: int
    n_only_selected: int
    n_only_others: int
    n_shared: int
    minimum: NDArray[np.int64]
    maximum: NDArray[np.int64]
    response_marks: NDArray[np.uint8]

    def exclusive(self) -> Flags:
        """Whether each response, by number, occurs in selected windows and no others."""
        flags: Flags = self.response_marks & ANY_RESPONSE == SELECTED_RESPONSE
        return flags


def scan(plan: Plan) -> Findings:
    """Marks the keys of all windows as selected or not, and finds the ranges of the selected responses."""
    queries, responses = _numberings(plan)
    minimum = np.full(plan.widest.n_types, plan.response.length, np.int64)
    maximum = np.zeros_like(minimum)
    n_selected = 0
    test = plan.condition.test(plan.widest, plan.query.length)
    for _, piece in _pieces(plan, "querying"):
        numbers, as_response = responses.number(piece, plan.response)
        if plan.exclusive is None:
            selected = test(_cut(piece, plan.query))
        else:
            selected = plan.exclusive[numbers[as_response]]
        n_selected += int(np.count_nonzero(selected))
        marks = np.zeros(len(numbers), np.uint8)
        np.add(selected.view(np.uint8), OTHER_RESPONSE, out=marks[as_response])
        as_query = selected.view(np.uint8) * np.uint8(SELECTED_QUERY)
        if queries is responses:
            marks[_among_all(piece, plan.query)] |= as_query
        else:
            queries.mark(queries.number(piece, plan.query)[0], as_query)
        windows = responses.mark(numbers, marks) - as_response.start
        if plan.response.view == "set":
            # Equal sets may differ in their counts, so the first window of each is not enough.
            windows = np.flatnonzero(selected)
        events = _cut(piece, plan.response).events
        widen_ranges(events, plan.response.length, plan.stride, windows, minimum, maximum)

    response_marks = _without_most_zeros(responses.marks)
    query_marks = response_marks if queries is responses else _without_most_zeros(queries.marks)
    kinds = response_marks & ANY_RESPONSE
    return Findings(
        n_selected=n_selected,
        n_queries=int(np.count_nonzero(query_marks >= SELECTED_QUERY)),
        n_only_selected=int(np.count_nonzero(kinds == SELECTED_RESPONSE)),
        n_only_others=int(np.count_nonzero(kinds == OTHER_RESPONSE)),
        n_shared=int(np.count_nonzero(kinds == ANY_RESPONSE)),
        minimum=minimum,
        maximum=maximum,
        response_marks=responses.marks,
    )


def selected_starts(plan: Plan) -> Iterator[tuple[int, NDArray[np.int64]]]:
    """The index of a trace and the starts of some of its selected windows, in order."""
    test = plan.condition.test(plan.widest, plan.query.length)
    responses = None if plan.exclusive is None else _numberings(plan)[1]
    for index, piece in _pieces(plan, "finding positions"):
        if plan.exclusive is None or responses is None:
            selected = test(_cut(piece, plan.query))
        else:
            numbers, as_response = responses.number(piece, plan.response)
            selected = plan.exclusive[numbers[as_response]]
        yield index, piece.start + np.flatnonzero(selected) * plan.stride


class _Numbering:
    """Numbers the keys of one part of each window, or of both parts, and keeps marks by those numbers.

    Every pass over the same plan gives the same numbers.
    """

    def __init__(self, plan: Plan, part: Part, of_both: bool) -> None:
        coding = choose_coding(part.length, part.view, plan.widest.n_types)
        self._of_both = of_both
        self._table = KeyTable(
            coding, sum(count_windows(len(each), part.length, plan.stride) for each in plan.traces)
        )
        self._firsts = None
        if len(plan.traces) == plan.stride == 1 and suits_grouping_at_once(plan.widest, coding, 1):
            self._firsts = first_equals(plan.widest.events, coding)
        self.marks = np.zeros(0 if self._firsts is None else len(self._firsts), np.uint8)

    def number(self, piece: Piece, part: Part) -> tuple[Numbers, slice]:
        """The numbers of the piece's keys, and which of them are those of `part`."""
        numbered = piece if self._of_both else _cut(piece, part)
        if self._firsts is None:
            numbers = self._table.number(numbered.events, piece.stride)
        else:
            numbers = self._firsts[numbered.start :][: len(numbered.events) - part.length + 1]
        return numbers, _among_all(piece, part) if self._of_both else slice(0, piece.n_windows)

    def mark(self, numbers: Numbers, marks: NDArray[np.uint8]) -> NDArray[np.int64]:
        """Adds the marks to their keys. Returns the indices of those that make a key a selected response."""
        if len(self.marks) < len(self._table):
            self.marks = lengthened(self.marks, self._table.capacity)
        return mark_keys(numbers, marks, self.marks, SELECTED_RESPONSE)


def _numberings(plan: Plan) -> tuple[_Numbering, _Numbering]:
    query, response = plan.query, plan.response
    # Where one window's later part is another's earlier part, each is numbered once for both.
    if query[1:] == response[1:] and (query.offset - response.offset) % plan.stride == 0:
        return (shared := _Numbering(plan, query, of_both=True)), shared
    return _Numbering(plan, query, of_both=False), _Numbering(plan, response, of_both=False)


def _without_most_zeros(marks: NDArray[np.uint8]) -> NDArray[np.uint8]:
    whole = len(marks) // 8 * 8
    words = marks[:whole].view(np.uint64)
    return np.concatenate([words[words != 0].view(np.uint8), marks[whole:]])


def _among_all(piece: Piece, part: Part) -> slice:
    return slice(part.offset // piece.stride, part.offset // piece.stride + piece.n_windows)


def _cut(piece: Piece, part: Part) -> Piece:
    return piece.part(part.offset, part.length)


def _pieces(plan: Plan, label: str) -> Iterator[tuple[int, Piece]]:
    done = 0
    with progress(label, sum(map(len, plan.traces))) as report:
        for index, trace in enumerate(plan.traces):
            for piece in walk(trace, plan.length, plan.stride):
                yield index, piece
                report(done + piece.start)
            done += len(trace)
