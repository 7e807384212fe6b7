"""The numbers of one run: parameters, rate constants and initial amounts."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from crnfast.errors import ArgumentError, ArgumentTypeError, ModelError, unknown_name
from crnfast.expr import Number, TapeBuilder, names_in
from crnfast.model._arrays import first_impossible
from crnfast.model.definition import Arrays, Definition, Floats
from crnfast.model.reaction import real_number
from crnfast.model.scope import Scope

_NO_SPECIES = np.empty(0)


class Values(NamedTuple):
    """Read-only arrays, in the order of the model's parameters, reactions and species."""

    parameters: Floats
    rates: Floats
    initial: Floats


class Evaluator:
    """Works out a model's values under any overrides, with one tape.

    The tape's input holds a value for each parameter, then a flag for each that says to use that value in
    place of the parameter's expression. Its outputs are the parameters, the distinct rates and the amounts.
    """

    def __init__(self, definition: Definition, scope: Scope, arrays: Arrays) -> None:
        self._definition, self._scope = definition, scope
        self._n_parameters = n = len(definition.parameters)
        self._amounts_start = n + len(definition.rate_index)

        builder = TapeBuilder({}, scope.parameters)
        self._inputs = np.zeros(2 * n)
        self._inputs[:n] = [
            tree.value if isinstance(tree, Number) else 0 for tree in definition.parameters.values()
        ]
        registers = [builder.parameter(i) for i in range(n)]
        for name in scope.order:
            tree = definition.parameters.get(name)
            if tree is not None and not isinstance(tree, Number):
                i = scope.parameters[name]
                registers[i] = builder.apply("if", builder.parameter(n + i), registers[i], builder.emit(tree))
                builder.bind(name, registers[i])
        self._tape = builder.build([*registers, *map(builder.emit, definition.rates + definition.initial)])
        amounts = np.arange(n + len(definition.rates), self._tape.n_outputs)
        self._sources = np.concatenate([np.arange(n), n + definition.rate_index, amounts])

        self._factors = None
        if (unit := definition.molecules_per_unit) != 1:
            orders = np.diff(arrays.reactant_start)
            if abs(np.log10(unit)) * max(orders.max(initial=0) - 1, 1) > 300:
                raise ModelError(
                    f"{unit:g} molecules per unit scales a rate past what floating point can hold"
                )
            self._factors = unit ** np.concatenate([np.zeros(n), 1.0 - orders, np.ones(len(amounts))])
        self.defaults = self.evaluate(None, None, None)

    def evaluate(
        self,
        parameters: Mapping[str, float] | None,
        initial: Mapping[str, float] | None,
        state: ArrayLike | None,
    ) -> Values:
        n, amounts_start = self._n_parameters, self._amounts_start
        inputs = self._inputs.copy()
        for name, i, value in _overrides("parameters", "parameter", parameters, self._scope.parameters):
            inputs[i], inputs[n + i] = value, 1.0
            if state is not None and name in self._of_amounts_only and value != self.defaults.parameters[i]:
                raise ArgumentError(
                    f"parameter {name!r} only sets initial amounts, and start= replaces those; "
                    "change the amounts with initial="
                )
        values = self._tape(_NO_SPECIES, inputs).take(self._sources)
        if self._factors is not None:
            with np.errstate(over="ignore"):
                values *= self._factors
        if state is not None:
            values[amounts_start:] = self._checked_state(state)
        for _, i, value in _overrides("initial", "species", initial, self._scope.species):
            values[amounts_start + i] = value
        if (index := first_impossible(values, n)) >= 0:
            raise self._impossible(values, index, initial, state)
        values.setflags(write=False)
        return Values(values[:n], values[n:amounts_start], values[amounts_start:])

    @cached_property
    def _of_amounts_only(self) -> set[str]:
        return self._scope.parameters_of_amounts_only()

    def _checked_state(self, state: ArrayLike) -> Floats:
        amounts = np.asarray(state)
        if amounts.dtype.kind not in "iuf" or amounts.shape != (len(self._scope.species),):
            raise ArgumentError(
                f"a state of this model is {len(self._scope.species)} numbers, one per species, "
                f"not an array of {amounts.dtype} with shape {amounts.shape}"
            )
        return amounts

    def _impossible(
        self, values: Floats, index: int, initial: Mapping[str, float] | None, state: ArrayLike | None
    ) -> ModelError:
        d = self._definition
        if index < self._amounts_start:
            reaction = index - self._n_parameters
            place, tree = d.rate_place(reaction), d.rates[d.rate_index[reaction]]
        else:
            name, tree = d.species[index - self._amounts_start], d.initial[index - self._amounts_start]
            place = d.place("the initial amount of", name)
            if state is not None or (initial is not None and name in initial):
                place, tree = f"the amount given for {name!r}", Number(values[index])
        ids = self._scope.parameters
        inputs = [f"{name} = {values[ids[name]]:g}" for name in names_in(tree) if name in ids]
        cause = f", from {', '.join(inputs)}" if inputs else ""
        return ModelError(f"{place} is {values[index]:g}{cause}; it must be finite and not negative")


def _overrides(
    argument: str, kind: str, given: Any, ids: Mapping[str, int]
) -> Iterator[tuple[str, int, float]]:
    if given is None:
        return
    if not hasattr(given, "items"):
        raise ArgumentTypeError(f"{argument} must map names to numbers, as a dict does, not {given!r}")
    for name, value in given.items():
        if name not in ids:
            raise unknown_name(kind, name, ids)
        number = value if type(value) is float else real_number(f"{argument}[{name!r}]", value)
        yield name, ids[name], number
