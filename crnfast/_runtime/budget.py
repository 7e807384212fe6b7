"""Limits on searches whose size cannot be known beforehand."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import monotonic

from crnfast._runtime.arguments import finite_number, whole_number
from crnfast._runtime.progress import progress
from crnfast.errors import ArgumentError, TooLargeError

MAX_SECONDS = 600.0


@contextmanager
def budget(what: str, unit: str, most: int, max_seconds: float | None) -> Iterator[Callable[[int], None]]:
    """Yields a function to call with the number of `unit` so far. It shows progress, and raises at a limit.

    Messages take the caller's arguments to be `max_<unit>` and `max_seconds`.
    """
    most = whole_number(f"max_{unit}", most, least=1)
    if max_seconds is not None and finite_number("max_seconds", max_seconds) <= 0:
        raise ArgumentError(f"max_seconds must be above 0, or None for no limit, not {max_seconds!r}")
    start = monotonic()
    with progress(what, None, unit) as report:

        def check(size: int) -> None:
            if size > most:
                raise TooLargeError(
                    f"finding the {what} passed the limit of {most:,} {unit}; raise max_{unit}"
                )
            if max_seconds is not None and monotonic() - start > max_seconds:
                raise TooLargeError(
                    f"finding the {what} passed the limit of {max_seconds:g} s, with {size:,} {unit} so far; "
                    "raise max_seconds"
                )
            report(size)

        yield check
