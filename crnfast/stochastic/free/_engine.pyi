from typing import Any

from crnfast.errors import Error
from crnfast.stochastic._compiled import CompiledNetwork
from crnfast.stochastic.free.program import Program

class CompiledMixture(CompiledNetwork):
    program: Program
    def __init__(self, program: Program) -> None: ...

class NetworkFree:
    origin: Any
    n_molecules: int
    program: Program
    def failure(self, is_crowded: bool, time: float) -> Error: ...
    def complexes(self) -> dict[str, int]: ...
    def snapshot(self) -> Any: ...
