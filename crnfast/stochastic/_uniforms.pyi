import numpy as np
from numpy.typing import NDArray

def uniforms(seed: int, first_run: int, leg: int, n_runs: int, n_each: int) -> NDArray[np.float64]: ...
