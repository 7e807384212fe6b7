from collections.abc import Sequence
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

N_LANES: int
OPCODES: dict[str, int]
ARITIES: dict[str, int]

class Load(IntEnum):
    CONSTANT = -1
    SPECIES = -2
    PARAMETER = -3
    TIME = -4
    WEIGHTED_SUM = -5

class Tape:
    n_outputs: int
    n_scratch: int
    species_read: NDArray[np.int32]
    reads_time: bool
    work: int
    def __init__(
        self,
        instructions: Sequence[int],
        constants: Sequence[float],
        term_species: Sequence[int],
        term_weights: Sequence[float],
        outputs: Sequence[int],
    ) -> None: ...
    def __call__(
        self, species: NDArray[np.float64], parameters: NDArray[np.float64], time: float = 0.0
    ) -> NDArray[np.float64]: ...
    def each(
        self, species: NDArray[np.float64], parameter_rows: NDArray[np.float64], time: float = 0.0
    ) -> NDArray[np.float64]: ...
    def in_lanes(
        self, species: NDArray[np.float64], parameters: NDArray[np.float64], times: NDArray[np.float64]
    ) -> NDArray[np.float64]: ...
    def bounds(
        self,
        low: NDArray[np.float64],
        high: NDArray[np.float64],
        parameters: NDArray[np.float64],
        time: float = 0.0,
    ) -> tuple[NDArray[np.float64], NDArray[np.float64]]: ...
