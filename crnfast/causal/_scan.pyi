from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from crnfast.trace.stores import Events

def has_at_least(
    events: Events,
    length: int,
    stride: int,
    is_member: NDArray[np.uint8],
    members: NDArray[np.int64],
    least: int,
) -> NDArray[np.bool_]: ...
def has_sequence(
    events: Events,
    length: int,
    stride: int,
    steps: Sequence[tuple[NDArray[np.uint8], NDArray[np.int64]]],
    adjacent: bool,
) -> NDArray[np.bool_]: ...
def mark_keys(
    numbers: NDArray[np.uint32], marks: NDArray[np.uint8], key_marks: NDArray[np.uint8], watched: int
) -> NDArray[np.int64]: ...
def may_widen(
    events: Events, length: int, minimum: NDArray[np.int64], maximum: NDArray[np.int64]
) -> NDArray[np.bool_]: ...
def widen_ranges(
    events: Events,
    length: int,
    stride: int,
    windows: NDArray[np.int64],
    minimum: NDArray[np.int64],
    maximum: NDArray[np.int64],
) -> None: ...
