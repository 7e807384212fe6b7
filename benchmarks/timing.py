"""Timing. The default clock is processor time, which other work on the machine disturbs least."""

from collections.abc import Callable
from time import perf_counter, process_time

Clock = Callable[[], float]


def best_of(measure: Callable[[], float], *, repeats: int, budget: float) -> float:
    """The least of up to `repeats` measurements. No more start once `budget` seconds have passed."""
    deadline = perf_counter() + budget
    seconds = [measure()]
    while len(seconds) < repeats and perf_counter() < deadline:
        seconds.append(measure())
    return min(seconds)


def seconds_of(call: Callable[[], object], clock: Clock = process_time) -> float:
    start = clock()
    call()
    return clock() - start


def best_seconds(
    call: Callable[[], object], *, repeats: int = 7, budget: float = 0.5, clock: Clock = process_time
) -> float:
    return best_of(lambda: seconds_of(call, clock), repeats=repeats, budget=budget)
