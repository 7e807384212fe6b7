"""Rates such as 0.3 - 0.1 - 0.2, which are meant to be zero and come out just below it."""

from collections.abc import Mapping, Sequence
from functools import cache

import numpy as np

from crnfast.expr import Call, Chain, Expression, Name, Number, TapeBuilder
from crnfast.expr.tree import MAX_DEPTH
from crnfast.model.definition import Floats

RELATIVE_ROUNDING = 16 * float(np.finfo(float).eps)


def forgiving_rounding(
    rates: Sequence[Expression], formulas: Mapping[str, Expression], values: Mapping[str, float]
) -> tuple[Expression, ...]:
    """Each rate that only rounding makes negative becomes zero. An override can still make it a fault."""
    ids, numbers = {name: i for i, name in enumerate(values)}, np.array(list(values.values()), float)

    def evaluated(*trees: Expression) -> Floats:
        builder = TapeBuilder({}, ids)
        return builder.build(map(builder.emit, trees))(np.empty(0), numbers)

    @cache
    def magnitude(tree: Expression, depth: int) -> float:
        """Its size if no terms cancelled."""
        if isinstance(tree, Name) and tree.name in formulas and depth < MAX_DEPTH:
            return magnitude(formulas[tree.name], depth + 1)
        if not isinstance(tree, Chain) or depth >= MAX_DEPTH:
            return abs(float(evaluated(tree)[0]))
        sizes = [
            abs(float(evaluated(each)[0])) if operation == "divide" else magnitude(each, depth + 1)
            for operation, each in zip(("", *tree.operations), tree.operands, strict=True)
        ]
        operations = tuple(["add" if each == "subtract" else each for each in tree.operations])
        return float(evaluated(Chain(operations, tuple(map(Number, sizes))))[0])

    forgiven = list(rates)
    for i, value in enumerate(evaluated(*rates).tolist()):
        if value < 0 and -value <= (slack := RELATIVE_ROUNDING * magnitude(rates[i], 0)) < np.inf:
            is_fault = Call("less", (rates[i], Number(-slack)))
            forgiven[i] = Call("if", (is_fault, rates[i], Call("max", (rates[i], Number(0.0)))))
    return tuple(forgiven)
