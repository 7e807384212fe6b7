"""Read-only views of a definition that make their text on demand, since large networks seldom need it."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import overload

from crnfast.errors import unknown_name
from crnfast.expr import Expression, Number, chain, to_text
from crnfast.expr.text import shortened
from crnfast.model.definition import Definition, EventDefinition
from crnfast.model.event import Event
from crnfast.model.reaction import Reaction, equation_text


class ExpressionTexts(Mapping[str, str]):
    def __init__(self, trees: Mapping[str, Expression]) -> None:
        self._trees = trees

    def __getitem__(self, name: str) -> str:
        return to_text(self._trees[name])

    def __contains__(self, name: object) -> bool:
        return name in self._trees

    def __iter__(self) -> Iterator[str]:
        return iter(self._trees)

    def __len__(self) -> int:
        return len(self._trees)

    def __repr__(self) -> str:
        return repr({name: shortened(text) for name, text in self.items()})


class Reactions(Sequence[Reaction]):
    def __init__(self, definition: Definition, names: tuple[str, ...]) -> None:
        self._definition, self._names = definition, names

    @overload
    def __getitem__(self, key: int | str) -> Reaction: ...
    @overload
    def __getitem__(self, key: slice) -> list[Reaction]: ...
    def __getitem__(self, key: int | str | slice) -> Reaction | list[Reaction]:
        if isinstance(key, slice):
            return [self._reaction(i) for i in range(len(self))[key]]
        if not isinstance(key, str):
            return self._reaction(range(len(self))[key])
        if key not in self._ids:
            raise unknown_name("reaction", key, self._names)
        return self._reaction(self._ids[key])

    def __len__(self) -> int:
        return len(self._names)

    def __repr__(self) -> str:
        more = [f"... and {len(self) - 10:,} more"] if len(self) > 10 else []
        return "[" + ",\n ".join([*map(repr, self[:10]), *more]) + "]"

    @cached_property
    def _ids(self) -> dict[str, int]:
        return {name: i for i, name in enumerate(self._names)}

    def _reaction(self, index: int) -> Reaction:
        d = self._definition
        own = slice(d.terms.start[index], d.terms.start[index + 1])
        reactants, products = Counter[str](), Counter[str]()
        for species, amount in zip(d.terms.species[own].tolist(), d.terms.amount[own].tolist(), strict=True):
            (reactants if amount < 0 else products)[d.species[species]] += abs(amount)
        rate, law = d.rates[d.rate_index[index]], d.law_of(index)
        order = 0 if law and law.whole else reactants.total()
        if (factor := d.molecules_per_unit ** (1 - order)) != 1:
            rate = chain("multiply", rate, Number(factor))
        equation = equation_text(reactants, products)
        name = None if self._names[index] == equation else self._names[index]
        if law and law.whole:
            flux = law.expression if rate == Number(1.0) else chain("multiply", rate, law.expression)
            return Reaction(equation, law=to_text(flux), name=name)
        value = rate.value if isinstance(rate, Number) else to_text(rate)
        return Reaction(equation, value, factor=to_text(law.expression) if law else None, name=name)


def event_of(event: EventDefinition) -> Event:
    return Event(
        to_text(event.trigger),
        {name: to_text(tree) for name, tree in event.assignments},
        delay=to_text(event.delay) if event.delay else None,
        priority=to_text(event.priority) if event.priority else None,
        name=event.name,
        fires_at_start=event.fires_at_start,
        persistent=event.persistent,
        values_at_trigger=event.values_at_trigger,
    )
