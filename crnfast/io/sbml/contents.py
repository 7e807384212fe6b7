"""What an SBML model says, as plain data. In its trees, each name means what it does in SBML."""

from collections.abc import Mapping, Set
from typing import NamedTuple

from crnfast.expr import Expression, Name
from crnfast.model.definition import EventDefinition

TIME = Name("time()")  # No identifier can hide it.
XMLNS = "urn:crnfast"  # Of the annotations in the files that crnfast writes.


class Unit(NamedTuple):
    """A factor of a unit: (multiplier 10^scale kind)^exponent."""

    kind: str
    exponent: float = 1.0
    scale: int = 0
    multiplier: float = 1.0


class Species(NamedTuple):
    compartment: str | None  # None if it has no dimensions.
    means_amount: bool
    is_boundary: bool  # Or constant: no reaction changes it.
    conversion_factor: str
    units: tuple[Unit, ...] = ()  # Of its amount, if the file declares them.


class Reaction(NamedTuple):
    name: str
    # Species with their stoichiometries.
    reactants: list[tuple[str, Expression]]
    products: list[tuple[str, Expression]]
    law: Expression
    is_reversible: bool
    counts_pairs: bool  # Whether an annotation says that A^2 stands for A (A - 1) in stochastic runs.


class Contents(NamedTuple):
    path: str
    lines: Mapping[str, int]
    species: Mapping[str, Species]
    # Each symbol's value at the start, unless a rule gives it. A species' is what its name means.
    values: Mapping[str, Expression]
    amounts: Mapping[str, Expression]  # The species whose initial amounts are given as such.
    rules: Mapping[str, Expression]
    rate_rules: Mapping[str, Expression]
    reactions: list[Reaction]
    events: list[EventDefinition]
    read: Set[str] = frozenset()  # Every name that a formula reads.
    rates_read: Set[str] = frozenset()  # The arguments of rateOf.
    pinned: Set[str] = frozenset()  # The ids of stoichiometries that are plain numbers.
    is_continuous: bool = False  # Whether an annotation says that its reactions stand for rate rules.

    def place(self, name: str) -> str:
        return f"{self.path}, line {self.lines[name]}" if name in self.lines else self.path

    def in_moles(self) -> str:
        """Where a species is first declared to be in moles or grams."""
        for name, species in self.species.items():
            for unit in species.units:
                if unit.kind in ("mole", "gram", "kilogram"):
                    return f"{self.place(name)}: species {name!r} is in units of the {unit.kind}"
        return ""


def rate_of(name: str) -> str:
    return f"rateOf({name})"
