"""The functions and rates of a .net file, as constants and laws."""

import re
from collections.abc import Callable, Container, Mapping
from contextlib import suppress

import numpy as np

from crnfast.errors import ModelError, UnsupportedError
from crnfast.expr import CLOCK, CONSTANTS, Chain, Expression, Name, Number, names_in, parse, substitute
from crnfast.model.definition import Definition, Law
from crnfast.model.standard_laws import STANDARD_LAWS, standard_law

_NAMED_LAW = re.compile(r"(?:(\S+)\*)?(Sat|MM|Hill|Arrhenius|FunctionProduct)(?:\s+(\w.*)|\((.*)\))")


class Kinetics:
    """Parses a file's expressions. A function is parsed when something calls it."""

    def __init__(
        self,
        function_texts: Mapping[str, str],
        groups: Container[str],
        lines: Mapping[str, int],
        place: Callable[[int], str],
    ) -> None:
        self._texts, self._groups, self._lines, self._place = function_texts, groups, lines, place
        self._unused = dict.fromkeys(function_texts)
        self._used: list[str] = []
        self._named_laws: dict[int, tuple[str, list[Expression]]] = {}
        self._rates: list[Expression] = []

    def expression(self, text: str, line: int) -> Expression:
        tree = self._parse(text, line)
        for name in names_in(tree) if self._unused else ():
            if name in self._unused:
                del self._unused[name]
                self._used.append(name)
        return tree

    def add_rate(self, text: str, line: int) -> None:
        """Takes the next of the file's distinct rates."""
        if law := _NAMED_LAW.fullmatch(text):
            text, kind, constants = law[1] or "1", law[2], (law[3] or law[4]).replace(",", " ").split()
            if kind not in STANDARD_LAWS:
                raise UnsupportedError(f"{self._place(line)}: the rate law {kind} is not supported")
            self._named_laws[len(self._rates)] = kind, [self.expression(each, line) for each in constants]
        self._rates.append(self.expression(text, line))

    def completed(self, definition: Definition) -> Definition:
        """With rates, laws and functions. A function that is called and never varies becomes a parameter."""
        # The list grows as functions call others.
        called = {name: self.expression(self._texts[name], self._lines[name]) for name in self._used}
        varying = self._varying(called)
        rates, factors = list(self._rates), {}
        for i, rate in enumerate(rates):
            if self._varies(rate, varying):
                rates[i], factors[i] = _split(rate)
        definition = definition._replace(
            rates=tuple(rates),
            parameters={**definition.parameters, **{n: f for n, f in called.items() if n not in varying}},
            functions={n: f for n, f in called.items() if n in varying} | self._readable_unused(),
        )
        return self._with_laws(definition, factors) if factors or self._named_laws else definition

    def _parse(self, text: str, line: int) -> Expression:
        tree = parse(text, self._place(line))
        if not self._texts and "()" not in text:
            return tree
        calls = {call: Name(call.removesuffix("()")) for call in names_in(tree) if call != "time()"}
        return substitute(tree, {call: name for call, name in calls.items() if name.name in self._lines})

    def _varies(self, tree: Expression, varying: Container[str]) -> bool:
        return any(
            name in varying or name in self._groups or (name in CLOCK and name not in self._lines)
            for name in names_in(tree)
        )

    def _varying(self, functions: Mapping[str, Expression]) -> set[str]:
        callers: dict[str, list[str]] = {}
        for name, tree in functions.items():
            for each in names_in(tree):
                callers.setdefault(each, []).append(name)
        found = [name for name, tree in functions.items() if self._varies(tree, ())]
        for name in found:
            found += callers.pop(name, ())
        return set(found)

    def _readable_unused(self) -> dict[str, Expression]:
        """The other functions can only be outputs, so one that cannot be read does not stop the model."""
        functions: dict[str, Expression] = {}
        for name in self._unused:
            with suppress(ModelError):
                tree = self._parse(self._texts[name], self._lines[name])
                doubtful = [
                    each for each in names_in(tree) if each in self._unused or each not in self._lines
                ]
                if all(each in functions or each in CLOCK or each in CONSTANTS for each in doubtful):
                    functions[name] = tree
        return functions

    def _with_laws(self, definition: Definition, factors: Mapping[int, Expression]) -> Definition:
        assert definition.source is not None
        ids: dict[Law, int] = {}
        by_rate = np.full(len(definition.rates), -1, np.int32)
        for i, factor in factors.items():
            by_rate[i] = ids.setdefault(Law(factor, False), len(ids))
        law_index = by_rate[definition.rate_index]
        start, species, amount = definition.terms
        for reaction in np.flatnonzero(np.isin(definition.rate_index, list(self._named_laws))).tolist():
            own = slice(start[reaction], start[reaction + 1])
            reactants = [definition.species[i] for i in species[own][amount[own] < 0]]
            place = self._place(definition.source.reaction_lines[reaction])
            if law_index[reaction] >= 0:
                raise UnsupportedError(f"{place}: only a constant may multiply a named rate law")
            law = standard_law(*self._named_laws[definition.rate_index[reaction]], reactants, place)
            law_index[reaction] = ids.setdefault(law, len(ids))
        return definition._replace(laws=tuple(ids), law_index=law_index)


def _split(rate: Expression) -> tuple[Expression, Expression]:
    """Takes the statistical factor off `0.5*f`, so that all the reactions of a rule share one law."""
    if isinstance(rate, Chain) and rate.operations == ("multiply",) and isinstance(rate.operands[0], Number):
        return rate.operands[0], rate.operands[1]
    return Number(1.0), rate
