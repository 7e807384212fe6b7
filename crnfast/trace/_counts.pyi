import numpy as np
from numpy.typing import NDArray

from crnfast.trace.stores import Events

def add_counts(events: Events, counts: NDArray[np.int64]) -> None: ...
def add_varieties(
    events: Events, length: int, stride: int, tally: NDArray[np.uint32], counts: NDArray[np.int64]
) -> None: ...
def relabel(events: Events, labels: Events, out: Events) -> None: ...
