"""Keeps the benchmarks on one core, where the system allows it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

CAN_PIN = hasattr(os, "sched_setaffinity")
CORES = os.sched_getaffinity(0) if CAN_PIN else set(range(os.cpu_count() or 1))


def pin() -> None:
    if CAN_PIN:
        os.sched_setaffinity(0, {max(CORES)})


@contextmanager
def unpinned() -> Iterator[None]:
    """Gives back the cores that the process started with."""
    if CAN_PIN:
        os.sched_setaffinity(0, CORES)
    try:
        yield
    finally:
        pin()
