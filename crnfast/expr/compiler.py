"""Expression trees to tapes."""

import math
from collections.abc import Hashable, Iterable, Mapping
from itertools import chain as concatenated
from typing import TypeAlias

from crnfast.expr._tape import OPCODES, Load, Tape
from crnfast.expr.tree import Call, Chain, Expression, Name, Number

# What these names mean unless the model defines them.
CLOCK = ("time", "time()", "t")
CONSTANTS = {"pi": math.pi, "_pi": math.pi, "_pi()": math.pi, "_e": math.e, "_e()": math.e}

Instruction: TypeAlias = tuple[int, int, int, int]  # An opcode and its three operands.

_SIGNS = {"add": 1.0, "subtract": -1.0}


class TapeBuilder:
    """Gathers instructions. Each method returns the register of its result, and adds nothing twice.

    `species` and `parameters` give the positions of names in the tape's two input arrays. The caller checks
    names first, since it knows the place to report.
    """

    def __init__(self, species: Mapping[str, int], parameters: Mapping[str, int]) -> None:
        self._species = species
        self._parameters = parameters
        self._registers: dict[str, int] = {}
        self.instructions: list[Instruction] = []  # One for each register.
        self.constants: list[float] = []
        self._known: dict[Hashable, int] = {}
        self._term_species: list[int] = []
        self._term_weights: list[float] = []

    def copy(self) -> "TapeBuilder":
        """One that can grow by itself."""
        twin = TapeBuilder(self._species, self._parameters)
        twin._registers, twin._known = self._registers.copy(), self._known.copy()
        twin.instructions, twin.constants = self.instructions.copy(), self.constants.copy()
        twin._term_species, twin._term_weights = self._term_species.copy(), self._term_weights.copy()
        return twin

    def bind(self, name: str, register: int) -> None:
        """From now on, `name` stands for this register."""
        self._registers[name] = register

    def constant(self, value: float) -> int:
        key = value or repr(value)  # The two zeros are equal, but not the same.
        if key not in self._known:
            self.constants.append(value)
            self._known[key] = self._instruction(Load.CONSTANT, len(self.constants) - 1)
        return self._known[key]

    def species(self, position: int) -> int:
        return self._instruction(Load.SPECIES, position)

    def terms(self, register: int) -> list[tuple[int, float]]:
        """The species and weights of a weighted sum."""
        _, first, end, _ = self.instructions[register]
        return list(zip(self._term_species[first:end], self._term_weights[first:end], strict=True))

    def parameter(self, position: int) -> int:
        return self._instruction(Load.PARAMETER, position)

    def apply(self, operation: str, *registers: int) -> int:
        return self._instruction(OPCODES[operation], *registers)

    def emit(self, expression: Expression) -> int:
        if isinstance(expression, Number):
            return self.constant(expression.value)
        if isinstance(expression, Name):
            if expression.name not in self._registers:
                self.bind(expression.name, self._load(expression.name))
            return self._registers[expression.name]
        if isinstance(expression, Call):
            return self.apply(expression.operation, *map(self.emit, expression.operands))
        done, register = self._start_of(expression)
        for operation, operand in zip(
            expression.operations[done - 1 :], expression.operands[done:], strict=True
        ):
            register = self.apply(operation, register, self.emit(operand))
        return register

    def build(self, outputs: Iterable[int]) -> Tape:
        """The tape whose outputs are these registers, with only the instructions that they need."""
        registers = list(outputs)
        code = list(concatenated.from_iterable(self.instructions))
        return Tape(code, self.constants, self._term_species, self._term_weights, registers)

    def _instruction(self, opcode: int, a: int = 0, b: int = 0, c: int = 0) -> int:
        instruction = (opcode, a, b, c)
        register = self._known.setdefault(instruction, len(self.instructions))
        if register == len(self.instructions):
            self.instructions.append(instruction)
        return register

    def _load(self, name: str) -> int:
        if name in self._species:
            return self.species(self._species[name])
        if name in self._parameters:
            return self.parameter(self._parameters[name])
        return self._instruction(Load.TIME) if name in CLOCK else self.constant(CONSTANTS[name])

    def _start_of(self, chain: Chain) -> tuple[int, int]:
        """Emits a chain's first operand, or all the weighted species that begin a sum, and says how many."""
        first = len(self._term_species)
        if chain.operations[0] in _SIGNS:
            for operation, operand in zip(("add", *chain.operations), chain.operands, strict=True):
                weight = _SIGNS[operation]
                if isinstance(operand, Chain) and operand.operations == ("multiply",):
                    factor, operand = operand.operands
                    if not isinstance(factor, Number):
                        break
                    weight *= factor.value
                if not isinstance(operand, Name) or operand.name not in self._species:
                    break
                self._term_species.append(self._species[operand.name])
                self._term_weights.append(weight)
        if count := len(self._term_species) - first:
            return count, self._instruction(Load.WEIGHTED_SUM, first, first + count)
        return 1, self.emit(chain.operands[0])
