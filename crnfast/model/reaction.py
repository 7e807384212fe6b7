"""One reaction, and the text of its equation."""

import re
from collections.abc import Mapping
from numbers import Real
from types import MappingProxyType
from typing import Any, NamedTuple, TypeAlias

from crnfast.errors import ArgumentTypeError, ModelError
from crnfast.expr import quote
from crnfast.expr.text import IDENTIFIER, QUOTED
from crnfast.model.definition import MAX_COEFFICIENT, MAX_ORDER

Value: TypeAlias = float | str
OneOrTwo: TypeAlias = Value | tuple[Value, Value] | None  # Two for a reversible reaction.

# A side that is empty or 0, or else one term of it, with whatever comes next.
_TERM = re.compile(
    rf"\s*(?:(?:([0-9]{{1,30}})\s*(?:\*\s*)?)?({IDENTIFIER}|{QUOTED})\s*|[0∅]\s*)?(\+|<->|->|\Z)"
)
# A term such as 3PG, which could also be a name. One letter, as in 2A or 2X1, is taken for a species.
_JOINED = re.compile(rf"(?:^|[\s+>])([0-9]+)(?![^\W\d_eE][0-9]*\b|[eE]\b)({IDENTIFIER})")


class Reaction:
    """A reaction, such as `Reaction("S + I -> 2 I", rate="beta", name="infect")`.

    `rate` is a mass-action constant: a number or an expression of parameters. `2 A -> B` has the propensity
    `rate * A * (A - 1)`, with no factor of 1/2. `factor`, which may follow the state, multiplies that.
    In their place, `law` is the whole propensity and flux, such as `"v * S / (K + S)"`.

    `A <-> B` takes pairs `(forward, reverse)` and is two reactions in a network. `0` stands for no species.
    """

    __slots__ = ("_factor", "_joined", "_law", "_name", "_products", "_rate", "_reactants", "_reversible")

    def __init__(
        self,
        equation: str,
        rate: OneOrTwo = None,
        *,
        law: OneOrTwo = None,
        factor: OneOrTwo = None,
        name: str | None = None,
    ) -> None:
        self._reactants, self._products, self._reversible = _read_equation(equation)
        self._joined = tuple(_JOINED.findall(equation))
        if law is not None and (rate is not None or factor is not None):
            raise ModelError(
                f"reaction {equation!r}: law= is the whole propensity, so drop rate= and factor="
            )
        if name is not None and not isinstance(name, str):
            raise ArgumentTypeError(f"reaction {equation!r}: name must be a string, not {name!r}")
        if name is not None and (not name.strip() or name.isdigit()):
            raise ModelError(f"reaction {equation!r}: the name {name!r} is blank or would pass for an id")
        self._name = name
        self._rate = _read_kinetics(equation, "rate", rate, self._reversible) if law is None else None
        self._law = None if law is None else _read_kinetics(equation, "law", law, self._reversible)
        self._factor = (
            None if factor is None else _read_kinetics(equation, "factor", factor, self._reversible)
        )

    @property
    def reactants(self) -> Mapping[str, int]:
        return MappingProxyType(self._reactants)

    @property
    def products(self) -> Mapping[str, int]:
        return MappingProxyType(self._products)

    @property
    def rate(self) -> OneOrTwo:
        return self._rate

    @property
    def law(self) -> OneOrTwo:
        return self._law

    @property
    def factor(self) -> OneOrTwo:
        return self._factor

    @property
    def name(self) -> str | None:
        return self._name

    @property
    def equation(self) -> str:
        return equation_text(self._reactants, self._products, "<->" if self._reversible else "->")

    def one_way(self) -> list["OneWay"]:
        """The forward reaction, and the reverse one if there is any."""
        kinetics: list[Any] = [self._rate, self._law, self._factor]
        if not self._reversible:
            return [OneWay(self._reactants, self._products, self._name, *kinetics)]
        forward, reverse = zip(*(pair or (None, None) for pair in kinetics), strict=True)
        return [
            OneWay(self._reactants, self._products, self._name, *forward),
            OneWay(self._products, self._reactants, self._name and f"{self._name}_reverse", *reverse),
        ]

    def doubtful_terms(self) -> tuple[tuple[str, str], ...]:
        """The digits and the name of each term that could be a coefficient with a species, or one name."""
        return self._joined

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Reaction) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())

    def __repr__(self) -> str:
        given = {"rate": self._rate, "law": self._law, "factor": self._factor, "name": self._name}
        options = "".join(f", {option}={value!r}" for option, value in given.items() if value is not None)
        return f"Reaction({self.equation!r}{options})"

    def _key(self) -> tuple[object, ...]:
        sides = frozenset(self._reactants.items()), frozenset(self._products.items())
        return *sides, self._rate, self._law, self._factor, self._name


