"""Finds event types by id, by name or by the name of their rule."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from crnfast.errors import ArgumentError, ArgumentTypeError, UnknownNameError, unknown_name
from crnfast.trace.header import Header
from crnfast.trace.stores import Events, id_type

EventTypes = int | str | Iterable[int | str]


def group_by_rule(names: Sequence[str], rules: Sequence[str]) -> tuple[tuple[str, ...], Events]:
    """The rules in order of appearance, and each event type's index among them."""
    index: dict[str, int] = {}
    labels = [index.setdefault(rule or name, len(index)) for name, rule in zip(names, rules, strict=True)]
    return tuple(index), np.array(labels, id_type(len(index)))


class NameIndex:
    def __init__(self, header: Header) -> None:
        self._n_types = len(header.names)
        self._events = _positions(header.names)
        self._rules = _positions(header.rules or ())

    def ids(self, wanted: EventTypes) -> NDArray[np.int64]:
        items = wanted if isinstance(wanted, Iterable) and not isinstance(wanted, str | bytes) else [wanted]
        return np.array(sorted({each for item in items for each in self._find(item)}), np.int64)

    def _find(self, item: object) -> list[int]:
        if isinstance(item, str):
            as_event, as_rule = self._events.get(item), self._rules.get(item)
            if as_event and as_rule and as_event != as_rule:
                raise ArgumentError(
                    f"{item!r} names both event {as_event[0]} and a rule; "
                    "give the event's id, or look the rule up in the trace by rule"
                )
            if found := as_event or as_rule:
                return found
            if not (item.isascii() and item.isdigit() and len(item) < 20):
                kind = "event or rule" if self._rules else "event"
                raise unknown_name(kind, item, {**self._rules, **self._events})
            item = int(item)
        if not isinstance(item, int | np.integer) or isinstance(item, bool):
            raise ArgumentTypeError(f"an event type is given by its id or name, not by {item!r}")
        if not 0 <= item < self._n_types:
            raise UnknownNameError(f"unknown event id {item}; this trace has {self._n_types} ids, from 0")
        return [int(item)]


def _positions(names: Sequence[str]) -> dict[str, list[int]]:
    positions = defaultdict(list)
    for position, name in enumerate(names):
        if name:
            positions[name].append(position)
    return positions
