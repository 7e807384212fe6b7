"""What stochastic runs need of a model, worked out once and kept while the model lives."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple
from weakref import WeakKeyDictionary, ref

import numpy as np
from numpy.typing import NDArray

from crnfast.errors import ArgumentTypeError, UnsupportedError
from crnfast.expr import Tape
from crnfast.model import Network
from crnfast.stochastic._compiled import CompiledNetwork
from crnfast.stochastic._stop import Condition
from crnfast.stochastic.rounding import to_counts

MOST_REMEMBERED = 32


class Outputs(NamedTuple):
    """The columns of a result: the first `n_species` counts, then what the tape gives."""

    names: tuple[str, ...]
    n_species: int
    tape: Tape


class Prepared:
    def __init__(self, model: Network) -> None:
        self.compiled = CompiledNetwork(len(model.species), model.arrays)
        self.changes = model.arrays.change_start, model.arrays.change_species, model.arrays.change_amount
        self.parameter_names = tuple(model.parameters)
        self._model = ref(model)
        self._outputs: dict[tuple[str, ...], Outputs] = {}
        self._conditions: dict[str, Condition] = {}

    @property
    def model(self) -> Network:
        model = self._model()
        assert model is not None
        return model

    @cached_property
    def default_counts(self) -> NDArray[np.float64]:
        counts = to_counts(self.model.values().initial, self.model.species, None, (0, 0, 0))
        counts.flags.writeable = False
        return counts

    @cached_property
    def default_outputs(self) -> Outputs:
        species, observables = self.model.species, tuple(self.model.observables)
        return Outputs(species + observables, len(species), self.model.output_tape(observables))

    def outputs(self, names: Sequence[str] | None) -> Outputs:
        if names is None:
            return self.default_outputs
        key = (names,) if isinstance(names, str) else tuple(names) if np.iterable(names) else (names,)
        if not all(isinstance(name, str) for name in key):
            raise ArgumentTypeError(f"outputs must be a list of names, not {names!r}")
        outputs = self._outputs.get(key)
        if outputs is None:
            if len(self._outputs) >= MOST_REMEMBERED:
                self._outputs.clear()
            outputs = self._outputs[key] = Outputs(key, 0, self.model.output_tape(key))
        return outputs

    def condition(self, text: str) -> Condition:
        if not isinstance(text, str):
            raise ArgumentTypeError(f"stop_when must be text such as 'I == 0', not {text!r}")
        condition = self._conditions.get(text)
        if condition is None:
            tape = self.model.output_tape([text])
            if tape.reads_time:
                raise UnsupportedError("stop_when cannot use the time; use t_end to end a run at a time")
            if len(self._conditions) >= MOST_REMEMBERED:
                self._conditions.clear()
            condition = self._conditions[text] = Condition(tape, self.compiled)
        return condition


_prepared: WeakKeyDictionary[Network, Prepared] = WeakKeyDictionary()


def prepare(model: Network) -> Prepared:
    if not isinstance(model, Network):
        raise ArgumentTypeError(
            f"the model must be a Network, not {model!r}; crnfast.load reads a model file"
        )
    prepared = _prepared.get(model)
    if prepared is None:
        prepared = _prepared.setdefault(model, Prepared(model))
    return prepared
