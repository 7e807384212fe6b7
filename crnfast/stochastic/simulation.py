"""One exact stochastic run."""

import copy
import math
import os
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from crnfast._runtime.arguments import finite_number, whole_number
from crnfast._runtime.progress import progress
from crnfast.errors import ArgumentError, ArgumentTypeError, unknown_name
from crnfast.model import Network
from crnfast.results import Result
from crnfast.stochastic._driver import Driver
from crnfast.stochastic._run import METHODS, Run
from crnfast.stochastic._sampler import Sampler
from crnfast.stochastic._stop import Watch
from crnfast.stochastic.failures import NORMAL_ENDS, failure
from crnfast.stochastic.grid import sample_times
from crnfast.stochastic.prepared import prepare
from crnfast.stochastic.rounding import to_counts
from crnfast.trace.recording import Header, open_recorder

LARGEST_SEED = 2**64 - 1


def simulate(
    model: Network,
    t_end: float | None = None,
    *,
    times: ArrayLike | None = None,
    n_points: int | None = None,
    max_events: int | None = None,
    stop_when: str | None = None,
    seed: int | None = None,
    run: int = 0,
    method: str = "auto",
    trace: bool | str | os.PathLike[str] = False,
    trace_times: bool = True,
    trace_from: float | None = None,
    parameters: Mapping[str, float] | None = None,
    initial: Mapping[str, float] | None = None,
    start: Result | None = None,
    t_start: float | None = None,
    outputs: Sequence[str] | None = None,
    rounding: str | None = None,
) -> Result:
    """Simulates `model` exactly, until `t_end`, `max_events` or `stop_when`, whichever comes first.

    A sample is the state after the last event at or before its time. Samples after an early stop are NaN.

    Args:
        t_end: The time to end at, not a duration.
        times: When to sample. The last is the end unless `t_end` is given.
        n_points: How many evenly spaced samples to take up to `t_end`; 101 by default.
        max_events: The most events to fire in this call.
        stop_when: A condition on species and observables, such as "I == 0".
        seed: With `run` and `method`, fixes the run. By default a new one, kept in the result.
        run: Which of the seed's independent runs to take.
        method: "auto", "vector", "thinning", "rssa-cr" or "direct". All are exact.
        trace: True to keep every event in memory, or a path to stream them to.
        trace_times: Whether the trace holds each event's time.
        trace_from: Record only the events after this time.
        parameters: Values that replace the model's for this call. Derived values follow.
        initial: Initial amounts that replace the model's, or those of `start`.
        start: A result to continue from. With that result's seed and nothing changed, the two parts
            together equal the unbroken run.
        t_start: The time to start at; by default 0, or where `start` ended.
        outputs: The species, observables or expressions to sample; by default all species and observables.
        rounding: "nearest" or "random", to accept initial amounts that are far from whole numbers.
    """
    prepared = prepare(model)
    if not isinstance(method, str) or method not in METHODS:
        raise unknown_name("method", method, METHODS)
    seed = (
        int.from_bytes(os.urandom(8)) >> 1 if seed is None else whole_number("seed", seed, most=LARGEST_SEED)
    )
    run = whole_number("run", run)
    if max_events is not None:
        max_events = whole_number("max_events", max_events)
    values = model.values(parameters, initial, state=None if start is None else _final_state(start, model))
    t_start = (
        finite_number("t_start", t_start) if t_start is not None else 0.0 if start is None else start.t_final
    )
    names, n_species, tape = prepared.outputs(outputs)
    t_end, grid = sample_times(t_start, t_end, times, n_points, len(names))
    if grid is None and max_events is None and stop_when is None:
        raise ArgumentError("the run has no end; give t_end, times, max_events or stop_when")
    watch = None if stop_when is None else Watch(prepared.condition(stop_when), values.parameters)
    record_from = t_start if trace_from is None else _checked_trace_from(trace_from, trace, t_start, t_end)

    earlier = start._run if start is not None and isinstance(start._run, Run) else None
    key = seed, run, 0 if earlier is None else earlier.key[2] + 1
    if rounding is None and start is None and not parameters and not initial:
        counts = prepared.default_counts
    else:
        counts = to_counts(values.initial, model.species, rounding, key)
    if (
        earlier is not None
        and (earlier.key[:2], earlier.method_name) == (key[:2], method)
        and earlier.is_at(prepared.compiled, t_start, counts, values.rates)
    ):
        ssa = copy.copy(earlier)
    else:
        ssa = Run(prepared.compiled, method)
        ssa.start(*key, t_start, counts, values.rates)

    sampled = np.array([t_start, t_start]) if grid is None else grid
    table = np.empty((len(sampled), len(names)))
    sampler = Sampler(n_species, tape, values.parameters, sampled, table)
    recorder = None
    if trace is not False and trace is not None:
        header = Header(
            names=model.reaction_names,
            rules=model.reaction_rules,
            t_start=t_start,
            species=model.species,
            initial_state=counts,
            changes=prepared.changes,
            seed=seed,
            run=run,
            method=method,
            parameter_names=prepared.parameter_names,
            parameter_values=values.parameters,
        )
        recorder = open_recorder(header, _trace_path(trace), bool(trace_times))
    try:
        driver = Driver(ssa, t_end, max_events, sampler, watch, recorder, record_from)
        status = driver.take_turn() or _finish(driver, ssa, t_start, t_end, max_events)
        if status not in NORMAL_ENDS:
            raise failure(status, model, ssa)
    except BaseException:
        if recorder is not None:
            recorder.abort()
        raise
    t_final = ssa.time
    if grid is None:
        sampled[1] = t_final
        driver.write_sample(table[1])
    return Result(
        times=sampled,
        values=table,
        names=names,
        species=model.species,
        final_state=ssa.counts(),
        t_final=t_final,
        status=status,
        n_events=driver.n_events,
        seed=seed,
        run=run,
        method=method,
        trace=None if recorder is None else recorder.finish(t_final, status),
        _run=ssa,
    )


