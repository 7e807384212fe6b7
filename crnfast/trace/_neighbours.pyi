import numpy as np
from numpy.typing import NDArray

from crnfast.trace.neighbours import Windows
from crnfast.trace.stores import Events

PLACES: int
TOKENS: int
TOKEN_RATIO: int
MOST_LANES: int

def fill_tokens(
    events: Events,
    length: int,
    first_tokens: NDArray[np.int64],
    leaving: NDArray[np.uint32],
    entering: NDArray[np.uint32],
) -> None: ...
def search(
    windows: Windows,
    key: tuple[int, int, int],
    exclusion: int,
    counts_ties: bool,
    targets: range,
    sources: range,
) -> tuple[NDArray[np.int32], NDArray[np.int32], NDArray[np.int64], NDArray[np.int64]]: ...
