"""Counts the keys of a trace's windows, on several threads if it is long and has few keys."""

import threading
from collections.abc import Callable, Iterator
from contextlib import suppress

from crnfast._runtime.progress import progress
from crnfast.errors import TooLargeError
from crnfast.trace._key_table import KeyTable
from crnfast.trace._partitions import MOST_EVENTS, Partitions
from crnfast.trace.counters import Counted, Counter, merged, new_counter, suits_bytes
from crnfast.trace.keys import Coding
from crnfast.trace.threads import default_threads
from crnfast.trace.walk import Piece, Walkable, count_windows, walk

# A trace this short is counted in one piece, since setting out on a walk would take much of the time.
SHORT_EVENTS = 1 << 11
# Threads count apart, and their keys are then merged one by one. So they start only if, after this many
# events, a key has come this many times on average.
EVENTS_BEFORE_THREADS = 1 << 21
REPEATS_FOR_THREADS = 32
MOST_BYTES_OF_THREADS = 1 << 28
# Grouping all windows at once beats a table that is far larger than the cache, but takes memory for each
# window. So it needs many windows, short enough to compare quickly, and a sample in which most keys are new.
AT_ONCE_WINDOWS, AT_ONCE_LENGTH = 1 << 20, 256
SAMPLE_WINDOWS, SAMPLE_NOVELTY = 1 << 16, 0.5


def suits_grouping_at_once(trace: Walkable, coding: Coding, stride: int) -> bool:
    n_windows = count_windows(len(trace), coding.n, stride)
    if n_windows < AT_ONCE_WINDOWS or len(trace) > MOST_EVENTS or coding.n > AT_ONCE_LENGTH:
        return False
    if coding.is_dense_for(n_windows):
        return False
    sample = trace[len(trace) // 2 :][: SAMPLE_WINDOWS * stride].events
    table = KeyTable(coding, min(SAMPLE_WINDOWS, n_windows))
    n_sampled = len(table.number(sample, stride))
    return len(table) > SAMPLE_NOVELTY * n_sampled


def count_keys(trace: Walkable, coding: Coding, stride: int, threads: int | None) -> Counted:
    """The distinct keys of the trace's windows, in any order, and their counts."""
    n_events = len(trace)
    n_windows = count_windows(n_events, coding.n, stride)
    if n_windows and n_events <= SHORT_EVENTS:
        counter = new_counter(coding, stride, n_windows)
        counter.add(Piece(0, trace.events[: (n_windows - 1) * stride + coding.n], n_windows, stride))
        return counter.result()
    in_bytes = suits_bytes(coding, n_windows)
    if not in_bytes and suits_grouping_at_once(trace, coding, stride):
        with suppress(TooLargeError):  # A table may still fit.
            return Partitions(trace.events, coding, stride).count()
    counter = new_counter(coding, stride, n_windows)
    pieces = walk(trace, coding.n, stride, counter.piece_events)
    with progress("counting windows", n_events) as report:
        for piece in pieces:
            counter.add(piece)
            report(piece.start)
            if piece.start >= EVENTS_BEFORE_THREADS:
                break
        else:
            return counter.result()
        threads = threads or default_threads()
        threads = min(threads, n_events // (2 * EVENTS_BEFORE_THREADS))
        if in_bytes and coding.n_codes:
            threads = min(threads, MOST_BYTES_OF_THREADS // coding.n_codes)
        if threads > 1 and counter.n_keys() * REPEATS_FOR_THREADS * stride > piece.start:
            threads = 1
        helpers = [new_counter(coding, stride, n_windows) for _ in range(threads - 1)]
        _share(pieces, counter, helpers, report)
    return merged(coding, [each.result() for each in (counter, *helpers)]) if helpers else counter.result()


def _share(
    pieces: Iterator[Piece], own: Counter, helpers: list[Counter], report: Callable[[float], object]
) -> None:
    """Deals the pieces to this thread's counter and to the helpers, each on a thread of its own."""
    turn = threading.Lock()
    errors: list[BaseException] = []

    def take() -> Piece | None:
        with turn:
            return None if errors else next(pieces, None)

    def count(counter: Counter) -> None:
        try:
            while piece := take():
                counter.add(piece)
                if counter is own:
                    report(piece.start)
        except BaseException as error:
            errors.append(error)

    threads = [threading.Thread(target=count, args=(helper,), daemon=True) for helper in helpers]
    for thread in threads:
        thread.start()
    count(own)
    for thread in threads:
        thread.join()
    if errors:
        raise errors[0]
