"""Window statistics: crnfast against NumPy."""

from pathlib import Path

from . import table, window_cases
from .models import Model
from .timing import best_seconds


def report(files: dict[Model, Path]) -> None:
    table.heading("Windows", "CPU nanoseconds per event, against `benchmarks/numpy_windows.py`.")
    table.columns("work", "events", "crnfast", "NumPy", "speed-up")
    for label, crnfast_call, numpy_call, n_events in window_cases.cases():
        agree = window_cases.agree(crnfast_call(), numpy_call())
        ours, theirs = (1e9 * best_seconds(call) / n_events for call in (crnfast_call, numpy_call))
        speed_up = table.ratio(theirs / ours) if agree else "answers differ"
        table.row(label, f"{n_events:,}", table.figure(ours), table.figure(theirs), speed_up)
