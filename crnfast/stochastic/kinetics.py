"""A network's reactions and laws in the form that the SSA methods take."""

from typing import NamedTuple

import numpy as np

from crnfast.expr import Tape, TapeBuilder
from crnfast.expr._tape import Load
from crnfast.model import Arrays, Network
from crnfast.model.definition import Ints

LEAST_TERMS_COUNTED = 3


class Sums(NamedTuple):
    """Weighted sums of species that runs keep as counts of their own, after the species.

    A law of an observable then has one input, which few events change, in place of hundreds.
    """

    start: Ints
    species: Ints
    weights: Ints


class Laws(NamedTuple):
    tape: Tape  # Each output is 0 where its reactions would make a count negative.
    law_of: Ints  # Each reaction's output, or -1.
    sums: Sums
    n_parameters: int


def kinetics_of(model: Network) -> tuple[Arrays, Laws | None]:
    """The arrays, with the changes to the sums among them, and the laws if there are any."""
    definition, arrays = model.definition, model.arrays
    if definition.law_index is None:
        return arrays, None
    builder, registers = model.law_builder()
    outputs: dict[int, int] = {}
    law_of = np.full(len(definition.law_index), -1, np.int32)
    for reaction, law in enumerate(definition.law_index.tolist()):
        if law >= 0:
            register = registers[law]
            if definition.laws[law].whole:
                register = _guarded(builder, register, arrays, reaction)
            law_of[reaction] = outputs.setdefault(register, len(outputs))
    sums = _count_sums(builder, len(model.species), int(np.abs(arrays.change_amount).max(initial=1)))
    laws = Laws(builder.build(outputs), law_of, sums, len(definition.parameters))
    return _with_changes_to(sums, model) if len(sums.species) else arrays, laws


def _guarded(builder: TapeBuilder, register: int, arrays: Arrays, reaction: int) -> int:
    own = slice(arrays.change_start[reaction], arrays.change_start[reaction + 1])
    for species, amount in zip(
        arrays.change_species[own].tolist(), arrays.change_amount[own].tolist(), strict=True
    ):
        if amount < 0:
            enough = builder.species(species)
            if amount < -1:
                enough = builder.apply("greater_equal", enough, builder.constant(float(-amount)))
            register = builder.apply("if", enough, register, builder.constant(0.0))
    return register


def _count_sums(builder: TapeBuilder, n_species: int, largest_change: int) -> Sums:
    """Makes the tape read each long sum with whole, positive weights as one more species."""
    start, terms = [0], []
    for register, (opcode, *_) in enumerate(builder.instructions):
        own = builder.terms(register) if opcode == Load.WEIGHTED_SUM else []
        weights = [weight for _, weight in own]
        if (
            len(own) >= LEAST_TERMS_COUNTED
            and all(weight > 0 and weight.is_integer() for weight in weights)
            and sum(weights) * largest_change < 2**31
        ):
            builder.instructions[register] = (Load.SPECIES, n_species + len(start) - 1, 0, 0)
            terms += own
            start.append(len(terms))
    return Sums(np.array(start, np.int32), *np.array(terms, np.int32).reshape(-1, 2).T.copy())


def _with_changes_to(sums: Sums, model: Network) -> Arrays:
    from scipy import sparse

    net = model.stoichiometry
    weights = sparse.csr_array((sums.weights, sums.species, sums.start), (len(sums.start) - 1, net.shape[0]))
    changes = sparse.vstack([net, weights @ net], "csc")
    changes.eliminate_zeros()
    start, species, amount = (
        each.astype(np.int32) for each in (changes.indptr, changes.indices, changes.data)
    )
    return model.arrays._replace(change_start=start, change_species=species, change_amount=amount)
