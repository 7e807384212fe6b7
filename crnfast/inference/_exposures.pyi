import numpy as np
from numpy.typing import NDArray

from crnfast.model.definition import Arrays, Floats
from crnfast.trace.stores import Events

class Structure:
    def __init__(self, arrays: Arrays) -> None: ...

class MassActionWalk:
    def __init__(
        self, network: Structure, fired: NDArray[np.int64], n_species: int, may_tally: bool
    ) -> None: ...
    def run(
        self, events: Events, times: Floats, t_start: float, t_end: float, state: Floats, exposures: Floats
    ) -> tuple[float, int, bool] | None: ...
