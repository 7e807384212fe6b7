"""SBML's events as those of a network, whose species hold amounts and whose parameters follow each other."""

import math
from collections.abc import Iterator

from crnfast.expr import Call, Expression, Name, Number, chain, names_in
from crnfast.io.sbml.contents import Contents
from crnfast.io.sbml.symbols import Symbols
from crnfast.model.definition import EventDefinition

ZERO, ONE, FIRST = Number(0.0), Number(1.0), Number(math.inf)


def translate_events(contents: Contents, symbols: Symbols) -> tuple[EventDefinition, ...]:
    """Adds to the parameters any that these events need."""
    events = list(_keeping_initial_values(symbols))
    for event in contents.events:
        events += _translated(event, symbols, has_rivals=len(contents.events) > 1)
    return tuple(events)


def safe_parameters(contents: Contents, symbols: Symbols) -> set[str]:
    """Those that events set only to positive numbers."""
    assignments = [pair for event in contents.events for pair in event.assignments]
    unsafe = {
        name for name, tree in assignments if not (isinstance(tree, Number) and 0 < tree.value < math.inf)
    }
    return symbols.set_by_events - unsafe


def _keeping_initial_values(symbols: Symbols) -> Iterator[EventDefinition]:
    """A parameter that has been set follows no other, so this sets the initial assignments to themselves."""
    if not symbols.changing:
        return
    first_values = set(symbols.starts.values())
    kept = [
        (name, Name(name))
        for name, tree in symbols.parameters.items()
        if name not in symbols.rules
        and not isinstance(tree, Number)
        and (name in first_values or not symbols.changing.isdisjoint(names_in(tree)))
    ]
    if kept:
        yield EventDefinition("initial assignments", ONE, tuple(kept), priority=FIRST)


def _translated(event: EventDefinition, symbols: Symbols, has_rivals: bool) -> Iterator[EventDefinition]:
    """A concentration becomes an amount by the size that its compartment has just before the assignment."""
    values = {name: symbols.held(tree) for name, tree in event.assignments}
    sizes = {name: size for name in values if (size := symbols.size_of(name))}
    event = event._replace(
        trigger=symbols.held(event.trigger),
        delay=event.delay and symbols.held(event.delay),
        priority=event.priority and symbols.held(event.priority),
    )
    moving = symbols.varying | symbols.changing
    may_wait = event.values_at_trigger and (event.delay is not None or has_rivals)
    if may_wait and any(not moving.isdisjoint(names_in(size)) for size in sizes.values()):
        # The values are those of the trigger's time, but the size is not. So the event only hands them to a
        # second one, which follows at once.
        due, kept = f"{event.name}: due", {name: f"{event.name}: {name}" for name in values}
        symbols.parameters |= dict.fromkeys([due, *kept.values()], ZERO)
        yield event._replace(assignments=(*zip(kept.values(), values.values(), strict=True), (due, ONE)))
        values = {**{name: Name(own) for name, own in kept.items()}, due: ZERO}
        event = EventDefinition(
            f"{event.name}: assignments", Call("equal", (Name(due), ONE)), (), priority=FIRST
        )
    amounts: dict[str, Expression] = {
        name: chain("multiply", values[name], size) for name, size in sizes.items()
    }
    yield event._replace(assignments=tuple((values | amounts).items()))
