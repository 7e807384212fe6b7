from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

def groebner_basis(
    generators: NDArray[np.int64],
    weights: NDArray[np.int64],
    costs: NDArray[np.float64],
    check: Callable[[int], None],
) -> NDArray[np.int64]: ...
def needed_generators(
    generators: NDArray[np.int64], weights: NDArray[np.int64], check: Callable[[int], None]
) -> NDArray[np.bool_]: ...
