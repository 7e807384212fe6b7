"""Groups the reactions whose rates are multiples of one constant."""

from collections import defaultdict
from collections.abc import Mapping, Set
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from crnfast.expr import Chain, Expression, Name, Number, names_in, to_text
from crnfast.model import Network
from crnfast.model.definition import Definition, Floats, Ints


class Pools(NamedTuple):
    """The rate of reaction r is `factor[r]` times the constant `names[pool[r]]`, unless `pool[r]` is -1."""

    names: tuple[str, ...]
    pool: Ints
    factor: Floats
    unfitted: dict[str, str]  # The reason, by the name of a constant or a reaction.
    switched_off: list[int]  # The reactions whose factor is 0.

    def total(self, values: NDArray[Any]) -> Floats:
        """The sum over each constant's reactions."""
        return np.bincount(self.pool + 1, values, len(self.names) + 1)[1:].astype(float)


_known: WeakKeyDictionary[Network, Pools] = WeakKeyDictionary()


def pools_of(model: Network, changed: Set[str]) -> Pools:
    """A constant that follows one of the `changed` parameters has no pool."""
    if changed:
        return _find_pools(model, changed)
    if model not in _known:
        _known[model] = _find_pools(model, changed)
    return _known[model]


def _find_pools(model: Network, changed: Set[str]) -> Pools:
    d = model.definition
    has_law = np.zeros(len(d.rate_index), bool) if d.law_index is None else d.law_index >= 0
    unfitted = {model.reaction_names[r]: "it has a rate law" for r in np.flatnonzero(has_law)}
    read_by_laws = _reach(
        d, [law.expression for law in d.laws] + [d.rates[i] for i in np.unique(d.rate_index[has_law])]
    )
    # A number belongs to its reaction alone, however many others have the same.
    is_own = np.array([not names_in(rate) for rate in d.rates], bool)
    shared = [i for i in np.unique(d.rate_index[~has_law]).tolist() if not is_own[i]]
    pool_of_rate, factor_of_rate = np.full(len(d.rates), -1, np.int32), np.ones(len(d.rates))
    names: list[str] = []
    for constant, multiples in _group({i: d.rates[i] for i in shared}, d.parameters).items():
        name = constant.name if isinstance(constant, Name) else to_text(constant)
        if read := read_by_laws.intersection(names_in(constant)):
            unfitted[name] = f"a rate law reads {min(read)!r} too, so there is no closed form"
            continue
        if changed and (read := _reach(d, [d.rates[i] for i in multiples]) & changed):
            unfitted[name] = f"{min(read)!r} is set anew during the trace; fit the slices on either side"
            continue
        for i, multiple in multiples.items():
            pool_of_rate[i], factor_of_rate[i] = len(names), multiple
        names.append(name)

    pool, factor = np.where(has_law, -1, pool_of_rate[d.rate_index]), factor_of_rate[d.rate_index]
    own = np.flatnonzero(is_own[d.rate_index] & ~has_law)
    pool[own] = len(names) + np.arange(len(own))
    own_names = [model.reaction_names[r] for r in own.tolist()]
    names += [f"rate of {name}" if name in d.parameters else name for name in own_names]
    factor *= d.molecules_per_unit ** (1.0 - np.diff(model.arrays.reactant_start))

    # In the order of the reactions.
    found, first = np.unique(pool, return_index=True)
    order = np.argsort(first[found >= 0])
    renumbered = np.append(np.argsort(order), -1).astype(np.int32)
    switched_off = np.flatnonzero(factor == 0).tolist()
    return Pools(tuple(names[i] for i in order.tolist()), renumbered[pool], factor, unfitted, switched_off)


def _group(
    rates: Mapping[int, Expression], parameters: Mapping[str, Expression]
) -> dict[Expression, dict[int, float]]:
    """For each constant, the rates that are its multiples, with their factors."""
    families: defaultdict[Expression, dict[int, dict[Expression, float]]] = defaultdict(dict)
    for i, rate in rates.items():
        line = _lineage(rate, parameters)
        families[next(reversed(line))][i] = line
    groups = {}
    for family in families.values():
        lines = list(family.values())
        nearest = next(each for each in lines[0] if all(each in line for line in lines))
        groups[nearest] = {i: line[nearest] for i, line in family.items()}
    return groups


def _lineage(rate: Expression, parameters: Mapping[str, Expression]) -> dict[Expression, float]:
    """All that a rate is a multiple of, through the definitions of parameters, with the factors."""
    factor, constant = _split(rate)
    line = {constant: factor}
    while isinstance(constant, Name) and names_in(parameters.get(constant.name, Number(0))):
        step, constant = _split(parameters[constant.name])
        factor *= step
        line[constant] = factor
    return line


def _split(rate: Expression) -> tuple[float, Expression]:
    """The factor that a product's numbers make, and the rest of it."""
    factor, rest = 1.0, []
    for operation, operand in _factors("multiply", rate):
        if isinstance(operand, Number) and (operand.value or operation == "multiply"):
            factor = factor * operand.value if operation == "multiply" else factor / operand.value
        else:
            rest.append((operation, operand))
    if factor < 0:
        return 1.0, rate
    rest.sort(key=lambda pair: (pair[0] == "divide", to_text(pair[1])))
    if not rest or rest[0][0] == "divide":
        rest.insert(0, ("multiply", Number(1.0)))
    operations, operands = zip(*rest, strict=True)
    return factor, Chain(operations[1:], operands) if len(rest) > 1 else operands[0]


def _factors(operation: str, tree: Expression) -> list[tuple[str, Expression]]:
    if not (isinstance(tree, Chain) and tree.operations[0] in ("multiply", "divide")):
        return [(operation, tree)]
    return [
        factor
        for inner, operand in zip(("multiply", *tree.operations), tree.operands, strict=True)
        for factor in _factors("multiply" if inner == operation else "divide", operand)
    ]


def _reach(definition: Definition, trees: list[Expression]) -> set[str]:
    """The names that the trees read, directly or through others."""
    formulas = {**definition.parameters, **definition.observables, **definition.functions}
    reached: set[str] = set()
    while trees:
        new = set(names_in(trees.pop())) - reached
        reached |= new
        trees += [formulas[name] for name in new if name in formulas]
    return reached
