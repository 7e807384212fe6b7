"""Reads a condition from text that is written as in Python. Nothing in it is run."""

import ast
from collections.abc import Callable
from typing import Any

from crnfast.causal.conditions import Condition, at_least, at_most, contains
from crnfast.errors import ArgumentError, Error, unknown_name

MAKERS: dict[str, Callable[..., Condition]] = {"at_least": at_least, "at_most": at_most, "contains": contains}
EXAMPLE = "at_least(2, [bind, free]) & ~contains([bind, decay])"


def parse_condition(text: str) -> Condition:
    """Names need quotes only if they are not identifiers."""
    text = text.strip()

    def refusal(part: str) -> ArgumentError:
        return ArgumentError(
            f"cannot read {part!r} in the condition; write one such as {EXAMPLE!r}, "
            "with quotes around names that are not plain words"
        )

    def source(node: ast.expr) -> str:
        return ast.get_source_segment(text, node) or text

    def condition(node: ast.expr) -> Condition:
        match node:
            case ast.BinOp(left, ast.BitAnd(), right):
                return condition(left) & condition(right)
            case ast.BinOp(left, ast.BitOr(), right):
                return condition(left) | condition(right)
            case ast.UnaryOp(ast.Invert(), operand):
                return ~condition(operand)
            case ast.Call(ast.Name(name), arguments, keywords):
                if name not in MAKERS:
                    raise unknown_name("condition", name, MAKERS)
                try:
                    return MAKERS[name](
                        *map(value, arguments), **{str(k.arg): value(k.value) for k in keywords}
                    )
                except TypeError as error:
                    raise error if isinstance(error, Error) else refusal(source(node)) from None
        raise refusal(source(node))

    def value(node: ast.expr) -> Any:
        match node:
            case ast.Constant(int() | str() as constant):
                return constant
            case ast.Name():
                return source(node)  # As typed: Python would turn a micro sign into a mu.
            case ast.List(items) | ast.Tuple(items):
                return [value(item) for item in items]
        raise refusal(source(node))

    try:
        return condition(ast.parse(text, mode="eval").body)
    except (SyntaxError, RecursionError, MemoryError):
        raise refusal(text) from None
