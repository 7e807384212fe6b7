import numpy as np
from numpy.typing import NDArray

from crnfast.causal.surroundings import Frame
from crnfast.trace.stores import Events

def add_surroundings(
    events: Events,
    columns: NDArray[np.uint32],
    frame: Frame,
    starts: NDArray[np.int64],
    bounds: NDArray[np.int64],
    sums: NDArray[np.float64],
    weights: NDArray[np.float64],
) -> None: ...
def add_to_holders(sums: NDArray[np.float64], holders: NDArray[np.int64]) -> None: ...
def unusual_cells(
    sums: NDArray[np.float64], squares: NDArray[np.float64], share: float, least_z: float
) -> NDArray[np.int64]: ...
def positions_by_row(
    events: Events, rows: NDArray[np.uint32], n_rows: int
) -> tuple[NDArray[np.int64], NDArray[np.int64]]: ...
def shuffle_blocks(events: Events, block: int, state: int) -> None: ...
