"""Query-response analysis, after P. Loskot, "A Query-Response Causal Analysis of Reaction Events in
Biochemical Reaction Networks"."""

import dataclasses
import math
from collections.abc import Iterable
from functools import cached_property
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import NDArray

from crnfast._runtime.arguments import whole_number
from crnfast._runtime.memory import require_memory
from crnfast.causal.conditions import Condition
from crnfast.causal.scan import Part, Plan, scan, selected_starts
from crnfast.errors import ArgumentError, ArgumentTypeError, unknown_name
from crnfast.tables import printable
from crnfast.trace import Trace
from crnfast.trace.histogram import common_names, counted
from crnfast.trace.keys import View, checked_view
from crnfast.trace.stores import read_only
from crnfast.trace.walk import LONGEST_WINDOW

Direction = Literal["causal", "anti-causal", "anticausal"]
DIRECTIONS: tuple[Direction, ...] = get_args(Direction)

PRINTED_TYPES = 10


class Query:
    """The windows that a condition selects, and what their responses hold. Made by `query`.

    `minimum` and `maximum` give each event type's least and greatest count in the response of a selected
    window, and are None if there is none. `fractions` divides the distinct responses of all windows into
    those that only selected windows have, those that only the others have, and those that both have.
    """

    def __init__(self, plan: Plan, is_list: bool) -> None:
        self._plan = plan
        self._is_list = is_list
        self._found = found = scan(plan)
        self.names = plan.widest.names
        self.n_windows = plan.n_windows
        self.n_selected = found.n_selected
        self.n_distinct_queries = found.n_queries
        self.n_distinct_responses = found.n_only_selected + found.n_shared
        total = self.n_distinct_responses + found.n_only_others or math.nan
        self.fractions = (found.n_only_selected / total, found.n_only_others / total, found.n_shared / total)
        self.minimum = read_only(found.minimum) if found.n_selected else None
        self.maximum = read_only(found.maximum) if found.n_selected else None

    @cached_property
    def positions(self) -> NDArray[np.int64] | list[NDArray[np.int64]]:
        """The index of each selected window's first event. For a list of traces, one array for each."""
        what = f"listing the positions of {self.n_selected:,} windows"
        require_memory(8 * self.n_selected, what, "query a slice of the trace, or use a longer stride")
        positions = np.empty(self.n_selected, np.int64)
        per_trace = np.zeros(len(self._plan.traces), np.int64)
        done = 0
        for index, starts in selected_starts(self._plan):
            positions[done : done + len(starts)] = starts
            per_trace[index] += len(starts)
            done += len(starts)
        positions = read_only(positions)
        return np.split(positions, per_trace.cumsum()[:-1]) if self._is_list else positions

    @cached_property
    def exclusive(self) -> "Query":
        """The same for the selected windows whose response no other window has: the paper's Q*.

        Its ranges describe those windows only. They do not say what the condition is always followed by.
        """
        return Query(dataclasses.replace(self._plan, exclusive=True), self._is_list)

    def to_columns(self, k: int | None = None) -> dict[str, Any]:
        """The ranges of `k` types, or all that occur in a response, by falling minimum and then maximum."""
        minimum, maximum = self._found.minimum, self._found.maximum
        ids = np.lexsort((-maximum, -minimum))[: np.count_nonzero(maximum)]
        ids = ids[: None if k is None else whole_number("k", k)]
        return {"event": [self.names[each] for each in ids], "minimum": minimum[ids], "maximum": maximum[ids]}

    def summary(self) -> str:
        """The statement in words, up to where its ranges follow."""
        plan = self._plan
        if not self.n_windows:
            longest = counted(max(map(len, plan.traces)), "event")
            return f"There are no windows: each takes {plan.length:,} events, and the trace has {longest}."
        is_causal = plan.query.offset == 0
        asked, answered = ("first", "next") if is_causal else ("last", "preceding")
        step = "" if plan.stride == 1 else f" at stride {plan.stride:,}"
        only = ", and no window without that has the same response" if plan.exclusive else ""
        condition = printable(plan.condition.describe(plan.widest))
        lines = [
            f"In {self.n_selected:,} of {counted(self.n_windows, 'window')}{step} "
            f"({100 * self.n_selected / self.n_windows:.4g}%), "
            f"the {asked} {counted(plan.query.length, 'event')} held {condition}{only}."
        ]
        if self.n_selected:
            lines += [
                f"As {plan.response.view}s, their distinct queries number {self.n_distinct_queries:,} "
                f"and their distinct responses {self.n_distinct_responses:,}.",
                "Of the distinct responses of all windows, {:.1%} occur only in these, "
                "{:.1%} only in others and {:.1%} in both.".format(*self.fractions),
                f"In each of these windows, the {answered} {counted(plan.response.length, 'event')} held:",
            ]
        return "\n".join(lines)

    def __str__(self) -> str:
        lines = [self.summary()]
        for name, least, most in zip(*self.to_columns(PRINTED_TYPES).values(), strict=True):
            span = f"exactly {least:,}" if least == most else f"{least:,} to {most:,}"
            lines.append(f"  {span} of {printable(name)}")
        if (unprinted := int(np.count_nonzero(self._found.maximum)) - PRINTED_TYPES) > 0:
            lines.append(f"  and {counted(unprinted, 'more type')}; see minimum and maximum")
        return "\n".join(lines)

    __repr__ = __str__


def query(
    traces: Trace | Iterable[Trace],
    condition: Condition,
    *,
    before: int,
    after: int,
    direction: Direction = "causal",
    view: View = "multiset",
    stride: int = 1,
) -> Query:
    """Selects windows by one part, the query, and describes their other part, the response.

    A window is `before` events and then `after` more. The condition applies to the earlier part if
    `direction` is "causal", and to the later if it is "anti-causal". `view` says when two queries, or two
    responses, count as the same. No window crosses from one trace to the next.
    """
    is_list = isinstance(traces, Iterable) and not isinstance(traces, Trace | str)
    listed: list[Any] = list(traces) if is_list else [traces]
    if not listed:
        raise ArgumentError("a query needs at least one trace")
    for trace in listed:
        if not isinstance(trace, Trace):
            raise ArgumentTypeError(
                f"a query takes traces, not {type(trace).__name__}; use read_trace or a result's .trace"
            )
    common_names([trace.names for trace in listed])
    if not isinstance(condition, Condition):
        raise ArgumentTypeError(f"the condition must be one such as at_least(5, ['bind']), not {condition!r}")
    if not isinstance(direction, str) or direction not in DIRECTIONS:
        raise unknown_name("direction", direction, DIRECTIONS)
    before = whole_number("before", before, 1, LONGEST_WINDOW)
    after = whole_number("after", after, 1, LONGEST_WINDOW)
    earlier, later = Part(0, before, checked_view(view)), Part(before, after, view)
    asked, answered = (earlier, later) if direction == "causal" else (later, earlier)
    return Query(Plan(listed, condition, asked, answered, whole_number("stride", stride, 1)), is_list)
