"""Wall-clock timing."""

from collections.abc import Callable
from time import perf_counter


def best_of(measure: Callable[[], float], *, repeats: int, budget: float) -> float:
    """The least of up to `repeats` measurements. No more start once `budget` seconds have passed."""
    deadline = perf_counter() + budget
    seconds = [measure()]
    while len(seconds) < repeats and perf_counter() < deadline:
        seconds.append(measure())
    return min(seconds)


def seconds_of(call: Callable[[], object]) -> float:
    start = perf_counter()
    call()
    return perf_counter() - start


def best_seconds(call: Callable[[], object], *, repeats: int = 7, budget: float = 0.5) -> float:
    return best_of(lambda: seconds_of(call), repeats=repeats, budget=budget)
