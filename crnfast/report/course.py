"""The picture of a run: amounts and events along it, as a whole and at its start."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from crnfast.plot.axes import colour, label
from crnfast.report.figures import picture
from crnfast.report.subject import Subject
from crnfast.trace import Trace
from crnfast.trace.clusters import frequency_order
from crnfast.trace.raster import PLOTTED_TYPES, draw_raster, time_span

if TYPE_CHECKING:
    from matplotlib.figure import Figure

CLOSE_UP_EVENTS = 2000
# Changes that are over within this share of the events count as the opening of the run.
OPENING_SHARE = 0.1
MOST_AMOUNTS, N_POINTS, N_BINS = 6, 500, 250
# Heights in inches.
AMOUNT_HEIGHT, ROW_HEIGHT, MARGIN_HEIGHT = 0.75, 0.2, 0.8


class Amounts(NamedTuple):
    """`places` are times, or event indices if the trace has no times."""

    places: NDArray[Any]
    series: dict[str, NDArray[np.float64]]


def course(subject: Subject) -> dict[str, Any]:
    trace = subject.trace
    changes = trace.change_points(threads=subject.threads)
    lengths = [len(trace), CLOSE_UP_EVENTS] if len(trace) > 4 * CLOSE_UP_EVENTS else [len(trace)]
    observables = list(subject.run.model.observables) if subject.run and time_span(trace) else []
    names = observables[:MOST_AMOUNTS] or _busiest_species(subject.recorded)
    shown = frequency_order(trace.counts)[:PLOTTED_TYPES]
    heights = [AMOUNT_HEIGHT] * len(names) + [ROW_HEIGHT * max(3, len(shown))]

    def draw(figure: "Figure") -> None:
        grid = figure.subplots(
            len(heights), len(lengths), sharex="col", sharey="row", squeeze=False, height_ratios=heights
        )
        for length, (*rows, raster) in zip(lengths, grid.T, strict=True):
            part = trace if length == len(trace) else trace[:length]
            if observables and time_span(part):
                amounts = _observed(subject, part, names)
            else:
                amounts = _rebuilt(subject.recorded[:length], [] if observables else names, subject.threads)
            for ax, (name, values) in zip(rows, amounts.series.items(), strict=False):
                ax.plot(amounts.places, values, color=colour(0), linewidth=0.8, drawstyle="steps-post")
                ax.locator_params(axis="y", nbins=3, integer=True)
                if part is trace:
                    ax.set_ylabel(label(name), rotation=0, ha="right", va="center", parse_math=False)
            draw_raster(part, shown, N_BINS, subject.threads, raster)
            raster.locator_params(axis="x", nbins=4)
            raster.tick_params(labelleft=part is trace, left=False)
            raster.set_xlim(raster.images[0].get_extent()[:2])
            [*rows, raster][0].set_title("The whole run" if part is trace else f"Its first {length:,} events")
        for ax in grid[:, 0]:
            for place in changes.times if time_span(trace) and changes.times is not None else changes.indices:
                ax.axvline(place, color=colour(5), linewidth=0.8, linestyle="--")

    return {
        "picture": picture(draw, sum(heights) + MARGIN_HEIGHT),
        "changes": changes,
        "is_opening": changes.indices.max(initial=0) <= OPENING_SHARE * len(trace),
        "n_amounts": len(names),
        "n_observables": len(observables),
        "n_points": N_POINTS,
        "n_rows": len(shown),
    }


def _observed(subject: Subject, part: Trace, names: list[str]) -> Amounts:
    """A trace holds no observables, so the run is repeated: sampling it differently does not change it."""
    assert subject.run is not None
    result = subject.run.simulate(t_end=part.t_end, n_points=N_POINTS, outputs=names)
    return Amounts(result.times, {name: result[name] for name in names})


def _rebuilt(part: Trace, names: list[str], threads: int | None) -> Amounts:
    if not names:
        return Amounts(np.empty(0), {})
    if span := time_span(part):
        places: NDArray[Any] = np.linspace(*span, N_POINTS)
        states = part.state_at(places, names, threads=threads)
    else:
        places = np.arange(N_POINTS + 1) * len(part) // N_POINTS
        states = part.state_before(places, names, threads=threads)
    return Amounts(places, dict(zip(names, states.T, strict=True)))


def _busiest_species(trace: Trace) -> list[str]:
    """Those that the most events change, in the model's order."""
    if trace.changes is None or trace.initial_state is None:
        return []
    chosen = frequency_order((trace.changes != 0) @ trace.counts)[:MOST_AMOUNTS]
    return [trace.species[each] for each in sorted(chosen)]
