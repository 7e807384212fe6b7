import numpy as np
from numpy.typing import NDArray

def reactants_and_changes(
    term_start: NDArray[np.int32],
    term_species: NDArray[np.int32],
    term_amount: NDArray[np.int32],
    fixed: NDArray[np.bool_],
    has_whole_law: NDArray[np.bool_],
) -> list[NDArray[np.int32]]: ...
def first_impossible(values: NDArray[np.float64], start: int, signed_start: int) -> int: ...
