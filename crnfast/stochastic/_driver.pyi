import numpy as np
from numpy.typing import NDArray

from crnfast.stochastic._run import Run
from crnfast.stochastic._sampler import Sampler
from crnfast.stochastic._stop import Watch
from crnfast.trace._recorder import Recorder

OUTCOMES: tuple[str, ...]

class Driver:
    run: Run
    n_events: int
    def __init__(self, run: Run, sampler: Sampler | None, watch: Watch | None) -> None: ...
    def aim(
        self,
        t_end: float,
        max_events: int | None,
        recorder: Recorder | None,
        record_from: float,
        parameters: NDArray[np.float64] | None,
        rows: NDArray[np.float64] | None,
    ) -> None: ...
    def tally_in(self, counts: NDArray[np.int64]) -> None: ...
    def take_turn(self) -> str: ...
