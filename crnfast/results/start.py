"""What `start=` takes from a result or a Simulator."""

from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray


class Start(NamedTuple):
    species: tuple[str, ...]
    state: NDArray[np.float64]
    time: float
    leg: int  # Of the random stream that led here. A continuation takes the next one.
    run: Any  # What the engine needs to go on without a break, if it was kept.


class Startable(Protocol):
    def _as_start(self) -> Start: ...
