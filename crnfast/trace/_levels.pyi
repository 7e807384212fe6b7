import numpy as np
from numpy.typing import NDArray

def block_levels(
    numbers: NDArray[np.uint32], n_numbers: int, edges: NDArray[np.int64], length: int
) -> NDArray[np.int64]: ...
