import numpy as np
from numpy.typing import NDArray

def moments_of(rows: NDArray[np.float64]) -> NDArray[np.float64]: ...
def merge_moments(
    first: NDArray[np.float64], n_first: int, second: NDArray[np.float64], n_second: int
) -> None: ...
