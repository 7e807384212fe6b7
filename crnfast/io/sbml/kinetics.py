"""Finds the two directions in a reversible law, and mass action in a law. Neither changes its value."""

import math
from collections.abc import Container, Iterator
from typing import NamedTuple, TypeAlias

from crnfast.expr import Call, Chain, Expression, Name, Number, chain
from crnfast.io.sbml.symbols import Symbols

ONE = Number(1.0)
# Higher powers stay whole, and rules are looked into no deeper than this.
HIGHEST_POWER, DEEPEST_RULE = 8, 8

Factors: TypeAlias = list[tuple[Expression, int]]  # Each with its power.


class Product(NamedTuple):
    """A law as `rate` times the amounts of `species`, to their powers, times `rest`."""

    rate: Expression
    species: dict[str, int]
    rest: Factors


def factors_of(tree: Expression, power: int = 1) -> Factors:
    if type(tree) is Chain and tree.operations[0] in ("multiply", "divide"):
        factors: Factors = []
        for operation, operand in zip(("multiply", *tree.operations), tree.operands, strict=True):
            own = power if operation == "multiply" else -power
            if type(operand) is Name:
                factors.append((operand, own))
            else:
                factors += factors_of(operand, own)
        return factors
    if type(tree) is Call and tree.operation == "pow":
        base, exponent = tree.operands
        if type(base) is Name and type(exponent) is Number and exponent.value in range(1, HIGHEST_POWER + 1):
            return [(base, power)] * int(exponent.value)
    return [(tree, power)]


def product_of(factors: Factors) -> Expression:
    if not factors or factors[0][1] < 0:
        factors = [(ONE, 1), *factors]
    if len(factors) == 1:
        return factors[0][0]
    operations = tuple(["multiply" if power > 0 else "divide" for _, power in factors[1:]])
    return Chain(operations, tuple([factor for factor, _ in factors]))


def terms_of(tree: Expression, sign: int = 1) -> Iterator[tuple[Expression, int]]:
    if type(tree) is Chain and tree.operations[0] in ("add", "subtract"):
        for operation, operand in zip(("add", *tree.operations), tree.operands, strict=True):
            yield from terms_of(operand, sign if operation == "add" else -sign)
        return
    factors = []
    for factor, power in factors_of(tree):
        if type(factor) is Call and factor.operation == "negate":
            factor, sign = factor.operands[0], -sign
        elif type(factor) is Number and factor.value < 0:
            factor, sign = Number(-factor.value), -sign
        factors.append((factor, power))
    yield product_of(factors), sign


class Kinetics:
    def __init__(self, symbols: Symbols, safe: Container[str]) -> None:
        """No event can make one of the `safe` parameters negative."""
        self._symbols, self._safe = symbols, safe
        self._is_usable: dict[Expression, bool] = {}

    def directions(self, factors: Factors, depth: int = 0) -> tuple[Factors, Factors] | None:
        """The two parts of a law that is a difference, or has just one difference among its factors."""
        found = [
            (i, parts)
            for i, (factor, power) in enumerate(factors)
            if power > 0 and (parts := self._parts(factor, depth))
        ]
        if len(found) != 1:
            return None
        [(i, (forward, reverse))] = found
        return factors[:i] + forward + factors[i + 1 :], factors[:i] + reverse + factors[i + 1 :]

    def _parts(self, tree: Expression, depth: int) -> tuple[Factors, Factors] | None:
        symbols = self._symbols
        if type(tree) is Name:
            if tree.name in symbols.rules and tree.name in symbols.varying and depth < DEEPEST_RULE:
                return self.directions(factors_of(symbols.rules[tree.name]), depth + 1)
            return None
        if (
            type(tree) is not Chain
            or tree.operations[0] not in ("add", "subtract")
            or symbols.is_constant(tree)
        ):
            return None
        sides: dict[int, list[Expression]] = {1: [], -1: []}
        for term, sign in terms_of(tree):
            if parts := self.directions(factors_of(term), depth + 1):
                sides[sign].append(product_of(parts[0]))
                sides[-sign].append(product_of(parts[1]))
            else:
                sides[sign].append(term)
        if not (sides[1] and sides[-1]):
            return None
        return factors_of(chain("add", *sides[1])), factors_of(chain("add", *sides[-1]))

    def subtracts(self, tree: Expression) -> bool:
        """Whether something that varies is subtracted in a law, denominators and conditions aside."""
        symbols, nodes, seen = self._symbols, [tree], set()
        for node in nodes:
            if isinstance(node, Name):
                if node.name in symbols.rules and node.name not in seen:
                    seen.add(node.name)
                    nodes.append(symbols.rules[node.name])
            elif isinstance(node, Call):
                if node.operation == "negate" and not symbols.is_constant(node):
                    return True
                if node.operation in ("ln", "log2", "log10") and not symbols.is_constant(node):
                    return True
                nodes += (
                    node.operands[1:]
                    if node.operation == "if"
                    else node.operands * (node.operation in ("tanh", "sinh"))
                )
            elif isinstance(node, Chain) and node.operations[0] in ("add", "subtract"):
                terms = list(terms_of(node))
                if any(sign < 0 for _, sign in terms) and not symbols.is_constant(node):
                    return True
                nodes += [term for term, _ in terms]
            elif isinstance(node, Chain):
                pairs = zip(("multiply", *node.operations), node.operands, strict=True)
                nodes += [operand for operation, operand in pairs if operation not in ("divide", "max")]
        return False

    def product(self, factors: Factors) -> Product:
        """Compartments cancel here, between the law and the concentrations that it reads."""
        symbols = self._symbols
        powers: dict[str, int] = {}
        constants: Factors = []
        rest: Factors = []
        for factor, power in factors:
            if type(factor) is Name:
                powers[factor.name] = powers.get(factor.name, 0) + power
                if type(size := symbols.size_of(factor.name)) is Name:
                    powers[size.name] = powers.get(size.name, 0) - power
            elif self._suits_rate(factor):
                constants.append((factor, power))
            else:
                rest.append((symbols.held(factor), power))
        species = {}
        for name, power in powers.items():
            if name in symbols.states and power > 0:
                species[name] = power
            elif power:
                side = constants if self._suits_rate(Name(name)) else rest
                side += [(Name(name), 1 if power > 0 else -1)] * abs(power)
        if any(power < 0 and not symbols.value(factor) for factor, power in constants):
            constants, rest = [], constants + rest
        return Product(product_of(constants), species, rest)

    def _suits_rate(self, tree: Expression) -> bool:
        """A network's rates are constants that are never negative, but a law may be."""
        if (usable := self._is_usable.get(tree)) is None:
            symbols = self._symbols
            usable = symbols.is_constant(tree) and 0 <= symbols.value(tree) < math.inf
            if usable and symbols.changing and not symbols.changing.isdisjoint(symbols.sources_of(tree)):
                usable = type(tree) is Name and tree.name in self._safe
            self._is_usable[tree] = usable
        return usable
