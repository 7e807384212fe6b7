import numpy as np
from numpy.typing import NDArray

from crnfast.trace.keys import Coding, Keys
from crnfast.trace.stores import Events

MOST_EVENTS: int

class Partitions:
    def __init__(self, events: Events, coding: Coding, stride: int) -> None: ...
    def count(self) -> tuple[Keys, NDArray[np.int32]]: ...
    def unite(self, marks: NDArray[np.uint8]) -> NDArray[np.uint8]: ...
