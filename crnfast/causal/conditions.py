"""Conditions that select windows by the events in one of their parts."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crnfast._runtime.arguments import whole_number
from crnfast.causal._scan import has_at_least
from crnfast.errors import ArgumentError
from crnfast.trace import Trace
from crnfast.trace.walk import Piece

Test = Callable[[Piece], NDArray[np.bool_]]

MOST_NAMED = 8


class Condition(ABC):
    """Something that a run of events meets or not. Its names are looked up when it is used."""

    @abstractmethod
    def test(self, trace: Trace, length: int) -> Test:
        """A function that says which of a piece's windows, of `length` events, meet the condition."""

    @abstractmethod
    def describe(self, trace: Trace) -> str:
        """Words to follow "the events include"."""


@dataclass(frozen=True, repr=False)
class AtLeast(Condition):
    count: int
    of: tuple[int | str, ...]

    def test(self, trace: Trace, length: int) -> Test:
        is_member = np.zeros(trace.n_types, np.uint8)
        members = trace.ids(self.of)
        is_member[members] = 1
        return lambda piece: has_at_least(piece.events, length, piece.stride, is_member, members, self.count)

    def describe(self, trace: Trace) -> str:
        known = {*trace.names, *(trace.rules or ())}
        names = [str(each) if each in known else trace.names[int(each)] for each in self.of]
        names = list(dict.fromkeys(names))
        if len(names) > MOST_NAMED:
            names[MOST_NAMED - 1 :] = [f"{len(names) - MOST_NAMED + 1:,} others"]
        listed = names[0] if len(names) == 1 else f"{', '.join(names[:-1])} or {names[-1]}"
        return f"at least {self.count:,} of {listed}"

    def __repr__(self) -> str:
        return f"at_least({self.count}, {list(self.of)})"


def at_least(count: int, of: int | str | Iterable[int | str]) -> Condition:
    """Met by `count` or more events, repeats included, of the given ids, event names or rule names."""
    items: Iterable[Any] = of if isinstance(of, Iterable) and not isinstance(of, str | bytes) else [of]
    types = tuple(each.item() if isinstance(each, np.generic) else each for each in items)
    if not types:
        raise ArgumentError("at_least needs one or more event types to count")
    return AtLeast(whole_number("the count of at_least", count), types)
