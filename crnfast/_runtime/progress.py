"""Progress bars on standard error, for long work inside `show_progress()`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

QUIET_SECONDS = 1.0

_shown = ContextVar("show_progress", default=False)


@contextmanager
def show_progress() -> Iterator[None]:
    """Within this block, work that takes over a second draws a bar if standard error is a terminal."""
    token = _shown.set(True)
    try:
        yield
    finally:
        _shown.reset(token)


@contextmanager
def progress(label: str, total: float | None, unit: str = "events") -> Iterator[Callable[[float], object]]:
    """Yields a function to call with the amount of work done so far."""
    if not _shown.get():
        yield lambda done: None
        return
    from tqdm import tqdm

    with tqdm(
        desc=label,
        total=total,
        unit=f" {unit}",
        unit_scale=True,
        delay=QUIET_SECONDS,
        leave=False,
        disable=None,
    ) as bar:
        yield lambda done: bar.update(done - bar.n)
