"""A rule's rate, taken apart by what each of its factors follows."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from crnfast.expr import Chain, Expression, names_in
from crnfast.rules.definition import Local
from crnfast.rules.rates import ONE


class Factors(NamedTuple):
    """The rate is their product."""

    constant: Expression
    law: Expression | None  # What follows observables, the time, or several reactants at once.
    weights: dict[int, Expression]  # By reactant, what follows only its own local observables.


def factors_of(rate: Expression, locals_: tuple[Local, ...], varies: Callable[[Expression], bool]) -> Factors:
    reactant_of = {each.name: each.part[0] for each in locals_}
    groups: dict[int | None, list[tuple[str, Expression]]] = {}
    constants = []
    for operation, factor in _flattened(rate, "multiply"):
        reactants = {reactant_of[name] for name in names_in(factor) if name in reactant_of}
        if varies(factor) or len(reactants) > 1:
            groups.setdefault(None, []).append((operation, factor))
        elif reactants:
            groups.setdefault(reactants.pop(), []).append((operation, factor))
        else:
            constants.append((operation, factor))
    if not groups:
        return Factors(rate, None, {})
    # A constant may be negative, and put right the sign of another factor.
    first = next(iter(groups))
    products = {key: _product(own + constants * (key == first)) for key, own in groups.items()}
    if len(groups) == 1:
        products[first] = rate
    return Factors(ONE, products.get(None), {key: each for key, each in products.items() if key is not None})


def _flattened(tree: Expression, operation: str) -> Iterator[tuple[str, Expression]]:
    if operation == "multiply" and isinstance(tree, Chain) and tree.operations[0] in ("multiply", "divide"):
        for own, operand in zip(("multiply", *tree.operations), tree.operands, strict=True):
            yield from _flattened(operand, own)
    else:
        yield operation, tree


def _product(factors: list[tuple[str, Expression]]) -> Expression:
    return Chain(tuple([operation for operation, _ in factors]), (ONE, *(factor for _, factor in factors)))
