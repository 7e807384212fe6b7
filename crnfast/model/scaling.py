"""From a model's own units, such as concentrations, to numbers of molecules."""

from collections.abc import Container, Iterable

from crnfast.expr import Call, Chain, Expression, Name, Number, chain, names_in, substitute
from crnfast.model.definition import Definition


def scale(definition: Definition, order: Iterable[str], molecules_per_unit: float) -> Definition:
    """Rates and amounts take the factor when they are evaluated, so only observables change here.

    A weighted sum of species becomes a count. Any other observable may mix amounts with parameters, so it
    reads amounts in the old units and keeps its meaning. `order` puts each after those that it reads.
    """
    counts = set(definition.species)
    observables = dict(definition.observables)
    for name in order:
        if name not in observables:
            continue
        tree = observables[name]
        if _is_weighted_sum(tree, counts):
            counts.add(name)
        else:
            read = counts.intersection(names_in(tree))
            in_old_units = {each: chain("divide", Name(each), Number(molecules_per_unit)) for each in read}
            observables[name] = substitute(tree, in_old_units)
    return definition._replace(
        observables=observables, molecules_per_unit=definition.molecules_per_unit * molecules_per_unit
    )


def _is_weighted_sum(tree: Expression, counts: Container[str]) -> bool:
    if isinstance(tree, Number):
        return tree.value == 0
    if isinstance(tree, Name):
        return tree.name in counts
    if isinstance(tree, Chain) and tree.operations[0] in ("multiply", "divide"):
        factors = zip(("multiply", *tree.operations), tree.operands, strict=True)
        named = [(operation, operand) for operation, operand in factors if names_in(operand)]
        return len(named) == 1 and named[0][0] == "multiply" and _is_weighted_sum(named[0][1], counts)
    operation = tree.operation if isinstance(tree, Call) else tree.operations[0]
    return operation in ("add", "subtract", "negate") and all(
        _is_weighted_sum(operand, counts) for operand in tree.operands
    )
