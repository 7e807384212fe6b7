"""Draws when each event type fired."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from crnfast._runtime.arguments import whole_number
from crnfast.errors import TooLargeError
from crnfast.trace.clusters import frequency_order
from crnfast.trace.running import counting_effects, sums_at, sums_before

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from crnfast.trace.trace import Trace

PLOTTED_TYPES, MOST_TYPES, MOST_BINS = 24, 1000, 10_000


def plot(
    trace: "Trace",
    ax: "Axes | None" = None,
    *,
    of: Iterable[int | str] | int | str | None = None,
    bins: int = 400,
    threads: int | None = None,
) -> "Axes":
    """A raster of the commonest event types, or those named in `of`, along time or else the events.

    The trace is cut into `bins` equal parts. The more often a type fired in one, the darker its row is there.
    """
    bins = whole_number("bins", bins, 1, MOST_BINS)
    ids = frequency_order(trace.counts)[:PLOTTED_TYPES] if of is None else trace.ids(of)
    if len(ids) > MOST_TYPES:
        raise TooLargeError(f"a raster has at most {MOST_TYPES:,} rows; name fewer types, or use by_rule()")
    return draw_raster(trace, ids, bins, threads, ax)


def draw_raster(
    trace: "Trace", ids: NDArray[np.int64], bins: int, threads: int | None, ax: "Axes | None"
) -> "Axes":
    from crnfast.plot import plot_raster

    columns = np.full(trace.n_types, -1)
    columns[ids] = np.arange(len(ids))
    effects, none = counting_effects(columns, len(ids)), np.zeros(len(ids), np.int64)
    if span := time_span(trace):
        so_far = sums_at(trace, effects, none, np.linspace(*span, bins + 1)[1:], threads)
    else:
        bins = min(bins, max(1, len(trace)))
        so_far = sums_before(trace, effects, none, np.arange(1, bins + 1) * len(trace) // bins, threads)
    counts = np.diff(so_far, axis=0, prepend=0).T
    names = [trace.names[each] for each in ids]
    return plot_raster(names, counts, span or (0, len(trace)), ax, "time" if span else "event")


def time_span(trace: "Trace") -> tuple[float, float] | None:
    """The start and end, if the trace has times and some time passes in it."""
    start, end = trace.t_start, trace.t_end
    return (start, end) if trace.has_times and start is not None and end is not None and start < end else None
