"""Species that cannot change under a condition, such as all that lies downstream of an absent ligand.

They often make the Jacobian singular, though the root is the only one that the other species can reach.
"""

import numpy as np

from crnfast.model import Network
from crnfast.model.definition import Floats
from crnfast.model.kinetics import owners
from crnfast.model.values import Values

# As a share of the largest rate constant. An inert species that would invade faster still makes it unstable.
DAMPING = 1e-9


def damping_of_inert_species(network: Network, values: Values) -> Floats:
    """For each row of `values`, a slight decay rate for each inert species, and 0 for the rest."""
    is_present, has_rate = values.initial != 0, values.rates != 0
    patterns = np.packbits(np.hstack([is_present, has_rate]), axis=1)
    _, examples, kinds = np.unique(patterns, axis=0, return_index=True, return_inverse=True)
    is_inert = np.array([_inert(network, is_present[row], has_rate[row]) for row in examples])
    damping: Floats = DAMPING * values.rates.max(1, initial=0)[:, None] * is_inert[kinds.ravel()]
    return damping


def _inert(network: Network, is_present: np.ndarray, has_rate: np.ndarray) -> np.ndarray:
    """A law is taken to be able to run at any state."""
    arrays = network.arrays
    user, changer = owners(arrays.reactant_start), owners(arrays.change_start)
    is_moving = np.zeros(len(is_present), np.bool_)
    while True:
        can_run = has_rate.copy()
        can_run[user[~(is_present | is_moving)[arrays.reactant_species]]] = False
        moved = arrays.change_species[can_run[changer]]
        if is_moving[moved].all():
            return ~is_moving
        is_moving[moved] = True
