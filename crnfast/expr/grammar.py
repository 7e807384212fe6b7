"""The grammar of expressions. The parser builds trees as it goes, and never recurses."""

from collections.abc import Sequence
from dataclasses import dataclass

from lark import Lark, Token, Transformer, UnexpectedCharacters, UnexpectedToken, v_args

from crnfast.errors import ModelError, unknown_name
from crnfast.expr._tape import ARITIES
from crnfast.expr.text import IDENTIFIER, INFIX, NUMBER, PREFIX, QUOTED
from crnfast.expr.tree import MAX_DEPTH, Call, Chain, Expression, Name, Number, chain

GRAMMAR = rf"""
?start: either
!?either: both | either ("or" | "||") both -> extend
!?both: negation | both ("and" | "&&") negation -> extend
!?negation: comparison | "not" negation -> prefix
!?comparison: sum | sum ("<" | "<=" | ">" | ">=" | "==" | "!=" | "~=") sum -> infix
!?sum: product | sum ("+" | "-") product -> extend
!?product: signed | product ("*" | "/") signed -> extend
!?signed: power | ("-" | "+" | "!") signed -> prefix
!?power: atom | atom ("^" | "**") signed -> infix
?atom: NUMBER -> number
    | NAME -> name
    | QUOTED -> quoted
    | NAME "(" (either ("," either)*)? ")" -> call
    | "(" either ")"
NAME: /{IDENTIFIER}/
QUOTED: /{QUOTED}/
NUMBER: /{NUMBER}/
%ignore /\s+/
"""

OPERATORS = {symbol: operation for operation, (symbol, _) in INFIX.items()}
OPERATORS |= {"||": "or", "&&": "and", "~=": "not_equal", "**": "pow"}
OF_ANY_NUMBER = {"min": "min", "max": "max", "sum": "add", "avg": "add"}
FUNCTIONS = {name: name for name in ARITIES if name not in INFIX | PREFIX}
FUNCTIONS |= {"log": "ln", "pow": "pow", **OF_ANY_NUMBER}

QUOTING_HINT = "put a name such as `A(b!1).B(a!1)` in backticks or quotes"
HINTS = {
    "=": "write == to compare",
    "&": "write 'and' or &&",
    "|": "write 'or' or ||",
    ",": "write decimals with a point, and no separator of thousands",
    **dict.fromkeys(["<", "<=", ">", ">=", "==", "!="], "join comparisons with 'and', as in 1 < A and A < 5"),
    **dict.fromkeys("!~.@", QUOTING_HINT),
}


@dataclass
class _Part:
    """A parsed piece. Its chain stays in lists while it may grow, so that a long sum takes linear time."""

    depth: int
    operands: list[Expression]
    operations: list[str]

    def __post_init__(self) -> None:
        if self.depth > MAX_DEPTH:
            raise ModelError(f"it is nested more than {MAX_DEPTH} deep; give its parts names of their own")

    def tree(self) -> Expression:
        return Chain(tuple(self.operations), tuple(self.operands)) if self.operations else self.operands[0]


def _part(tree: Expression, children: Sequence[_Part] = ()) -> _Part:
    return _Part(1 + max((child.depth for child in children), default=0), [tree], [])


def _call(operation: str, *operands: _Part) -> _Part:
    return _part(Call(operation, tuple(operand.tree() for operand in operands)), operands)


@v_args(inline=True)
class _Builder(Transformer[Token, _Part]):
    def number(self, token: Token) -> _Part:
        return _part(Number(float(token)))

    def name(self, token: Token) -> _Part:
        return _part(Name(str(token)))

    def quoted(self, token: Token) -> _Part:
        return _part(Name(token[1:-1]))

    def prefix(self, symbol: Token, operand: _Part) -> _Part:
        return operand if symbol == "+" else _call("negate" if symbol == "-" else "not", operand)

    def infix(self, left: _Part, symbol: Token, right: _Part) -> _Part:
        return _call(OPERATORS[symbol], left, right)

    def extend(self, left: _Part, symbol: Token, right: _Part) -> _Part:
        operation = OPERATORS[symbol]
        if not left.operations or INFIX[left.operations[0]][1] != INFIX[operation][1]:
            left = _part(left.tree(), [left])
        left.operations.append(operation)
        left.operands.append(right.tree())
        return _Part(max(left.depth, right.depth + 1), left.operands, left.operations)

    def call(self, token: Token, *operands: _Part) -> _Part:
        name = str(token)
        if name not in FUNCTIONS:
            if not operands:
                return _part(Name(f"{name}()"))  # BioNetGen writes species, functions and the time so.
            raise ModelError(f"{unknown_name('function', name, FUNCTIONS)} (for a species, {QUOTING_HINT})")
        operation = FUNCTIONS[name]
        if name not in OF_ANY_NUMBER:
            if len(operands) != (arity := ARITIES[operation]):
                raise ModelError(f"{name} takes {arity} argument{'s' * (arity > 1)}, not {len(operands)}")
            return _call(operation, *operands)
        if not operands:
            raise ModelError(f"{name} takes at least 1 argument")
        joined = _part(chain(operation, *(each.tree() for each in operands)), operands)
        if name == "avg":
            return _part(chain("divide", joined.tree(), Number(float(len(operands)))), [joined])
        return joined


_PARSER = Lark(GRAMMAR, parser="lalr", lexer="basic", transformer=_Builder())


def parse_in_full(text: str) -> Expression:
    """The tree of any expression, or a ModelError that gives only the cause."""
    try:
        part: _Part = _PARSER.parse(text)  # type: ignore[assignment]
    except UnexpectedCharacters as error:
        found, position = error.char, error.pos_in_stream
    except UnexpectedToken as error:
        if error.token.type == "$END":
            raise ModelError("it ends too soon" if text.strip() else "it is empty") from None
        found, position = str(error.token), error.token.start_pos
    else:
        return part.tree()
    hint = f"; {HINTS[found]}" if found in HINTS else ""
    raise ModelError(f"unexpected {found!r} at character {(position or 0) + 1}{hint}")
