"""A change that a model makes to itself when a condition comes true."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass

from crnfast.errors import ArgumentTypeError
from crnfast.model.reaction import Value


@dataclass(frozen=True)
class Event:
    """Sets species or parameters each time that `trigger` turns true: `Event("t >= 5", {"k": 10})`.

    All the new values are worked out before any is set. Values that are derived from a parameter follow it.

    Attributes:
        delay: The time from the trigger to the change.
        priority: Of events that are due at once, the highest goes first, and ties are broken at random.
            Those without one follow, in the order in which they were triggered.
        fires_at_start: Whether a trigger that is true from the start counts as having turned true.
        persistent: If False, the change is dropped when the trigger turns false before it is made.
        values_at_trigger: If False, the new values are worked out when they are set.
    """

    trigger: str
    assignments: Mapping[str, Value]
    _: KW_ONLY
    delay: Value | None = None
    priority: Value | None = None
    name: str | None = None
    fires_at_start: bool = True
    persistent: bool = True
    values_at_trigger: bool = True

    def __post_init__(self) -> None:
        if not isinstance(self.trigger, str):
            raise ArgumentTypeError(f"a trigger is a condition such as 't >= 5', not {self.trigger!r}")
        if not hasattr(self.assignments, "keys"):
            raise ArgumentTypeError(
                f"event {self.trigger!r}: assignments map names to values, as in {{'k': 10}}, "
                f"not {self.assignments!r}"
            )
        if not isinstance(self.name, str | None):
            raise ArgumentTypeError(f"event {self.trigger!r}: name must be a string, not {self.name!r}")
        object.__setattr__(self, "assignments", dict(self.assignments))
