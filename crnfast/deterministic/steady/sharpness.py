"""Finds laws that change so abruptly that a step of continuation could pass over the change unawares.

The integrator looks out for switches and pulses, so it is given the conditions that have such a law.
"""

import numpy as np
from numpy.typing import NDArray

from crnfast.deterministic.switches import GENTLE_EXPONENT
from crnfast.expr import TapeBuilder
from crnfast.expr._tape import ARITIES, OPCODES, Load
from crnfast.model.definition import Floats

GENTLE = ("add", "subtract", "negate", "multiply", "divide", "pow", "sqrt", "ln", "log2", "log10")

_NAMES = {opcode: name for name, opcode in OPCODES.items()}
# What a value has in it: amounts, a sign that may change, and a product of two such, which may dip to zero.
_STATE, _SIGN, _DIP = 1, 2, 4
_BRINGS = dict.fromkeys(("subtract", "negate", "ln", "log2", "log10"), _SIGN)


class Sharpness:
    """Gentle laws are made of arithmetic and low powers, and divide by nothing that dips."""

    def __init__(self, builder: TapeBuilder) -> None:
        self._is_sharp = False
        traits, exponents = list[int](), list[int]()
        for register, (opcode, *operands) in enumerate(builder.instructions):
            if opcode < 0:
                traits.append(_traits_of_load(builder, register))
                continue
            name = _NAMES[opcode]
            a, b, c = (traits[operand] if k < ARITIES[name] else 0 for k, operand in enumerate(operands))
            own = a | b | c | _BRINGS.get(name, 0)
            if not own & _STATE:
                traits.append(own)
                continue
            if name == "pow" and not b & _STATE:
                exponents.append(operands[1])
                self._is_sharp |= bool(a & _DIP and b & _SIGN)
            elif name == "if":
                self._is_sharp |= bool(a & _STATE)
            else:
                self._is_sharp |= name == "pow" or name not in GENTLE or (name == "divide" and bool(b & _DIP))
            signed = a if name == "pow" else a & b if name == "multiply" else 0
            traits.append(own | _DIP * (signed & _STATE and signed & _SIGN != 0))
        named = [each for each in exponents if builder.instructions[each][0] != Load.CONSTANT]
        numbers = [builder.constants[builder.instructions[each][1]] for each in {*exponents} - {*named}]
        self._is_sharp |= max(map(abs, numbers), default=0) > GENTLE_EXPONENT
        self._exponents = builder.build(named)
        self.is_possible = self._is_sharp or bool(named)

    def of(self, parameters: Floats) -> NDArray[np.bool_]:
        """Whether a law is sharp under each row of parameters."""
        exponents = self._exponents.each(np.empty(0), np.ascontiguousarray(np.atleast_2d(parameters)))
        is_sharp: NDArray[np.bool_] = abs(exponents).max(1, initial=0) > GENTLE_EXPONENT
        return is_sharp | self._is_sharp


def _traits_of_load(builder: TapeBuilder, register: int) -> int:
    opcode, place, _, _ = builder.instructions[register]
    if opcode == Load.WEIGHTED_SUM:
        return _STATE | _SIGN * any(weight < 0 for _, weight in builder.terms(register))
    if opcode == Load.CONSTANT:
        return _SIGN * (builder.constants[place] < 0)
    return _STATE * (opcode == Load.SPECIES)
