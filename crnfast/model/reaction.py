"""One reaction, and the text of its equation."""

import re
from collections.abc import Mapping
from numbers import Real
from types import MappingProxyType
from typing import Any, TypeAlias

from crnfast.errors import ArgumentTypeError, ModelError, UnsupportedError
from crnfast.expr import quote
from crnfast.expr.text import IDENTIFIER, QUOTED
from crnfast.model.definition import MAX_COEFFICIENT, MAX_ORDER

Value: TypeAlias = float | str

# A side that is empty or 0, or else one term of it, with whatever comes next.
_TERM = re.compile(
    rf"\s*(?:(?:([0-9]{{1,30}})\s*(?:\*\s*)?)?({IDENTIFIER}|{QUOTED})\s*|[0∅]\s*)?(\+|<->|->|\Z)"
)
# A term such as 3PG, which could also be a name. One letter, as in 2A or 2X1, is taken for a species.
_JOINED = re.compile(rf"(?:^|[\s+>])([0-9]+)(?![^\W\d_eE][0-9]*\b|[eE]\b)({IDENTIFIER})")


class Reaction:
    """A mass-action reaction, such as `Reaction("S + I -> 2 I", rate="beta", name="infect")`.

    `rate` is a number or an expression of parameters. `2 A -> B` has the propensity `rate * A * (A - 1)`,
    with no factor of 1/2. `A <-> B` takes `rate=(forward, reverse)` and is two reactions in a network.
    `0` stands for no species.
    """

    __slots__ = ("_joined", "_name", "_products", "_rate", "_reactants")

    def __init__(
        self,
        equation: str,
        rate: Value | tuple[Value, Value] | None = None,
        *,
        law: str | None = None,
        name: str | None = None,
    ) -> None:
        self._reactants, self._products, reversible = _read_equation(equation)
        self._joined = tuple(_JOINED.findall(equation))
        if law is not None:
            raise UnsupportedError(
                f"reaction {equation!r}: general rate laws (law=) are not supported; "
                "give a mass-action constant as rate="
            )
        if name is not None and not isinstance(name, str):
            raise ArgumentTypeError(f"reaction {equation!r}: name must be a string, not {name!r}")
        if name is not None and (not name.strip() or name.isdigit()):
            raise ModelError(f"reaction {equation!r}: the name {name!r} is blank or would pass for an id")
        self._name = name
        self._rate = _read_rate(equation, rate, reversible)

    @property
    def reactants(self) -> Mapping[str, int]:
        return MappingProxyType(self._reactants)

    @property
    def products(self) -> Mapping[str, int]:
        return MappingProxyType(self._products)

    @property
    def rate(self) -> Value | tuple[Value, Value]:
        return self._rate

    @property
    def name(self) -> str | None:
        return self._name

    @property
    def equation(self) -> str:
        return equation_text(
            self._reactants, self._products, "<->" if isinstance(self._rate, tuple) else "->"
        )

    def doubtful_terms(self) -> tuple[tuple[str, str], ...]:
        """The digits and the name of each term that could be a coefficient with a species, or one name."""
        return self._joined

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Reaction) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())

    def __repr__(self) -> str:
        name = "" if self._name is None else f", name={self._name!r}"
        return f"Reaction({self.equation!r}, rate={self._rate!r}{name})"

    def _key(self) -> tuple[object, ...]:
        return frozenset(self._reactants.items()), frozenset(self._products.items()), self._rate, self._name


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


def _read_rate(equation: str, rate: Any, reversible: bool) -> Value | tuple[Value, Value]:
    what = f"the rate of reaction {equation!r}"
    is_pair = isinstance(rate, tuple | list)
    if reversible and not (is_pair and len(rate) == 2):
        raise ModelError(f"reaction {equation!r} is reversible, so it needs rate=(forward, reverse)")
    if reversible:
        return number_or_text(what, rate[0]), number_or_text(what, rate[1])
    if rate is None or is_pair:
        raise ModelError(f"reaction {equation!r} needs one rate=; only a reaction with <-> takes two")
    return number_or_text(what, rate)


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
