"""Which reaction of a model each event of a trace is, or why the trace does not belong to the model."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from crnfast.errors import ArgumentError, ArgumentTypeError
from crnfast.model import Network
from crnfast.model.definition import Floats, Ints
from crnfast.trace import Trace
from crnfast.trace.header import Changes
from crnfast.trace.species import start_and_changes


class Match(NamedTuple):
    state: Floats  # At the start, in the model's order.
    species: list[int] | slice  # Puts one of the trace's states in that order.
    reactions: Ints | None  # Of each event type, or None if their ids are the same.


def foreign(cause: str) -> ArgumentError:
    return ArgumentError(
        f"the trace does not belong to this model: {cause}; give the Network whose simulation made the trace"
    )


def match(model: Network, trace: Trace, initial: Mapping[str, float] | None, *, rival: bool) -> Match:
    """Pairs events and reactions by name. A `rival` model may have other reactions and other names."""
    if not isinstance(trace, Trace):
        raise ArgumentTypeError(
            f"expected a Trace, not {type(trace).__name__}; "
            "simulate with trace=True and give the result's .trace, or use read_trace"
        )
    if trace._header.selected:
        raise ArgumentError("a selection of events has no likelihood; give the whole trace")
    if not trace.species:
        return Match(
            np.rint(model.values(initial=initial).initial), slice(None), _by_name(model, trace, {}, rival)
        )
    if initial is not None:
        raise ArgumentError("this trace knows its initial state; initial= is for traces that do not")
    state, changes = start_and_changes(trace)
    own = model.arrays.change_start, model.arrays.change_species, model.arrays.change_amount
    if (
        _same(trace.species, model.species)
        and _same(trace.names, model.reaction_names)
        and all(a is b or np.array_equal(a, b) for a, b in zip(changes, own, strict=True))
    ):
        return Match(state, slice(None), None)

    if unshared := set(trace.species) ^ set(model.species):
        raise foreign(f"only one of the two has the species {min(unshared)!r}")
    theirs, ours = _effects(changes, trace.species), _effects(own, model.species)
    with_effect: dict[object, int] = {}
    for reaction, effect in enumerate(ours if rival else []):
        with_effect[effect] = -1 if effect in with_effect else reaction
    stand_ins = {name: with_effect.get(effect, -1) for name, effect in zip(trace.names, theirs, strict=True)}
    reactions = _by_name(model, trace, stand_ins, rival)
    for name, effect, reaction in zip(trace.names, theirs, reactions.tolist(), strict=True):
        if reaction >= 0 and ours[reaction] != effect:
            raise foreign(f"{name!r} changes other amounts in the trace than in the model")
    positions = {name: i for i, name in enumerate(trace.species)}
    order = [positions[name] for name in model.species]
    return Match(state[order], order, np.maximum(reactions, 0))


def _same(these: tuple[str, ...], those: tuple[str, ...]) -> bool:
    return these is those or these == those


def _effects(changes: Changes, species: tuple[str, ...]) -> list[frozenset[tuple[str, int]]]:
    start, ids, amounts = (each.tolist() for each in changes)
    pairs = list(zip([species[i] for i in ids], amounts, strict=True))
    return [frozenset(pairs[start[i] : start[i + 1]]) for i in range(len(start) - 1)]


def _by_name(model: Network, trace: Trace, stand_ins: Mapping[str, int], rival: bool) -> Ints:
    """Each event type's reaction. One that never fired may have none in a rival, and gets -1."""
    ids = {name: reaction for reaction, name in enumerate(model.reaction_names)}
    if not trace.species:
        # Events that were given no names are called by their ids.
        ids |= {str(reaction): reaction for reaction in range(len(model.reaction_names))}
    elif not rival and (unshared := set(ids) - set(trace.names)):
        raise foreign(f"it knows no reaction {min(unshared)!r}")
    reactions = np.array([ids.get(name, stand_ins.get(name, -1)) for name in trace.names], np.int32)
    missing = reactions < 0
    if missing.any() and rival:
        missing &= trace.counts > 0
    if missing.any():
        raise foreign(f"the model has no reaction {trace.names[missing.argmax()]!r}")
    return reactions if trace.species else np.maximum(reactions, 0)
