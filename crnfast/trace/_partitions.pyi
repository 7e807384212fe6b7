import numpy as np
from numpy.typing import NDArray

from crnfast.trace.keys import Coding, Keys
from crnfast.trace.stores import Events

MOST_EVENTS: int

def count_at_once(events: Events, coding: Coding, stride: int) -> tuple[Keys, NDArray[np.int64]]: ...
def first_equals(events: Events, coding: Coding) -> NDArray[np.uint32]: ...
