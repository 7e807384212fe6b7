"""Sums of counted keys that put off merging, so that adding many takes time in proportion to their size."""

from crnfast.trace.counters import Counted, merged
from crnfast.trace.keys import Coding

# A part weighs as much as this many keys besides its own. Parts may wait until they weigh the other figure.
PART_WEIGHT, FREE_WEIGHT = 64, 1 << 16

# The latest part and those before it. Sums share these chains, which never change.
Chain = tuple[Counted, "Chain"] | None


class Sum:
    def __init__(self, coding: Coding, first: Counted, waiting: Chain = None, weight: int = 0) -> None:
        self.coding = coding
        self._state = first, waiting, weight

    def plus(self, other: "Sum", coding: Coding) -> "Sum":
        """The sum of both, in a coding that has all their types."""
        first, waiting, weight = self._state
        part = other.total()
        weight += PART_WEIGHT + len(part[1])
        result = Sum(coding, first, (part, waiting), weight)
        if weight > max(FREE_WEIGHT, len(first[1])):
            result.total()
        return result

    def total(self) -> Counted:
        """The distinct keys, in any order, and their counts."""
        first, waiting, _ = self._state
        if waiting is None:
            return first
        parts = []
        while waiting is not None:
            part, waiting = waiting
            parts.append(part)
        total = merged(self.coding, [*parts, first])
        self._state = total, None, 0
        return total

    def __reduce__(self) -> tuple[type["Sum"], tuple[Coding, Counted]]:
        return Sum, (self.coding, self.total())
