"""Finds the parts of a model's laws that an integrator could step over without a sign of them."""

from typing import NamedTuple

from crnfast.expr import Tape, TapeBuilder
from crnfast.expr._tape import ARITIES, OPCODES, Load
from crnfast.expr.derivative import STEPS
from crnfast.model import Network

_NAMES = {opcode: name for name, opcode in OPCODES.items()}
_TIME, _STATE = 1, 2


class Switches(NamedTuple):
    """A switch is a value that stays constant for as long as the laws keep one smooth form."""

    # Of the time alone: first the switches, then the largest parts of laws that read nothing else.
    of_time: Tape | None
    n_time_switches: int
    of_state: Tape | None


def find_switches(network: Network) -> Switches:
    if not network.definition.laws:
        return Switches(None, 0, None)
    builder, laws = network.law_builder()
    code, reads = list(builder.instructions), list[int]()
    switches: dict[int, list[int]] = {0: [], _TIME: [], _STATE: [], _TIME | _STATE: []}
    signals = []
    for register, (opcode, *operands) in enumerate(code):
        if opcode < 0:
            loads: dict[int, int] = {Load.TIME: _TIME, Load.SPECIES: _STATE, Load.WEIGHTED_SUM: _STATE}
            reads.append(loads.get(opcode, 0))
            continue
        name = _NAMES[opcode]
        inputs = [reads[operand] for operand in operands[: ARITIES[name]]]
        reads.append((_TIME if any(read & _TIME for read in inputs) else 0) | (max(inputs) & _STATE))
        if (switch := _switch_of(builder, name, register, operands)) is not None:
            switches[inputs[0] if name == "if" else reads[-1]].append(switch)
        if reads[-1] & _STATE:
            signals += [operand for operand, read in zip(operands, inputs, strict=False) if read == _TIME]
    signals += [law for law in laws if reads[law] == _TIME]

    of_state = switches[_STATE] + switches[_TIME | _STATE]
    of_time = builder.build([*switches[_TIME], *signals]) if signals else None
    return Switches(of_time, len(switches[_TIME]), builder.build(of_state) if of_state else None)


def _switch_of(builder: TapeBuilder, name: str, register: int, operands: list[int]) -> int | None:
    if name in STEPS:
        return register
    if name in ("min", "max"):
        return builder.apply("less", *operands[:2])
    if name == "abs":
        return builder.apply("less", operands[0], builder.constant(0.0))
    return builder.apply("not", operands[0]) if name == "if" else None
