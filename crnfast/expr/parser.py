"""Text to expression trees."""

import re

from crnfast.errors import ModelError
from crnfast.expr.text import IDENTIFIER, NUMBER
from crnfast.expr.tree import Expression, Name, Number, chain

# Nearly every value in a model has one of these forms, which spares it the import of lark.
_SIMPLE = re.compile(rf"(-?{NUMBER})|(?:({NUMBER}) ?\* ?)?({IDENTIFIER})")


def parse(text: str, place: str = "") -> Expression:
    """The tree of an expression. `place` begins the message of any error."""
    if simple := _SIMPLE.fullmatch(text.strip()):
        number, factor, name = simple.groups()
        if number:
            return Number(float(number))
        return chain("multiply", Number(float(factor)), Name(name)) if factor else Name(name)

    from crnfast.expr.grammar import parse_in_full

    try:
        return parse_in_full(text)
    except ModelError as error:
        shown = text if len(text) <= 80 else f"{text[:77]}..."
        raise ModelError(f"{place}{': ' if place else ''}cannot read {shown!r}: {error}") from None