def _finish(driver: Driver, ssa: Run, t_start: float, t_end: float, max_events: int | None) -> str:
    """Takes a long run to its end, showing its progress."""
    by_time = t_end < math.inf
    total, unit = (t_end - t_start, "time units") if by_time else (max_events, "events")
    with progress("Simulating", total, unit) as report:
        while (status := driver.take_turn()) is None:
            report(ssa.time - t_start if by_time else driver.n_events)
    return status


def _final_state(start: Result, model: Network) -> NDArray[np.float64]:
    """The state where `start` ended, in the order of the model's species."""
    if not isinstance(start, Result):
        raise ArgumentTypeError(f"start must be a result, not {type(start).__name__}; initial= takes amounts")
    if start.species == model.species:
        return start.final_state
    if unshared := set(start.species) ^ set(model.species):
        raise ArgumentError(
            f"start comes from a model with other species: only one of the two has {min(unshared)}; "
            "pass the amounts in initial= instead"
        )
    amounts = dict(zip(start.species, start.final_state, strict=True))
    return np.array([amounts[name] for name in model.species])


def _trace_path(trace: object) -> str | os.PathLike[str] | None:
    if trace is True:
        return None
    if isinstance(trace, str | os.PathLike):
        return trace
    raise ArgumentTypeError(f"trace must be True, False or a path, not {trace!r}")


def _checked_trace_from(trace_from: float, trace: object, t_start: float, t_end: float) -> float:
    if not trace:
        raise ArgumentError("trace_from needs a trace; give trace=True or a path")
    trace_from = finite_number("trace_from", trace_from)
    if not t_start <= trace_from <= t_end:
        raise ArgumentError(f"trace_from is {trace_from:g}, outside the run from {t_start:g} to {t_end:g}")
    return trace_from
