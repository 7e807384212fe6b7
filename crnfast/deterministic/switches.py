"""Finds the parts of a model's laws that an integrator could step over without a sign of them."""

from functools import reduce
from operator import or_
from typing import NamedTuple

from crnfast.expr import Tape, TapeBuilder
from crnfast.expr._tape import ARITIES, OPCODES, Load
from crnfast.expr.compiler import Instruction
from crnfast.expr.derivative import STEPS
from crnfast.model import Network, Values

# The tails of a Hill law of this exponent are wide enough for the integrator to see.
GENTLE_EXPONENT = 8
# A sigmoid is on its slope while the two terms of its sum are within this ratio.
SLOPE_RATIO = 3.0

_NAMES = {opcode: name for name, opcode in OPCODES.items()}
# What a value has in it: the time, amounts, a sum, a difference, a minimum that may be narrow, a steep rise.
_TIME, _STATE, _SUM, _DIFFERENCE, _DIP, _STEEP = 1, 2, 4, 8, 16, 32
_VARIES = _TIME | _STATE
_LOADS: dict[int, int] = {Load.TIME: _TIME, Load.SPECIES: _STATE, Load.WEIGHTED_SUM: _STATE | _SUM}
_BRINGS = {
    "add": _SUM,
    **dict.fromkeys(("subtract", "ln", "log2", "log10"), _SUM | _DIFFERENCE),
    **dict.fromkeys(("sin", "cos", "cosh"), _DIP),
    "exp": _STEEP,
}


class Switches(NamedTuple):
    """A switch is a value that stays constant for as long as the laws keep one smooth form."""

    of_time: Tape | None
    of_state: Tape | None
    suspects: Tape | None  # The switches of the state again, and then values that peak wherever a law may.
    n_state_switches: int


class SwitchFinder:
    """Keeps a network's switches, which depend on its parameters only in whether some power is steep."""

    def __init__(self, network: Network) -> None:
        self._builder, _ = network.law_builder() if network.definition.laws else (TapeBuilder({}, {}), [])
        self._code = list(self._builder.instructions)
        self._found: dict[bool, Switches] = {}
        exponents = [b for opcode, _, b, _ in self._code if opcode == OPCODES["pow"]]
        named = [each for each in exponents if self._code[each][0] != Load.CONSTANT]
        self._exponents = self._builder.build(named) if named else None
        self._has_events = bool(network.definition.events)

    def switches(self, values: Values) -> Switches:
        is_steep = self._exponents is not None and (
            self._has_events
            or not abs(self._exponents(values.initial, values.parameters.copy())).max() <= GENTLE_EXPONENT
        )
        if is_steep not in self._found:
            self._found[is_steep] = self._find(is_steep)
        return self._found[is_steep]

    def _find(self, is_steep: bool) -> Switches:
        builder, traits = self._builder, list[int]()
        of_time, of_state, peaks = list[int](), list[int](), list[int]()
        in_divisors = _parts_of_divisors(self._code)
        for register, (opcode, *operands) in enumerate(self._code):
            if opcode < 0:
                terms = builder.terms(register) if opcode == Load.WEIGHTED_SUM else ()
                traits.append(_LOADS.get(opcode, 0) | _DIFFERENCE * any(weight < 0 for _, weight in terms))
                continue
            name = _NAMES[opcode]
            inputs = [traits[operand] for operand in operands[: ARITIES[name]]]
            own = reduce(or_, inputs)
            if not own:
                traits.append(0)
                continue
            if name == "pow" and (inputs[1] or self._is_steep(operands[1], is_steep)):
                name = "exp"
            traits.append(own | _BRINGS.get(name, 0) | _DIP * _may_dip(name, operands, inputs))
            if name != "add" or register in in_divisors:
                peaks += _peaks_of(builder, name, register, operands, inputs)
            reads = (inputs[0] if name == "if" else own) & _VARIES
            if reads and (switch := _switch_of(builder, name, register, operands)) is not None:
                (of_time if reads == _TIME else of_state).append(switch)
        ahead, flips, suspects = (
            builder.build(each) if each else None for each in (of_time, of_state, of_state + peaks)
        )
        return Switches(ahead, flips, suspects, len(of_state))

    def _is_steep(self, exponent: int, if_named: bool) -> bool:
        opcode, place, _, _ = self._code[exponent]
        return abs(self._builder.constants[place]) > GENTLE_EXPONENT if opcode == Load.CONSTANT else if_named


def _switch_of(builder: TapeBuilder, name: str, register: int, operands: list[int]) -> int | None:
    if name in STEPS:
        return register
    if name in ("min", "max"):
        return builder.apply("less", *operands[:2])
    if name == "abs":
        return builder.apply("less", operands[0], builder.constant(0.0))
    return builder.apply("not", operands[0]) if name == "if" else None


def _parts_of_divisors(code: list[Instruction]) -> set[int]:
    """The base of a power counts as one, since the exponent may be negative."""
    parts: set[int] = set()
    for register, (opcode, *operands) in reversed(list(enumerate(code))):
        if opcode >= 0 and register in parts:
            parts.update(operands[: ARITIES[_NAMES[opcode]]])
        elif opcode in (OPCODES["divide"], OPCODES["pow"]):
            parts.add(operands[opcode == OPCODES["divide"]])
    return parts


def _may_dip(name: str, operands: list[int], inputs: list[int]) -> bool:
    """Whether this may be the square, or the like, of something that passes through zero."""
    if name == "multiply" and operands[0] != operands[1]:
        return bool(inputs[0] & inputs[1] & _DIFFERENCE)
    return name in ("multiply", "pow", "exp", "abs") and bool(inputs[0] & _SUM)


def _peaks_of(
    builder: TapeBuilder, name: str, register: int, operands: list[int], inputs: list[int]
) -> list[int]:
    """A smooth pulse is an exponential's peak, a divisor's dip, or lies between two sigmoids."""
    apply, (a, b, _) = builder.apply, operands
    if name == "exp" or (name == "pow" and inputs[0] & _DIP):
        return [register]
    if name == "divide" and inputs[1] & _DIP:
        return [apply("divide", builder.constant(1.0), b)]
    if name in ("tanh", "atan"):
        return [apply("less", apply("abs", a), builder.constant(1.0))]
    if name == "add" and (inputs[0] | inputs[1]) & _STEEP:
        a, b, ratio = apply("abs", a), apply("abs", b), builder.constant(SLOPE_RATIO)
        return [apply("and", *(apply("less", x, apply("multiply", ratio, y)) for x, y in ((a, b), (b, a))))]
    return []
