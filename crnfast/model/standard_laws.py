"""BioNetGen's named rate laws."""

from collections.abc import Sequence

from crnfast.errors import ModelError
from crnfast.expr import Call, Expression, Name, Number, chain
from crnfast.model.definition import Law

STANDARD_LAWS = ("Sat", "MM", "Hill")


def standard_law(kind: str, constants: Sequence[Expression], reactants: Sequence[str], place: str) -> Law:
    """The law `kind(*constants)` of these reactants, in their written order, with the substrate first.

    It includes the first constant, so the reaction's rate holds only statistical and volume factors.
    """
    amounts = [Name(name) for name in reactants]
    spelling = kind, tuple(constants)
    if kind == "Sat" and len(constants) == 1:
        return Law(constants[0], True, spelling)
    if kind == "Sat" and 2 <= len(constants) <= len(amounts) + 1:
        sums = [chain("add", half, amount) for half, amount in zip(constants[1:], amounts, strict=False)]
        return Law(chain("divide", constants[0], *sums), False, spelling)
    if kind == "Hill" and len(constants) == 3 and amounts:
        return Law(
            chain("multiply", constants[0], _hill(amounts[0], *constants[1:]), *amounts[1:]), True, spelling
        )
    if kind == "MM" and len(constants) == 2 and len(amounts) >= 2:
        return Law(_michaelis_menten(amounts[0], chain("add", *amounts[1:]), *constants), True, spelling)
    needs = {
        "Sat": "a rate, and at most one constant for each reactant",
        "MM": "two constants, a substrate and an enzyme",
        "Hill": "three constants and a reactant",
    }
    raise ModelError(
        f"{place}: the law {kind} needs {needs[kind]}, "
        f"but has {len(constants)} constant(s) and {len(amounts)} reactant(s)"
    )


def _hill(amount: Expression, half: Expression, exponent: Expression) -> Expression:
    power = Call("pow", (amount, exponent))
    return chain("divide", power, chain("add", Call("pow", (half, exponent)), power))


def _michaelis_menten(total: Expression, enzyme: Expression, kcat: Expression, km: Expression) -> Expression:
    """The enzyme holds part of the `total` substrate. The complex is the lesser root of a quadratic.

    This form of the root has no difference that could cancel.
    """
    excess = Call("pow", (chain("subtract", total, enzyme), Number(2.0)))
    both = chain("add", total, enzyme)
    root = Call("sqrt", (chain("add", excess, chain("multiply", km, chain("add", km, both, both))),))
    return chain("divide", chain("multiply", Number(2.0), kcat, enzyme, total), chain("add", both, km, root))
