"""Statistics in time and export: crnfast against NumPy, pyarrow and polars."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np

import crnfast as cf

from . import cases, numpy_time, table
from .models import Model
from .timing import best_seconds

N_EVENTS, EXPORTED_EVENTS = 20_000_000, 2_000_000
MODELS = ("toggle", "vilar", "multistate", "egfr_net")
FEW, MANY, STEPS_PER_WINDOW = 1000, 200_000, 100
# A table for MANY windows or times is timed only up to this many columns.
MOST_COLUMNS = 100

Case = tuple[str, Callable[[], Any], Callable[[], Any]]


def report(files: dict[Model, Path]) -> None:
    table.heading(
        "Statistics in time",
        f"CPU nanoseconds per event, for {N_EVENTS:,} simulated events in memory and one thread, against "
        "`benchmarks/numpy_time.py`. Its variances come from sums of powers, which is quick but not exact. "
        "Its change points are crnfast's own search, on counts that NumPy made. Single event types are the "
        "commonest, and the species is one that the commonest changes.",
    )
    table.columns("work", "model", "crnfast", "NumPy", "speed-up")
    chosen = {model.name: path for model, path in files.items() if model.name in MODELS}
    for name, path in chosen.items():
        trace = cases.record(cf.load(path), max_events=N_EVENTS).trace
        for label, ours, theirs in statistics(trace):
            compare(
                label, f"{name} ({trace.n_types:,} types)", ours, theirs, len(trace), agree(ours(), theirs())
            )
    table.heading(
        "Export",
        f"CPU nanoseconds per event, for {EXPORTED_EVENTS:,} events with time, id and name. The peers get a "
        "table that is already in memory, and their default options.",
    )
    table.columns("format", "peer", "crnfast", "the peer", "speed-up")
    for path in list(chosen.values())[:1]:
        exports(cases.record(cf.load(path), max_events=EXPORTED_EVENTS).trace, path)


def compare(work: str, where: str, ours: Any, theirs: Any, n_events: int, same: bool) -> None:
    times = [1e9 * best_seconds(call, repeats=5, budget=0.2) / n_events for call in (ours, theirs)]
    speed_up = table.ratio(times[1] / times[0]) if same else "answers differ"
    table.row(work, where, *map(table.figure, times), speed_up)


def agree(ours: Any, theirs: Any) -> bool:
    if isinstance(ours, tuple):
        return all(map(agree, ours, theirs))
    return np.shape(ours) == np.shape(theirs) and np.allclose(
        ours, theirs, atol=1e-6 * np.abs(theirs).max(initial=0)
    )


def statistics(trace: cf.Trace) -> Iterator[Case]:
    a, b, c = np.argsort(-trace.counts)[:3].tolist()
    species, span = int(trace.changes[:, [a]].indices[0]), trace.t_end - trace.t_start
    edges = np.geomspace(1e-3, 1e3, 61) * span / len(trace)

    def case(label: str, ours: Callable[[], Any], theirs: Callable[..., Any], *arguments: Any) -> Case:
        return label, ours, partial(theirs, trace, *arguments)

    def fields(result: Any, *names: str) -> tuple[Any, ...]:
        return tuple(getattr(result, name) for name in names)

    for n in FEW, MANY:
        times, step = np.linspace(trace.t_start, trace.t_end, n), span / n
        if n == FEW or trace.n_types <= MOST_COLUMNS:
            yield case(
                f"counts in {n:,} windows",
                lambda step=step: trace.window_counts(step, threads=1).counts,
                numpy_time.window_counts,
                n,
            )
            yield case(
                f"states at {n:,} times", partial(trace.state_at, times, threads=1), numpy_time.states, times
            )
        slide = partial(trace.window_moments, species, STEPS_PER_WINDOW * step, step, threads=1)
        yield case(
            f"moments, {n:,} sliding steps",
            lambda slide=slide: fields(slide(), "mean", "variance"),
            numpy_time.window_moments,
            species,
            n,
            STEPS_PER_WINDOW,
        )
    yield case("moments", partial(trace.moments, species, threads=1), numpy_time.moments, species)
    yield case(
        "distribution",
        lambda: trace.distribution(species, threads=1).probabilities,
        numpy_time.distribution,
        species,
    )
    yield case("waits within a type", partial(trace.waiting_times, a, threads=1), numpy_time.gaps, a)
    yield case("waits between types", partial(trace.waiting_times, a, b, threads=1), numpy_time.waits, a, b)
    yield case(
        "histogram of waits",
        partial(trace.waiting_histogram, edges, a, threads=1),
        numpy_time.waiting_histogram,
        edges,
        a,
    )
    yield case(
        "episodes",
        lambda: fields(trace.episodes(a, b, c, threads=1), "durations", "sizes"),
        numpy_time.episodes,
        a,
        b,
        c,
    )
    yield case(
        "selecting two types",
        lambda: fields(trace.select([a, c], threads=1), "events", "times"),
        numpy_time.select,
        a,
        c,
    )
    yield case("change points", lambda: trace.change_points(threads=1).indices, numpy_change_points)


def numpy_change_points(trace: cf.Trace) -> Any:
    def sums(trace: cf.Trace, columns: Any, n_columns: int, edges: Any, threads: Any) -> Any:
        counts = numpy_time.counts_between(trace.events, trace.n_types, edges).astype(float)
        if n_columns < trace.n_types:
            counts = counts @ np.eye(n_columns)[columns]
        return np.vstack([np.zeros(n_columns), counts.cumsum(axis=0)])

    with patch("crnfast.trace.change_points._counts_before", sums):
        return trace.change_points(threads=1).indices


def exports(trace: cf.Trace, path: Path) -> None:
    import polars
    import pyarrow.csv
    import pyarrow.parquet

    trace.to_parquet(path.with_suffix(".parquet"))
    arrow = pyarrow.parquet.read_table(path.with_suffix(".parquet"))
    frame = polars.DataFrame(arrow)
    for suffix, ours, read, peers in (
        (
            ".csv",
            partial(trace.to_csv, threads=1),
            polars.read_csv,
            (partial(pyarrow.csv.write_csv, arrow), frame.write_csv),
        ),
        (
            ".parquet",
            trace.to_parquet,
            polars.read_parquet,
            (partial(pyarrow.parquet.write_table, arrow), frame.write_parquet),
        ),
    ):
        mine, other = path.with_suffix(suffix), path.with_suffix(f".peer{suffix}")
        ours(mine)
        for peer, write in zip(("pyarrow", "polars"), peers, strict=True):
            write(other)
            same = all(read(mine)[name].to_list() == read(other)[name].to_list() for name in frame.columns)
            compare(suffix, peer, partial(ours, mine), partial(write, other), len(trace), same)
