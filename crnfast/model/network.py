"""The reaction network."""

from collections.abc import Iterable, Mapping
from functools import cached_property, lru_cache
from types import MappingProxyType
from typing import Any, NoReturn, Self

import numpy as np
from numpy.typing import ArrayLike

from crnfast._runtime.arguments import finite_number
from crnfast.errors import ArgumentError, ArgumentTypeError, UnsupportedError
from crnfast.expr import Tape, TapeBuilder
from crnfast.model.builder import define
from crnfast.model.definition import Arrays, Definition, Numbering
from crnfast.model.reaction import Reaction, Value
from crnfast.model.scaling import scale
from crnfast.model.scope import Scope
from crnfast.model.sweep import Sweep
from crnfast.model.values import Evaluator, Values
from crnfast.model.views import ExpressionTexts, Reactions


class Network:
    """An immutable network of reactions.

    Parameters and initial amounts are numbers or expressions of parameters, in any order; amounts default
    to 0. Observables and functions are expressions of species, parameters and each other; results hold
    the observables. No reaction changes a `fixed` species. Species come in order of appearance, after any
    that `species` lists.
    """

    species: tuple[str, ...]
    arrays: Arrays
    definition: Definition
    _scope: Scope
    _evaluator: Evaluator

    def __init__(
        self,
        reactions: Iterable[Reaction],
        *,
        parameters: Mapping[str, Value] | None = None,
        initial: Mapping[str, Value] | None = None,
        observables: Mapping[str, Value] | None = None,
        functions: Mapping[str, Value] | None = None,
        fixed: Iterable[str] = (),
        species: Iterable[str] = (),
        events: None = None,
    ) -> None:
        if events:
            raise UnsupportedError("events are not supported; end a run there, and continue it with start=")
        self.__setstate__(define(reactions, parameters, initial, observables, functions, fixed, species))

    @classmethod
    def from_definition(cls, definition: Definition) -> Self:
        """The network that a reader of files has described."""
        network = cls.__new__(cls)
        network.__setstate__(definition)
        return network

    def __getstate__(self) -> Definition:
        return self.definition

    def __setstate__(self, definition: Definition) -> None:
        scope, arrays = Scope(definition), definition.arrays()
        vars(self).update(
            definition=definition,
            species=definition.species,
            arrays=arrays,
            _scope=scope,
            _evaluator=Evaluator(definition, scope, arrays),
        )

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __setattr__(self, name: str, value: object = None) -> NoReturn:
        raise AttributeError(f"cannot change {name!r}: a Network is immutable; override values in a run")

    __delattr__ = __setattr__

    def __repr__(self) -> str:
        d = self.definition
        return (
            f"<Network{f' from {d.source.path}' if d.source else ''}: {len(d.species):,} species, "
            f"{len(d.rate_index):,} reactions, {len(d.parameters):,} parameters, "
            f"{len(d.observables):,} observables>"
        )

    @cached_property
    def parameters(self) -> Mapping[str, float]:
        """Each parameter's value."""
        values = self.values().parameters.tolist()
        return MappingProxyType(dict(zip(self.definition.parameters, values, strict=True)))

    @cached_property
    def initial(self) -> Mapping[str, float]:
        """Each species' initial amount."""
        return MappingProxyType(dict(zip(self.species, self.values().initial.tolist(), strict=True)))

    @cached_property
    def observables(self) -> Mapping[str, str]:
        """Each observable's expression."""
        return ExpressionTexts(self.definition.observables)

    @cached_property
    def functions(self) -> Mapping[str, str]:
        """Each function's expression."""
        return ExpressionTexts(self.definition.functions)

    @cached_property
    def fixed(self) -> tuple[str, ...]:
        """The species that no reaction changes."""
        return tuple(self.species[i] for i in self.definition.fixed)

    @cached_property
    def reactions(self) -> Reactions:
        """The one-way reactions, by id or by name."""
        return Reactions(self.definition, self.reaction_names)

    @cached_property
    def reaction_names(self) -> tuple[str, ...]:
        """Each reaction's unique name."""
        return self.definition.reaction_names()

    @cached_property
    def reaction_rules(self) -> tuple[str, ...] | None:
        """The rule that made each reaction, if the model's file says."""
        naming = self.definition.naming
        return naming.rules() if isinstance(naming, Numbering) else None

    @property
    def stoichiometry(self) -> Any:
        """The net changes, as a new SciPy sparse array of species by reactions. Fixed species have none."""
        from scipy.sparse import csc_array

        a = self.arrays
        shape = len(self.species), len(a.change_start) - 1
        columns = a.change_amount.astype(np.int64), a.change_species, a.change_start
        return csc_array(columns, shape=shape).sorted_indices()

    def values(
        self,
        parameters: Mapping[str, float] | None = None,
        initial: Mapping[str, float] | None = None,
        *,
        state: ArrayLike | None = None,
        current: Values | None = None,
    ) -> Values:
        """The parameters, rate constants and initial amounts, with everything that follows from overrides.

        `state` replaces all the initial amounts, and `initial` goes on top. Amounts are not rounded. With a
        `state`, a parameter that only sets initial amounts must keep its `current` or else its default value.
        """
        if state is None and _is_empty(parameters) and _is_empty(initial):
            return self._evaluator.defaults
        return self._evaluator.evaluate(parameters, initial, state, current and current.parameters)

    def swept_values(self, sweep: Sweep, state: ArrayLike | None = None) -> Values:
        """`values` with a row for each run. Rows are not checked, so one bad run need not stop the rest."""
        return self._evaluator.evaluate_sweep(sweep, state)

    def output_tape(self, expressions: Iterable[str]) -> Tape:
        """A tape for names of species, observables or parameters, or for expressions over them."""
        if isinstance(expressions, str) or not isinstance(expressions, Iterable):
            raise ArgumentTypeError(f"expected a list of names or expressions, not {expressions!r}")
        texts = tuple(expressions)
        for text in texts:
            if not isinstance(text, str):
                raise ArgumentTypeError(f"expected a name or an expression in a string, not {text!r}")
        tape: Tape = self._cached_output_tape(texts)
        return tape

    @cached_property
    def _cached_output_tape(self) -> Any:
        return lru_cache(maxsize=32)(self._scope.output_tape)

    def law_builder(self) -> tuple[TapeBuilder, list[int]]:
        """A new builder of tapes, and the register in it of each of `definition.laws`."""
        return self._scope.law_builder()

    @cached_property
    def law_tape(self) -> Tape:
        """The tape with an output for each of `definition.laws`."""
        builder, registers = self.law_builder()
        return builder.build(registers)

    def scaled(self, molecules_per_unit: float) -> Self:
        """This model in molecules, if one unit of its amounts is `molecules_per_unit` of them.

        Amounts are multiplied by that factor, and the rate of a reaction of order n by its power 1 - n.
        Parameters and their overrides keep the old units; `initial=` and results are in molecules.
        """
        factor = finite_number("molecules_per_unit", molecules_per_unit)
        if factor <= 0:
            raise ArgumentError(f"molecules_per_unit must be above 0, not {factor:g}")
        return self.from_definition(scale(self.definition, self._scope.order, factor))


def _is_empty(overrides: object) -> bool:
    return overrides is None or (isinstance(overrides, dict) and not overrides)
