import numpy as np
from numpy.typing import NDArray

from crnfast.model.definition import Floats, Ints

def list_cones(vectors: NDArray[np.int64]) -> tuple[Ints, Ints, Floats, Floats]: ...
def points_in_sides(normals: Floats, coordinates: Floats, tolerance: float) -> NDArray[np.uint64]: ...
def count_held(sides: Ints, bits: NDArray[np.uint64], copies: int) -> NDArray[np.int64]: ...
def list_held(
    sides: Ints,
    bits: NDArray[np.uint64],
    copies: int,
    n_entries: int,
    normals: Floats,
    sizes: Floats,
    points: Floats,
    shares: Floats,
    alpha: float,
    tolerance: float,
) -> tuple[Ints, Floats]: ...
def simplex_integrals(
    inverses: Floats, simplices: Floats, sizes: Floats, nodes: Floats, weights: Floats, alpha: float
) -> Floats: ...
