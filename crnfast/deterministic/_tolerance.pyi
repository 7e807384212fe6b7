import numpy as np
from numpy.typing import NDArray

from crnfast.model.definition import Floats

class Tolerance:
    def __init__(self, breeds: NDArray[np.bool_], rtol: float, atol: float | Floats | None) -> None: ...
