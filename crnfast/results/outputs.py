"""The columns of a result."""

from collections.abc import Iterable
from typing import NamedTuple

from crnfast.errors import ArgumentTypeError
from crnfast.expr import Tape
from crnfast.model import Network


class Outputs(NamedTuple):
    """The first `n_species` amounts, then what the tape gives."""

    names: tuple[str, ...]
    n_species: int
    tape: Tape


def outputs_of(model: Network, names: Iterable[str] | None) -> Outputs:
    """These names or expressions, or by default all species and observables."""
    if names is None and model.definition.stands_for_rules and model.observables:
        names = model.observables
    if names is None:
        observables = tuple(model.observables)
        return Outputs(model.species + observables, len(model.species), model.output_tape(observables))
    if not isinstance(names, Iterable):
        raise ArgumentTypeError(f"outputs must be a list of names, not {names!r}")
    chosen = (names,) if isinstance(names, str) else tuple(names)
    return Outputs(chosen, 0, model.output_tape(chosen))
