"""What the search for steady states needs of a network, worked out once."""

from weakref import WeakKeyDictionary

import numpy as np

from crnfast.deterministic._sparse_lu import Pattern
from crnfast.deterministic.steady._search import Equations
from crnfast.deterministic.steady.sharpness import Sharpness
from crnfast.deterministic.steady.totals import Totals
from crnfast.errors import UnsupportedError
from crnfast.expr import TapeBuilder
from crnfast.model import Network
from crnfast.model._kinetics import SparseMap, grouped, spans
from crnfast.model.definition import Floats, Ints
from crnfast.model.kinetics import owners
from crnfast.results.outputs import outputs_of

# Past this many operations for a factorisation, continuation is dearer than the integrator, which needs none.
HUGE_WORK = 3e7

_systems: "WeakKeyDictionary[Network, System]" = WeakKeyDictionary()


class System:
    """An independent species has its rate equation, and any other its conservation law.

    A fixed species is a law by itself. No part refers to the network, which may thus be collected.
    """

    def __init__(self, network: Network) -> None:
        kinetics, jacobian = network.kinetics, network.jacobian_kernel
        network.refuse_events("steady_state")
        if kinetics.reads_time:
            raise UnsupportedError(
                "a rate law of this model reads the time, so it has no steady state to solve for; "
                "put a parameter in its place, or integrate the model"
            )
        n, n_reactions = len(network.species), kinetics.n_reactions
        laws = network._echelon_laws.copy()
        laws.update({species: {species: 1} for species in network.definition.fixed})
        bound = np.array(list(laws), np.int32)
        law_row = bound.repeat([len(law) for law in laws.values()])
        law_column = np.array([species for law in laws.values() for species in law], np.int32)
        law_weight = np.array([weight for law in laws.values() for weight in law.values()], np.float64)
        is_free, is_fixed = np.ones(n, np.bool_), np.zeros(n, np.bool_)
        is_free[bound], is_fixed[list(network.definition.fixed)] = False, True

        changes = kinetics.stoichiometry
        row = owners(changes.start)
        kept = is_free[row]
        balances = _sums(
            n,
            np.concatenate([row[kept], law_row, bound]),
            np.concatenate([changes.index[kept], n_reactions + law_column, n_reactions + n + bound]),
            np.concatenate([changes.weight[kept], -law_weight, np.ones(len(bound))]),
        )

        column, terms = owners(jacobian.column_start), jacobian.assembly
        entries = np.flatnonzero(is_free[jacobian.rows] & ~is_fixed[column]).astype(np.int32)
        start, term = spans(terms.start, entries)
        assembly = SparseMap(
            np.concatenate([start, start[-1] + 1 + np.arange(len(law_row))]),
            np.concatenate([terms.index[term], np.full(len(law_row), jacobian.n_partials)]),
            np.concatenate([-terms.weight[term], law_weight]),
        )
        rows = np.concatenate([jacobian.rows[entries], law_row])
        pattern = Pattern(n, rows, np.concatenate([column[entries], law_column]), bound)

        diagonal = np.full(n, -1, np.int32)
        diagonal[is_free] = np.flatnonzero(jacobian.rows[entries] == column[entries])

        totals = _sums(n, law_row, law_column, law_weight)
        self.equations = Equations(kinetics, jacobian, balances, totals, assembly, pattern, diagonal)
        self.n_species = n
        self.factor_work = pattern.work
        self.is_huge = pattern.work > HUGE_WORK
        self.evaluation_work = len(term) + n_reactions + jacobian.n_scratch + n + 1
        reactants = network.arrays.reactant_species
        orders = np.bincount(owners(network.arrays.reactant_start)[~is_fixed[reactants]])
        self.is_linear = not network.definition.laws and orders.max(initial=0) <= 1
        self.sharpness = Sharpness(
            network.law_builder()[0] if network.definition.laws else TapeBuilder({}, {})
        )
        self.outputs = outputs_of(network, None)
        self.columns = {name: column for column, name in enumerate(self.outputs.names)}
        self.totals: dict[tuple[str, ...], Totals] = {}


def system_of(network: Network) -> System:
    return _systems.get(network) or _systems.setdefault(network, System(network))


def _sums(n_rows: int, rows: Ints, columns: Ints, weights: Floats) -> SparseMap:
    start, order = grouped(rows, n_rows)
    return SparseMap(start, columns[order], weights[order])
