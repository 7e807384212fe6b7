from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from crnfast.trace.keys import Coding, Keys
from crnfast.trace.stores import Events

_Array = TypeVar("_Array", bound=NDArray[Any])

BYTES_PER_KEY: int

class KeyTable:
    coding: Coding
    is_dense: bool
    capacity: int
    def __init__(self, coding: Coding, n_windows: int) -> None: ...
    def __len__(self) -> int: ...
    def number(self, events: Events, stride: int) -> NDArray[np.uint32]: ...
    def keys(self, numbers: NDArray[np.intp] | None = None) -> Keys: ...

def lengthened(array: _Array, length: int) -> _Array: ...
