from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

def cut_moments(
    events: NDArray[Any], times: Floats, steps: Floats, start: float, ends: Floats, stops: Integers
) -> tuple[Floats, float]: ...
def add_moments(totals: Floats, parts: Floats, base: float) -> None: ...
def slide(stretches: Floats, firsts: Integers, lasts: Integers) -> Floats: ...
def dwell_times(
    events: NDArray[Any], times: Floats, steps: Integers, start: float, end: float, reach: int
) -> tuple[Floats, int] | None: ...
