"""The likelihood of timed traces, from the few sums that one pass over them gives."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from crnfast._runtime.progress import progress
from crnfast.errors import ArgumentError, ArgumentTypeError, ModelError, UnsupportedError
from crnfast.inference._exposures import MassActionWalk, Structure, walk_laws
from crnfast.inference.matching import foreign, match
from crnfast.model import Network
from crnfast.model.definition import Floats
from crnfast.trace import Trace
from crnfast.trace._counts import add_counts
from crnfast.trace.batches import Batch, batches_of, span_of
from crnfast.trace.stores import Events


@dataclass
class Sums:
    """A reaction's exposure is the integral over time of its propensity, without its rate constant."""

    counts: NDArray[np.int64]
    exposures: Floats
    log_factors: float = 0.0  # Of the events' propensities, again without their constants.

    def log_likelihood(self, rates: Floats) -> float:
        fired = self.counts > 0
        with np.errstate(divide="ignore"):
            return float(
                self.log_factors + self.counts[fired] @ np.log(rates[fired]) - rates @ self.exposures
            )


def log_likelihood(
    model: Network,
    trace: Trace | Iterable[Trace],
    *,
    parameters: Mapping[str, float] | None = None,
    initial: Mapping[str, float] | None = None,
) -> float:
    """The log-density of a timed trace, or of several, under a model with its own or the given parameters.

    The model may be a rival of the one that made the trace, with other laws or further reactions. The result
    is -inf if an event had no chance under it. `initial` is for traces that do not know their first state.
    """
    traces = checked(model, trace)
    values = model.values(parameters)
    sums = sum_over(model, traces, initial, values.parameters, rival=True)
    return sums.log_likelihood(values.rates)


def checked(model: Network, trace: Trace | Iterable[Trace]) -> Iterable[Trace]:
    if not isinstance(model, Network):
        raise ArgumentTypeError(
            f"the model must be a Network, not {type(model).__name__}; "
            "for a RuleModel, simulate its .network() and give that"
        )
    return [trace] if isinstance(trace, Trace | str) or not isinstance(trace, Iterable) else trace  # type: ignore[list-item]


def sum_over(
    model: Network,
    traces: Iterable[Trace],
    initial: Mapping[str, float] | None,
    parameters: Floats | None,
    *,
    rival: bool,
) -> Sums:
    """Without `parameters`, laws are not evaluated, and the sums hold only for the other reactions."""
    n_reactions = len(model.definition.rate_index)
    sums = Sums(np.zeros(n_reactions, np.int64), np.zeros(n_reactions))
    law_index = model.definition.law_index
    law_exposures = np.zeros(0 if law_index is None else n_reactions)
    network = Structure(model.arrays)
    trace = None
    for trace in traces:
        state, reactions = match(model, trace, initial, rival=rival)
        span_of(trace, "a likelihood")
        with progress("integrating", len(trace)) as report:
            for batch in batches_of(trace):
                events = batch.events if reactions is None else reactions.view(np.uint32)[batch.events]
                times, before = batch.times, state.copy()
                counts = np.zeros(n_reactions, np.int64)
                add_counts(events, counts)
                walk = MassActionWalk(network, counts, len(state))
                logs, impossible, went_negative = walk.run(
                    events, times, batch.t_start, batch.t_end, state, sums.exposures
                )
                if impossible >= 0 and not rival:
                    name = model.reaction_names[events[impossible]]
                    raise foreign(f"event {batch.start + impossible:,}, {name!r}, lacks a reactant")
                if went_negative:
                    raise foreign("its events take an amount below 0")
                sums.counts += counts
                sums.log_factors += logs if impossible < 0 else -np.inf
                if law_index is not None and parameters is not None:
                    sums.log_factors += _laws(model, parameters, batch, events, before, law_exposures)
                report(batch.stop)
    if trace is None:
        raise ArgumentError("the list of traces is empty")
    if law_index is not None:
        sums.exposures = np.where(law_index < 0, sums.exposures, law_exposures)
    return sums


def _laws(
    model: Network, parameters: Floats, batch: Batch, events: Events, state: Floats, exposures: Floats
) -> float:
    definition = model.definition
    assert definition.law_index is not None
    if model.law_tape.reads_time:
        builder, registers = model.law_builder()
        law = next(i for i, register in enumerate(registers) if builder.build([register]).reads_time)
        place = definition.rate_place(int(np.argmax(definition.law_index == law)), "law")
        raise UnsupportedError(f"{place} reads the time, which likelihoods do not support")
    logs, faulty = walk_laws(
        Structure(model.arrays),
        model.law_tape,
        definition.law_index,
        parameters,
        events.astype(np.uint32),
        batch.times,
        batch.t_start,
        batch.t_end,
        state,
        exposures,
    )
    if faulty >= 0:
        place = definition.rate_place(faulty, "law")
        raise ModelError(f"{place} is negative or not finite in a state of the trace; correct the law")
    # The law of an event that lacked its reactants may be anything, and that event has already given -inf.
    return -np.inf if np.isnan(logs) else logs
