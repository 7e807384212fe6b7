"""Text to expression trees."""

import re

from crnfast.errors import ModelError
from crnfast.expr.text import IDENTIFIER, NUMBER, shortened
from crnfast.expr.tree import Chain, Expression, Name, Number

# Nearly every value in a model is a number, a name or a product of them such as `(2*k)/V`. Reading those
# here spares the import of lark, which takes longer than loading a large network.
_FACTOR = rf"(?:{NUMBER}|{IDENTIFIER})"
_PRODUCT = re.compile(rf"\(*{_FACTOR}(?: ?[*/] ?{_FACTOR}\)?)*")
_PIECE = re.compile(rf"([*/]?) ?(?:({NUMBER})|({IDENTIFIER}))")


def parse(text: str, place: str = "") -> Expression:
    """The tree of an expression. `place` begins the message of any error."""
    if _PRODUCT.fullmatch(text.strip()) and text.count("(") == text.count(")"):
        pieces = _PIECE.findall(text)
        factors = tuple([Name(name) if name else Number(float(number)) for _, number, name in pieces])
        operations = tuple(["multiply" if symbol == "*" else "divide" for symbol, _, _ in pieces[1:]])
        return Chain(operations, factors) if operations else factors[0]

    from crnfast.expr.grammar import parse_in_full

    try:
        return parse_in_full(text)
    except ModelError as error:
        raise ModelError(f"{place}{': ' if place else ''}cannot read {shortened(text)!r}: {error}") from None