class OneWay(NamedTuple):
    reactants: Mapping[str, int]
    products: Mapping[str, int]
    name: str | None
    rate: Value | None
    law: Value | None
    factor: Value | None


def equation_text(reactants: Mapping[str, int], products: Mapping[str, int], arrow: str = "->") -> str:
    return f"{_side_text(reactants)} {arrow} {_side_text(products)}"


def number_or_text(what: str, value: Any) -> Value:
    """A rate, an amount or a parameter as a float or the text of an expression."""
    if isinstance(value, str):
        return str(value)
    return real_number(what, value, "a number or an expression in a string")


def real_number(what: str, value: Any, wanted: str = "one real number") -> float:
    if not isinstance(value, (float, int, Real)):  # The first two are much quicker to test.
        raise ArgumentTypeError(f"{what} must be {wanted}, not {value!r}")
    try:
        return float(value)
    except OverflowError:
        raise ModelError(f"{what} is too large for a floating-point number") from None


def _side_text(side: Mapping[str, int]) -> str:
    return " + ".join([quote(name) if n == 1 else f"{n} {quote(name)}" for name, n in side.items()]) or "0"


def _read_kinetics(equation: str, option: str, value: Any, reversible: bool) -> Value | tuple[Value, Value]:
    what = f"the {option} of reaction {equation!r}"
    is_pair = isinstance(value, tuple | list)
    if reversible and not (is_pair and len(value) == 2):
        raise ModelError(f"reaction {equation!r} is reversible, so it needs {option}=(forward, reverse)")
    if reversible:
        return number_or_text(what, value[0]), number_or_text(what, value[1])
    if value is None:
        raise ModelError(f"reaction {equation!r} needs one rate= or one law=")
    if is_pair:
        raise ModelError(f"reaction {equation!r} needs one {option}=; only a reaction with <-> takes two")
    return number_or_text(what, value)


def _read_equation(equation: str) -> tuple[dict[str, int], dict[str, int], bool]:
    if not isinstance(equation, str):
        raise ArgumentTypeError(f"an equation must be a string such as 'A + B -> C', not {equation!r}")
    sides: list[dict[str, int]] = [{}]
    position, arrow = 0, ""
    while term := _TERM.match(equation, position):
        coefficient, name, separator = term.groups()
        side = sides[-1]
        if name:
            name = name[1:-1] if name[0] in "`'\"" else name
            count = int(coefficient or 1)
            side[name] = side.get(name, 0) + count
            if not count or side[name] > MAX_COEFFICIENT:
                raise ModelError(f"reaction {equation!r}: coefficients go from 1 to {MAX_COEFFICIENT:,}")
        elif side or separator == "+":
            break
        if not separator and arrow and (sides[0] or side):
            if sum(sides[0].values()) > MAX_ORDER or (arrow == "<->" and sum(side.values()) > MAX_ORDER):
                raise ModelError(f"reaction {equation!r} takes more than the limit of {MAX_ORDER} molecules")
            return sides[0], side, arrow == "<->"
        if separator != "+":
            if arrow or not separator:
                break
            arrow = separator
            sides.append({})
        position = term.end()
    raise ModelError(
        f"cannot read the equation {equation!r} from character {position + 1} on; "
        "write it like 'A + 2 B -> C', '0 -> A' or 'A <-> B', "
        "with whole coefficients, and backticks around a name such as `Ca2+`"
    )
