"""The arguments of `Network(...)` as a `Definition`."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from crnfast.errors import ArgumentTypeError, ModelError, unknown_name
from crnfast.expr import Expression, Number, parse
from crnfast.model.definition import Definition, EventDefinition, Law, Terms
from crnfast.model.event import Event
from crnfast.model.reaction import Reaction, Value, equation_text, number_or_text


def define(
    reactions: Iterable[Reaction],
    parameters: Mapping[str, Value] | None,
    initial: Mapping[str, Value] | None,
    observables: Mapping[str, Value] | None,
    functions: Mapping[str, Value] | None,
    fixed: Iterable[str],
    species: Iterable[str],
    events: Iterable[Event] | None,
) -> Definition:
    ids = {name: i for i, name in enumerate(dict.fromkeys(_names("species", species)))}
    listed = set(ids)
    reactions = _checked_reactions(reactions)
    start, term_species, term_amount = [0], [], []
    rate_ids: dict[Value, int] = {}
    rates: list[Expression] = []
    law_ids: dict[tuple[Value | None, Value | None], int] = {(None, None): -1}
    laws: list[Law] = []
    rate_index, law_index, given_names, equations = [], [], [], []
    for reactants, products, name, rate, law, factor in (way for each in reactions for way in each.one_way()):
        for sign, side in ((-1, reactants), (1, products)):
            for each, count in side.items():
                term_species.append(ids.setdefault(each, len(ids)))
                term_amount.append(sign * count)
        start.append(len(term_species))
        given_names.append(name)
        equations.append(name or equation_text(reactants, products))
        rate = 1.0 if rate is None else rate
        if rate not in rate_ids:
            rate_ids[rate] = len(rates)
            rates.append(_tree(f"the rate of reaction {equations[-1]!r}", rate))
        rate_index.append(rate_ids[rate])
        if (law, factor) not in law_ids:
            law_ids[law, factor] = len(laws)
            option, text = ("factor", factor) if law is None else ("law", law)
            laws.append(Law(_tree(f"the {option} of reaction {equations[-1]!r}", text), law is not None))
        law_index.append(law_ids[law, factor])

    amounts = _trees("initial", "the initial amount of", initial)
    fixed = _names("fixed", fixed)
    _refuse_doubtful_terms(reactions, {*listed, *amounts, *fixed})
    for argument, names in (("initial", amounts), ("fixed", fixed)):
        for name in names:
            if name not in ids:
                error = unknown_name("species", name, ids)
                raise type(error)(f"{argument}=: {error} (list a species of no reaction in species=)")
    zero = Number(0.0)
    return Definition(
        species=tuple(ids),
        fixed=tuple(sorted({ids[name] for name in fixed})),
        initial=tuple(amounts.get(name, zero) for name in ids),
        parameters=_trees("parameters", "parameter", parameters),
        observables=_trees("observables", "observable", observables),
        terms=Terms(*(np.array(each, np.int32) for each in (start, term_species, term_amount))),
        rates=tuple(rates),
        rate_index=np.array(rate_index, np.int32),
        naming=_unique_names(given_names, equations),
        functions=_trees("functions", "function", functions),
        laws=tuple(laws),
        law_index=np.array(law_index, np.int32) if laws else None,
        events=_events(events or ()),
    )


def _events(events: Any) -> tuple[EventDefinition, ...]:
    events = list(events) if isinstance(events, Iterable) else None
    if events is None or not all(isinstance(event, Event) for event in events):
        raise ArgumentTypeError("events must be a list of such as Event('t >= 5', {'k': 10})")
    names = _unique_names(
        [each.name for each in events], [each.name or each.trigger for each in events], "events"
    )
    return tuple(
        EventDefinition(
            name,
            _tree(f"the trigger of event {name!r}", event.trigger),
            tuple(_trees("assignments", f"event {name!r}: the value of", event.assignments).items()),
            None if event.delay is None else _tree(f"the delay of event {name!r}", event.delay),
            None if event.priority is None else _tree(f"the priority of event {name!r}", event.priority),
            bool(event.fires_at_start),
            bool(event.persistent),
            bool(event.values_at_trigger),
        )
        for name, event in zip(names, events, strict=True)
    )


def _checked_reactions(reactions: Iterable[Reaction]) -> list[Reaction]:
    if isinstance(reactions, str) or not isinstance(reactions, Iterable):
        raise ArgumentTypeError(
            f"reactions must be a list of Reaction, not {reactions!r}; load() reads files"
        )
    reactions = list(reactions)
    for reaction in reactions:
        if not isinstance(reaction, Reaction):
            raise ArgumentTypeError(
                f"each reaction must be like Reaction('A -> B', rate=1), not {reaction!r}"
            )
    return reactions


def _refuse_doubtful_terms(reactions: list[Reaction], named_elsewhere: set[str]) -> None:
    """3PG is three of PG only if something else shows that there is a PG."""
    doubtful = [term for reaction in reactions for term in reaction.doubtful_terms()]
    if not doubtful:
        return
    uses = Counter(name for each in reactions for name in (*each.reactants, *each.products))
    n_doubtful = Counter(name for _, name in doubtful)
    for digits, name in doubtful:
        if 0 < uses[name] <= n_doubtful[name] and name not in named_elsewhere:
            raise ModelError(
                f"{digits}{name} could be {digits} of {name} or the name of a species; "
                f"write {digits} {name} with a space, or `{digits}{name}` in backticks"
            )


def _unique_names(
    given_names: list[str | None], equations: list[str], what: str = "reactions"
) -> tuple[str, ...]:
    """The given names, and for the others the equation, with "(2)" and so on where it repeats."""
    taken = Counter(filter(None, given_names))
    for name, count in taken.items():
        if count > 1:
            raise ModelError(f"{count} {what} are named {name!r}; give each a name of its own")
    names = []
    for given, equation in zip(given_names, equations, strict=True):
        name = equation
        if not given:
            while name in taken:
                taken[equation] += 1
                name = f"{equation} ({taken[equation]})"
            taken[name] = 1
        names.append(name)
    return tuple(names)


def _names(argument: str, names: Any) -> list[str]:
    if hasattr(names, "items"):
        raise ArgumentTypeError(f"{argument} must be a list of names; give their amounts in initial=")
    if isinstance(names, str) or not isinstance(names, Iterable):
        raise ArgumentTypeError(f"{argument} must be a list of names, not {names!r}")
    names = list(names)
    for name in names:
        if not isinstance(name, str) or not name:
            raise ArgumentTypeError(
                f"the names in {argument} must be strings that are not empty, not {name!r}"
            )
    return [str(name) for name in names]


def _trees(argument: str, what: str, values: Any) -> dict[str, Expression]:
    if values is None:
        return {}
    if not hasattr(values, "keys"):
        raise ArgumentTypeError(f"{argument} must map names to values, as a dict does, not {values!r}")
    return {name: _tree(f"{what} {name!r}", values[name]) for name in _names(argument, list(values.keys()))}


def _tree(place: str, value: Any) -> Expression:
    value = number_or_text(place, value)
    return parse(value, place) if isinstance(value, str) else Number(value)
