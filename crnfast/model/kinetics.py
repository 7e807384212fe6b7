"""Lays out the kernels of the rate equations, in time linear in their terms.

A flux is a product: a rate constant, then the reaction's law if it has one, then its reactants. So is each
partial derivative, in which a reactant is left out or the law gives way to one of its derivatives.
"""

from typing import NamedTuple

import numpy as np

from crnfast.expr import Tape, TapeBuilder
from crnfast.expr._tape import Load
from crnfast.expr.derivative import gradients
from crnfast.model._kinetics import Jacobian, Kinetics, SparseMap, grouped, spans
from crnfast.model.definition import Arrays, Ints


class Partials(NamedTuple):
    """Product k is a term of the derivative of flux `reaction[k]` by species or parameter `by[k]`."""

    reaction: Ints
    by: Ints
    start: Ints
    factor: Ints


def flux_kernel(n_species: int, arrays: Arrays, law_index: Ints | None, laws: Tape | None) -> Kinetics:
    start, factor = arrays.reactant_start, arrays.reactant_species
    if law_index is not None:
        has_law = law_index >= 0
        factor = np.insert(factor, start[:-1][has_law], n_species + law_index[has_law])
        start = start + _starts(has_law)
    rows, order = grouped(arrays.change_species, n_species)
    stoichiometry = SparseMap(rows, owners(arrays.change_start)[order], arrays.change_amount[order])
    return Kinetics(n_species, start, factor, laws, stoichiometry)


def jacobian_kernel(
    kinetics: Kinetics, arrays: Arrays, laws: tuple[TapeBuilder, list[int]] | None
) -> Jacobian:
    n = kinetics.n_species
    partials, tape = _reactant_partials(kinetics), None
    if laws is not None:
        more, tape = law_partials(kinetics, *laws, Load.SPECIES)
        more = more._replace(start=more.start[1:] + partials.start[-1])
        partials = Partials(*map(np.concatenate, zip(partials, more, strict=True)))

    # A partial adds to one entry for each species that its reaction changes. Empty terms mark the diagonal.
    term_start, change = spans(arrays.change_start, partials.reaction)
    partial, diagonal = owners(term_start), np.arange(n, dtype=np.int32)
    rows = np.concatenate([arrays.change_species[change], diagonal])
    columns = np.concatenate([partials.by[partial], diagonal])
    order = grouped(rows, n)[1]
    order = order[grouped(columns[order], n)[1]]
    rows, columns, is_term = rows[order], columns[order], order < len(change)
    is_new = np.ones(len(order) + 1, np.bool_)
    is_new[1:-1] = (rows[1:] != rows[:-1]) | (columns[1:] != columns[:-1])
    bounds, terms = np.flatnonzero(is_new), order[is_term]
    assembly = SparseMap(_starts(is_term)[bounds], partial[terms], arrays.change_amount[change[terms]])
    column_start = _starts(np.bincount(columns[bounds[:-1]], minlength=n))
    return Jacobian(n, *partials, tape, assembly, column_start, rows[bounds[:-1]])


def _reactant_partials(kinetics: Kinetics) -> Partials:
    omitted = np.flatnonzero(kinetics.factor < kinetics.n_species)
    reaction = owners(kinetics.start)[omitted]
    start, position = spans(kinetics.start, reaction)
    kept = position[position != omitted[owners(start)]]
    start -= np.arange(len(start), dtype=np.int32)
    return Partials(reaction, kinetics.factor[omitted], start, kinetics.factor[kept])


def law_partials(
    kinetics: Kinetics, builder: TapeBuilder, laws: list[int], by: Load
) -> tuple[Partials, Tape]:
    """The terms that come from the slopes of laws, and a tape that gives the laws and then their slopes."""
    n = kinetics.n_species
    slopes = gradients(builder, laws, by)
    tape = builder.build([*laws, *(register for gradient in slopes for register in gradient.values())])
    inputs = np.array([position for gradient in slopes for position in gradient], np.int32)

    law_position = np.flatnonzero(kinetics.factor >= n)
    slope_start = _starts(np.array([len(gradient) for gradient in slopes]))
    partial_start, slope = spans(slope_start, kinetics.factor[law_position] - n)
    reaction = owners(kinetics.start)[law_position][owners(partial_start)]
    start, position = spans(kinetics.start, reaction)
    factor = kinetics.factor[position]
    factor[start[:-1]] = n + len(laws) + slope
    return Partials(reaction, inputs[slope], start, factor), tape


def owners(start: Ints) -> Ints:
    """The row of each entry of a compressed layout."""
    return np.arange(len(start) - 1, dtype=np.int32).repeat(start[1:] - start[:-1])


def _starts(counts: np.ndarray) -> Ints:
    start = np.zeros(len(counts) + 1, np.int32)
    np.cumsum(counts, out=start[1:])
    return start
