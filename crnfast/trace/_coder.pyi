import numpy as np
from numpy.typing import NDArray

from crnfast.trace.keys import Coding
from crnfast.trace.stores import Events

class Coder:
    def __init__(self, coding: Coding) -> None: ...

def count_in_bytes(
    coder: Coder, events: Events, length: int, stride: int, cells: NDArray[np.uint8]
) -> NDArray[np.uint32]: ...
def used_cells(cells: NDArray[np.uint8]) -> tuple[NDArray[np.uint64], NDArray[np.int64]]: ...
def count_grams(events: Events, length: int, stride: int, base: int, counts: NDArray[np.uint32]) -> None: ...
