import numpy as np
from numpy.typing import NDArray

def independent_rows(
    start: NDArray[np.int64],
    row: NDArray[np.int64],
    entry: NDArray[np.float64],
    n_rows: int,
    with_ones: bool = False,
) -> NDArray[np.intp]: ...
