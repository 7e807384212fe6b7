from typing import Any

import numpy as np
from numpy.typing import NDArray

from crnfast.model._agenda import Agenda
from crnfast.model.schedule import Memory
from crnfast.stochastic._compiled import CompiledNetwork

METHODS: dict[str, type]

class Run:
    method_name: str
    method: Any
    key: tuple[int, int, int]
    time: float
    agenda: Agenda
    def __init__(self, compiled: CompiledNetwork, method_name: str) -> None: ...
    def start(
        self,
        seed: int,
        run: int,
        leg: int,
        time: float,
        counts: NDArray[np.float64],
        constants: NDArray[np.float64],
    ) -> None: ...
    def change(self, time: float, counts: NDArray[np.float64], constants: NDArray[np.float64]) -> None: ...
    def branch_from(self, parent: Run) -> None: ...
    def force(self, reactions: NDArray[np.intp], n_events: int) -> int: ...
    def carry(self, memory: Memory | None, snapshot: Any) -> None: ...
    def shed(self) -> None: ...
    def is_at(
        self,
        compiled: CompiledNetwork,
        time: float,
        counts: NDArray[np.float64],
        constants: NDArray[np.float64],
    ) -> bool: ...
    def counts(self, first: int = 0) -> NDArray[np.float64]: ...
    def count(self, species: int) -> float: ...
    def constants(self) -> NDArray[np.float64]: ...
    def propensities(self) -> NDArray[np.float64]: ...
