import numpy as np
from numpy.typing import NDArray

from crnfast.expr import Tape

class Sampler:
    def __init__(self, n_species: int, tape: Tape, times: NDArray[np.float64], open_ended: bool) -> None: ...
