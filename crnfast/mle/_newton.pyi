from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

class Outcome(IntEnum):
    CONVERGED = 0
    RECEDING = 1
    FAILED = 2

class Newton:
    def __init__(
        self,
        start: NDArray[np.int64],
        row: NDArray[np.int64],
        entry: NDArray[np.float64],
        n_rows: int,
        log_c: NDArray[np.float64],
        iterative: bool,
    ) -> None: ...
    def fit(
        self, frequencies: NDArray[np.float64]
    ) -> tuple[NDArray[np.float64], NDArray[np.float64], NDArray[np.int64]]: ...
