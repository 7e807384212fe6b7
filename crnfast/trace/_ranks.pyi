import numpy as np
from numpy.typing import NDArray

from crnfast.trace.stores import Events

def pack_rows(rows: Events, bits: int, words: NDArray[np.uint64]) -> None: ...
def pack_tallies(
    store: Events,
    starts: NDArray[np.uint64],
    order: NDArray[np.int64],
    length: int,
    n_types: int,
    bits: int,
    words: NDArray[np.uint64],
) -> None: ...
def ascending(words: NDArray[np.uint64]) -> NDArray[np.int64]: ...
