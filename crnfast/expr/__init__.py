"""Expressions: the tree that every format parses into, and the tape that evaluates it."""

from crnfast.expr._tape import Tape
from crnfast.expr.compiler import CLOCK, CONSTANTS, TapeBuilder
from crnfast.expr.parser import parse
from crnfast.expr.text import quote, to_text
from crnfast.expr.tree import Call, Chain, Expression, Name, Number, chain, names_in, substitute

__all__ = [
    "CLOCK",
    "CONSTANTS",
    "Call",
    "Chain",
    "Expression",
    "Name",
    "Number",
    "Tape",
    "TapeBuilder",
    "chain",
    "names_in",
    "parse",
    "quote",
    "substitute",
    "to_text",
]
