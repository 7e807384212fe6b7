"""The passes of a query over its traces."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crnfast._runtime.progress import progress
from crnfast.causal._scan import may_widen, widen_ranges
from crnfast.causal.conditions import Condition
from crnfast.causal.marks import (
    ANY_RESPONSE,
    OTHER_RESPONSE,
    SELECTED_QUERY,
    SELECTED_RESPONSE,
    GroupedMarks,
    Marks,
    TableMarks,
)
from crnfast.errors import TooLargeError
from crnfast.trace import Trace
from crnfast.trace.counting import suits_grouping_at_once
from crnfast.trace.keys import Coding, View, choose_coding
from crnfast.trace.walk import Piece, count_windows, walk

Selector = Callable[[Piece], NDArray[np.bool_]]


class Part(NamedTuple):
    """Where the query or the response lies in a window, and how it is compared."""

    offset: int
    length: int
    view: View


@dataclass(frozen=True)
class Plan:
    """Which windows to select. If `exclusive`, only those whose response no other window has."""

    traces: Sequence[Trace]
    condition: Condition
    query: Part
    response: Part
    stride: int
    exclusive: bool = False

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


def scan(plan: Plan) -> Findings:
    """Marks the keys of all windows as selected or not, and finds the ranges of the selected responses."""
    query, response, select = plan.query, plan.response, _selector(plan)
    responses = _gatherer(plan, response)
    # Where one window's later part is another's earlier part, each is looked up once for both.
    is_shared = query[1:] == response[1:] and (query.offset - response.offset) % plan.stride == 0
    queries = responses if is_shared else _gatherer(plan, query)
    minimum = np.full(plan.widest.n_types, response.length, np.int64)
    maximum = np.zeros_like(minimum)
    n_selected = 0
    for _, piece in _pieces(plan, "querying"):
        selected, answers = select(piece), _cut(piece, response)
        n_selected += int(np.count_nonzero(selected))
        as_query, as_response = selected.view(np.uint8) * np.uint8(SELECTED_QUERY), _as_response(selected)
        if is_shared:
            marks = np.zeros(count_windows(len(piece.events), query.length, plan.stride), np.uint8)
            marks[_among_all(piece, response)] = as_response
            marks[_among_all(piece, query)] |= as_query
            windows = responses.add(piece, marks)
        else:
            queries.add(_cut(piece, query), as_query)
            windows = responses.add(answers, as_response)
        # The first window of each key is enough for the ranges, but equal sets may differ in their counts.
        if windows is None or response.view == "set":
            if plan.stride == 1:
                selected = selected & may_widen(answers.events, response.length, minimum, maximum)
            windows = np.flatnonzero(selected)
        elif is_shared:
            windows -= response.offset // plan.stride
        widen_ranges(answers.events, response.length, plan.stride, windows, minimum, maximum)

    response_marks = responses.result()
    query_marks = response_marks if is_shared else queries.result()
    kinds = response_marks & ANY_RESPONSE
    return Findings(
        n_selected=n_selected,
        n_queries=int(np.count_nonzero(query_marks >= SELECTED_QUERY)),
        n_only_selected=int(np.count_nonzero(kinds == SELECTED_RESPONSE)),
        n_only_others=int(np.count_nonzero(kinds == OTHER_RESPONSE)),
        n_shared=int(np.count_nonzero(kinds == ANY_RESPONSE)),
        minimum=minimum,
        maximum=maximum,
    )


def selected_starts(plan: Plan) -> Iterator[tuple[int, NDArray[np.int64]]]:
    """The index of a trace and the starts of some of its selected windows, in order."""
    select = _selector(plan)
    for index, piece in _pieces(plan, "finding positions"):
        yield index, piece.start + np.flatnonzero(select(piece)) * plan.stride


def _selector(plan: Plan) -> Selector:
    test = plan.condition.test(plan.widest, plan.query.length)
    if not plan.exclusive:
        return lambda piece: test(_cut(piece, plan.query))
    responses = TableMarks(_coding(plan, plan.response), plan.n_windows)
    for _, piece in _pieces(plan, "finding exclusive responses"):
        responses.add(_cut(piece, plan.response), _as_response(test(_cut(piece, plan.query))))
    return lambda piece: responses.of(_cut(piece, plan.response)) == SELECTED_RESPONSE


def _gatherer(plan: Plan, part: Part) -> TableMarks | GroupedMarks:
    coding = _coding(plan, part)
    if len(plan.traces) == plan.stride == 1 and suits_grouping_at_once(plan.widest, coding, 1):
        with suppress(TooLargeError):  # A table may still fit.
            return GroupedMarks(plan.widest.events, coding)
    return TableMarks(coding, sum(count_windows(len(each), part.length, plan.stride) for each in plan.traces))


def _coding(plan: Plan, part: Part) -> Coding:
    return choose_coding(part.length, part.view, plan.widest.n_types)


def _as_response(selected: NDArray[np.bool_]) -> Marks:
    return selected.view(np.uint8) + np.uint8(OTHER_RESPONSE)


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
