from typing import Any

import numpy as np
from numpy.typing import NDArray

class Effects:
    def __init__(
        self, start: NDArray[np.int32], column: NDArray[np.int32], amount: NDArray[np.int32], n_columns: int
    ) -> None: ...
    def total(
        self, events: NDArray[Any], stops: NDArray[np.int64] | None = None, rows: NDArray[Any] | None = None
    ) -> NDArray[np.int64]: ...

def add_start(start: NDArray[Any], rows: NDArray[Any]) -> None: ...
def counts_until(times: NDArray[np.float64], cuts: NDArray[np.float64]) -> NDArray[np.int64]: ...
