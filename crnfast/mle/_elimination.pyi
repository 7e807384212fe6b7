import numpy as np
from numpy.typing import NDArray

def independent_rows(matrix: NDArray[np.int64]) -> NDArray[np.intp] | None: ...
