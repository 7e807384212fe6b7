import numpy as np
from numpy.typing import NDArray

from crnfast.expr import Tape
from crnfast.inference._exposures import Structure
from crnfast.model.definition import Floats, Ints

class LawWalk:
    faulty: int
    def __init__(
        self,
        network: Structure,
        tape: Tape,
        law_index: Ints,
        parameters: Floats,
        rates: Floats,
        state: Floats,
    ) -> None: ...
    def run(self, events: NDArray[np.uint32], times: Floats, t_start: float, t_end: float) -> float: ...
