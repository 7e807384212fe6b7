"""Pairs of runs that go on from the same state, one as it is and one with some reactions changed."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from crnfast.errors import Error
from crnfast.model import Network, Values
from crnfast.model.definition import Floats
from crnfast.model.schedule import Memory
from crnfast.results.outputs import Outputs
from crnfast.stochastic._driver import Driver
from crnfast.stochastic._run import Run
from crnfast.stochastic._sampler import Sampler
from crnfast.stochastic.driving import raise_on_failure
from crnfast.stochastic.origin import Key
from crnfast.stochastic.prepared import prepare


class Treatment(NamedTuple):
    multipliers: Floats  # For each type of event.
    forced: list[tuple[NDArray[np.int64], int]]  # In order: types of event, and how many of them to fire.


class Experiment(NamedTuple):
    model: Network
    method: str
    key: Key  # Of the first run.
    values: Values
    constants: Floats
    memory: Memory | None
    snapshot: Any
    rounding: str | None
    outputs: Outputs
    times: tuple[float, float, float]  # The start, the treatment and the end.
    treatment: Treatment


class Outcomes(NamedTuple):
    """The first axis of the first two is the control and the treated run. The next is the pair."""

    events: NDArray[np.int64]
    outputs: Floats
    n_forced: NDArray[np.int64]


def run_pairs(experiment: Experiment, members: range, cancelled: Callable[[], bool]) -> Outcomes:
    """Both runs of a pair take the same variates, which makes their difference less noisy."""
    model, values, outputs, treatment = (
        experiment.model,
        experiment.values,
        experiment.outputs,
        experiment.treatment,
    )
    seed, _, leg = experiment.key
    t_start, at, t_end = experiment.times
    prepared = prepare(model)
    labels = prepared.event_types
    multipliers = treatment.multipliers[labels]
    forced = [(np.flatnonzero(np.isin(labels, types)), n) for types, n in treatment.forced]
    outcomes = Outcomes(
        np.zeros((2, len(members), len(treatment.multipliers)), np.int64),
        np.zeros((2, len(members), len(outputs.names))),
        np.zeros((len(members), len(forced)), np.int64),
    )
    run = Run(prepared.compiled, experiment.method)
    unread = len(model.species)  # The counts only pass from run to run, so none need be worked out.
    approach = Driver(run, None, None)
    arm = Driver(run, Sampler(outputs.n_species, outputs.tape, np.array([t_end]), False), None)

    def finish(driver: Driver) -> None:
        while not (outcome := driver.take_turn()):
            if cancelled():
                raise KeyboardInterrupt
        raise_on_failure(outcome, model, run)

    def go_on(side: int, row: int, counts: Floats, constants: Floats) -> None:
        run.start(seed, members[row], leg + 1, at, counts, constants)
        arm.aim(t_end, None, None, at, values.parameters, outcomes.outputs[side, row])
        arm.tally_in(outcomes.events[side, row])
        finish(arm)

    for row, member in enumerate(members):
        if cancelled():
            raise KeyboardInterrupt
        try:
            counts = prepared.counts(values, experiment.rounding, (seed, member, leg))
            constants = experiment.constants
            memory = experiment.memory
            run.carry(memory, experiment.snapshot)
            if at > t_start:
                run.start(seed, member, leg, t_start, counts, constants)
                approach.aim(at, None, None, at, None, None)
                finish(approach)
                counts, constants = run.counts(unread), run.constants()
                memory = prepared.memory(run)
                run.carry(memory, prepared.snapshot(run))
            go_on(0, row, counts, constants)
            if forced:
                run.start(seed, member, leg + 2, at, counts, constants)
                outcomes.n_forced[row] = [run.force(reactions, n) for reactions, n in forced]
                counts = run.counts(unread)
                run.carry(memory, prepared.snapshot(run))
            go_on(1, row, counts, prepared.multiplied(constants, multipliers))
        except Error as error:
            raise type(error)(f"run {member}: {error}") from None
    return outcomes


def within_reach(experiment: Experiment) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """The types of event and the outputs that a chain of reactions links to the treatment.

    The rest form a network of their own, so the treatment cannot change their distribution.
    """
    model, (multipliers, forced), outputs = experiment.model, experiment.treatment, experiment.outputs
    prepared = prepare(model)
    types = multipliers != 1
    for each, _ in forced:
        types[each] = True
    reactions, species = prepared.compiled.downstream(np.flatnonzero(types[prepared.event_types]))
    if model.schedule and any(
        species[tape.species_read].any() for tape in (model.schedule.triggers, *model.schedule.actions)
    ):
        return np.ones_like(types), np.ones(len(outputs.names), np.bool_)
    types[prepared.event_types[reactions]] = True
    others = [
        species[model.output_tape([name]).species_read].any() for name in outputs.names[outputs.n_species :]
    ]
    return types, np.array([*species[: outputs.n_species], *others], np.bool_)
