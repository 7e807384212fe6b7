import numpy as np
from numpy.typing import NDArray

from crnfast.trace.header import Header
from crnfast.trace.stores import Columns

class Recorder:
    _header: Header
    id_bytes: int
    capacity: int
    length: int
    timed: bool
    closed: bool
    def __init__(self, header: Header, timed: bool, capacity: int) -> None: ...
    def extend(self, events: NDArray[np.uint32], times: NDArray[np.float64]) -> None: ...
    def _resize(self, capacity: int) -> None: ...
    def _exchange(self) -> Columns: ...
    def _close(self) -> Columns: ...
