"""Exact derivatives of steady states and fluxes, from the implicit function theorem."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from crnfast._runtime.memory import require_memory
from crnfast.deterministic.steady.conditions import Conditions
from crnfast.deterministic.steady.totals import sum_text, sum_weights
from crnfast.errors import ArgumentError, ArgumentTypeError, UnknownNameError, unknown_name
from crnfast.model import Network
from crnfast.model.definition import Floats


@dataclass(eq=False, repr=False)
class Sensitivities:
    """Derivatives by each of `names`, which is the last axis; in a batch the first axis is the condition.

    `sensitivities[species, name]` is one column of `state`. All are NaN where no isolated root was found.
    """

    names: tuple[str, ...]
    species: tuple[str, ...]
    reactions: tuple[str, ...]
    state: Floats
    flux: Floats

    def __getitem__(self, key: tuple[str, str]) -> Floats:
        if not (isinstance(key, tuple) and len(key) == 2):
            raise ArgumentTypeError(f"give a species or reaction and a name, as in ['A', 'k'], not {key!r}")
        of, by = key
        if by not in self.names:
            raise unknown_name("parameter or total", by, self.names)
        for labels, table in (self.species, self.state), (self.reactions, self.flux):
            if of in labels:
                return table[..., labels.index(of), self.names.index(by)][()]
        raise unknown_name("species or reaction", of, self.species + self.reactions)

    def __repr__(self) -> str:
        return (
            f"<Sensitivities of {len(self.species):,} species and {len(self.reactions):,} fluxes "
            f"to {len(self.names):,} parameters and totals>"
        )


def sensitivities(conditions: Conditions, states: Floats, names: Iterable[str] | None) -> Sensitivities:
    """`states` has a row for each condition, which is NaN unless it is a root."""
    network, basis = conditions.network, conditions.full_basis()
    if names is None:
        held = [sum_text(law, network.species) for law in basis.laws[len(basis.given) :]]
        names = (*network.definition.parameters, *basis.given, *held)
    names = (names,) if isinstance(names, str) else tuple(names)
    laws = {
        name: _law_number(conditions, name) for name in names if name not in network.definition.parameters
    }
    shapes = [(len(states), count, len(names)) for count in (len(network.species), len(network.reactions))]
    require_memory(8 * sum(np.prod(shapes, 1).tolist()), "the sensitivities", "name fewer parameters")
    state, flux = np.full(shapes[0], np.nan), np.full(shapes[1], np.nan)
    for rows in conditions.parts(True):
        with np.errstate(all="ignore"):
            _fill(conditions.part(rows), states[rows], names, laws, state[rows], flux[rows])
    if conditions.size is None:
        state, flux = state[0], flux[0]
    return Sensitivities(names, network.species, network.reaction_names, state, flux)


def _law_number(conditions: Conditions, text: str) -> int:
    network, laws = conditions.network, conditions.full_basis().laws
    try:
        weights = sum_weights(network, text)
    except UnknownNameError:
        raise unknown_name("parameter or total", text, network.definition.parameters) from None
    for number, law in enumerate(laws):
        if np.allclose(law, weights, rtol=1e-12, atol=0):
            return number
    raise ArgumentError(
        f"{text!r} is neither a parameter nor one of the totals that were held; "
        "to vary another conserved sum, give it in totals="
    )


def _fill(
    conditions: Conditions,
    x: Floats,
    names: tuple[str, ...],
    laws: dict[str, int],
    state: Floats,
    flux: Floats,
) -> None:
    """The unknowns are the changes of all species. The rate equations and the totals each fix some."""
    network, basis = conditions.network, conditions.full_basis()
    columns = [column for column, name in enumerate(names) if name not in laws]
    by_name, by_start = network.parameter_derivatives(x, conditions.sweep(), [names[k] for k in columns])
    direct, moved = np.zeros(flux.shape), np.zeros(state.shape)
    direct[..., columns] = by_name.transpose(0, 2, 1)
    if conditions.state is None:
        moved[..., columns] = by_start.transpose(0, 2, 1)
    totals = basis.laws @ moved
    totals[:, : len(basis.given)] = 0
    for column, name in enumerate(names):
        if name in laws:
            totals[:, laws[name], column] = 1

    fixed, kernel, values = list(network.definition.fixed), network.jacobian_kernel, conditions.rows()
    changes = network.stoichiometry.tocsr()[network.reduction.independent]
    border = np.zeros((len(fixed), x.shape[1]))
    border[np.arange(len(fixed)), fixed] = 1
    border = np.vstack([basis.laws, border])
    partials = kernel.each(x, values.rates, values.parameters, 0.0)
    for row in np.flatnonzero(conditions.are_isolated_roots(x)):
        slopes = _flux_slopes(network, partials[row])
        forcing = np.vstack([-(changes @ direct[row]), totals[row], moved[row, fixed]])
        state[row] = _solved(changes @ slopes, border, forcing)
        flux[row] = direct[row] + slopes @ state[row]


def _flux_slopes(network: Network, partials: Floats) -> Any:
    from scipy.sparse import csr_array

    kernel = network.jacobian_kernel
    places = kernel.partial_reaction, kernel.partial_species
    return csr_array((partials, places), shape=(len(network.reactions), len(network.species)))


def _solved(jacobian: Any, border: Floats, forcing: Floats) -> Floats:
    from scipy.sparse import csr_array, vstack
    from scipy.sparse.linalg import splu

    solution: Floats = splu(vstack([jacobian, csr_array(border)], "csc")).solve(forcing)
    return solution
