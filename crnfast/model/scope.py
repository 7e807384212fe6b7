"""The names of a model: what each one is, what it may read, and the order in which to work them out."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property, partial
from graphlib import CycleError, TopologicalSorter
from itertools import combinations

import numpy as np

from crnfast.errors import ModelError, UnknownNameError, UnsupportedError, unknown_name
from crnfast.expr import (
    CLOCK,
    CONSTANTS,
    Expression,
    Name,
    Number,
    Tape,
    TapeBuilder,
    names_in,
    parse,
    substitute,
)
from crnfast.model.definition import Definition, EventDefinition

NOT_A_RATE = "a rate is a constant; give an expression that follows the state or the time as law="


class Scope:
    """Checks every name in a definition, and compiles expressions over them."""

    def __init__(self, definition: Definition) -> None:
        self._definition = d = definition
        self.species = {name: i for i, name in enumerate(d.species)}
        self.parameters = {name: i for i, name in enumerate(d.parameters)}
        # An observable may repeat a species' name to stand for just that species.
        self._observables = {
            name: tree
            for name, tree in d.observables.items()
            if name not in self.species or tree != Name(name)
        }
        self._refuse_shared_names()
        self._formulas = {**self._observables, **d.functions}
        self._known = {**self._formulas, **self.parameters, **self.species}

        self._reads: dict[str, list[str]] = {}  # What each parameter or formula reads, species aside.
        for name, tree in d.parameters.items():
            if not isinstance(tree, Number):
                self._reads[name] = self._constant_reads(tree, partial(d.place, "parameter", name))
        for name, tree in self._formulas.items():
            self._reads[name] = self._output_reads(tree, partial(d.place, self._kind(name), name))
        self.order = self._order()

        self._read_by_rates: set[str] = set()
        self._read_by_amounts: set[str] = set()
        for i, tree in enumerate(d.rates):
            if not isinstance(tree, Number):
                self._read_by_rates.update(
                    self._constant_reads(tree, partial(self._rate_place, i), NOT_A_RATE)
                )
        self._read_by_laws: set[str] = set()
        for i, law in enumerate(d.laws):
            self._read_by_laws.update(self._output_reads(law.expression, partial(self._law_place, i)))
        self._read_by_events: set[str] = set()
        for event in d.events:
            self._check_event(event)
        for name, tree in zip(d.species, d.initial, strict=True):
            if not isinstance(tree, Number):
                place = partial(d.place, "the initial amount of", name)
                self._read_by_amounts.update(self._constant_reads(tree, place))

    def output_tape(self, expressions: Sequence[str], amounts: bool | None = None) -> Tape:
        """For users' texts, in which a species is what `Placement.reading` says and a reaction its flux."""
        trees, reads = {}, []
        for text in dict.fromkeys(expressions):
            if text in self._known or text in self._reactions:
                place, trees[text] = "", self._reading(text, amounts)
            else:
                written = parse(text)
                place = "" if written == Name(text) else repr(text)
                trees[text] = substitute(
                    written, {name: self._reading(name, amounts) for name in names_in(written)}
                )
            reads += self._output_reads(trees[text], partial(str, place))
        builder = self._builder(reads)
        return builder.build([builder.emit(trees[text]) for text in expressions])

    def tape_of(self, tree: Expression) -> Tape:
        """For a tree of the definition."""
        builder = self._builder(names_in(tree))
        return builder.build([builder.emit(tree)])

    def _reading(self, name: str, amounts: bool | None) -> Expression:
        d = self._definition
        if name in d.placements:
            return d.placements[name].reading(name, amounts)
        if name in self._known or name not in self._reactions:
            return Name(name)
        return d.flux_of(self._reactions[name])

    @cached_property
    def _reactions(self) -> dict[str, int]:
        return {name: i for i, name in enumerate(self._definition.reaction_names())}

    def law_builder(self) -> tuple[TapeBuilder, list[int]]:
        builder, registers = self._laws
        return builder.copy(), registers.copy()

    @cached_property
    def _laws(self) -> tuple[TapeBuilder, list[int]]:
        builder = self._builder(self._read_by_laws)
        return builder, [builder.emit(law.expression) for law in self._definition.laws]

    def event_builder(self) -> TapeBuilder:
        return self._builder(self._read_by_events)

    def _check_event(self, event: EventDefinition) -> None:
        place = partial(self._definition.place, "event", event.name)
        for tree in event.trees():
            self._read_by_events.update(self._output_reads(tree, place))
        for name, _ in event.assignments:
            if name in self.parameters:
                self._read_by_events.add(name)
            elif name not in self.species:
                error = unknown_name("species or parameter", name, self.species | self.parameters)
                raise UnknownNameError(f"{place()} sets an {error}")

    def parameters_of_amounts_only(self) -> set[str]:
        """The parameters that set initial amounts, and reach no rate, law, event, observable or function."""
        others = [*self._read_by_rates, *self._read_by_laws, *self._read_by_events, *self._formulas]
        return self._reach(self._read_by_amounts) - self._reach(others)

    def _builder(self, reads: Iterable[str]) -> TapeBuilder:
        """A builder that knows the observables and functions among these names."""
        needed = self._reach(reads)
        builder = TapeBuilder(self.species, self.parameters)
        for name in self.order:
            if name in needed and name in self._formulas:
                builder.bind(name, builder.emit(self._formulas[name]))
        return builder

    def _kind(self, name: str) -> str:
        if name in self._formulas:
            return "observable" if name in self._observables else "function"
        return "parameter" if name in self.parameters else "species"

    def _reach(self, names: Iterable[str]) -> set[str]:
        reached = set(names)
        for name in reversed(self.order):
            if name in reached:
                reached.update(self._reads.get(name, ()))
        return reached

    def _order(self) -> list[str]:
        try:
            return list(TopologicalSorter(self._reads).static_order())
        except CycleError as error:
            cycle = error.args[1][::-1]
            place = self._definition.place(self._kind(cycle[0]), cycle[0])
            shown = cycle if len(cycle) <= 12 else [*cycle[:9], "...", *cycle[-2:]]
            raise ModelError(f"{place} is defined through itself: {' -> '.join(shown)}") from None

    def _refuse_shared_names(self) -> None:
        kinds: dict[str, Mapping[str, object]] = {
            "species": self.species,
            "parameter": self.parameters,
            "observable": self._observables,
            "function": self._definition.functions,
        }
        for first, second in combinations(kinds, 2):
            if shared := kinds[first].keys() & kinds[second].keys():
                place = self._definition.place(second, min(shared))
                article = "an" if first == "observable" else "a"
                raise ModelError(f"{place} has the name of {article} {first}; rename one of them")

    def _rate_place(self, rate: int) -> str:
        return self._definition.rate_place(self._definition.rate_index.tolist().index(rate))

    def _law_place(self, law: int) -> str:
        return self._definition.rate_place(int(np.argmax(self._definition.law_index == law)), "law")

    def _constant_reads(
        self, tree: Expression, place: Callable[[], str], rule: str = "it may read only parameters"
    ) -> list[str]:
        names = names_in(tree)
        for name in names:
            if name in self.parameters:
                continue
            if name in self._known:
                raise UnsupportedError(f"{place()} reads the {self._kind(name)} {name!r}, but {rule}")
            if name in CLOCK:
                raise UnsupportedError(f"{place()} reads the time, {name!r}, but {rule}")
            if name not in CONSTANTS:
                raise UnknownNameError(f"{place()}: {unknown_name('parameter', name, self.parameters)}")
        return [name for name in names if name in self.parameters]

    def _output_reads(self, tree: Expression, place: Callable[[], str]) -> list[str]:
        names = [name for name in names_in(tree) if name not in self.species]
        for name in names:
            if name not in self._known and name not in CLOCK and name not in CONSTANTS:
                error = unknown_name("species, observable or parameter", name, self._known)
                raise UnknownNameError(f"{place()}: {error}") if place() else error
        return [name for name in names if name in self._known]
