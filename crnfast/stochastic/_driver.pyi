import numpy as np
from numpy.typing import NDArray

from crnfast.stochastic._run import Run
from crnfast.stochastic._sampler import Sampler
from crnfast.stochastic._stop import Watch
from crnfast.trace._recorder import Recorder

class Driver:
    n_events: int
    def __init__(
        self,
        run: Run,
        t_end: float,
        max_events: int | None,
        sampler: Sampler,
        watch: Watch | None,
        recorder: Recorder | None,
        record_from: float,
    ) -> None: ...
    def take_turn(self) -> str | None: ...
    def write_sample(self, row: NDArray[np.float64]) -> None: ...
