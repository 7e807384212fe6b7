"""Where a run starts from: its method, its random stream, and any earlier state."""

import os

import numpy as np
from numpy.typing import NDArray

from crnfast._runtime.arguments import finite_number, whole_number
from crnfast.errors import ArgumentError, ArgumentTypeError, unknown_name
from crnfast.model import Network
from crnfast.results import Start, Startable
from crnfast.stochastic._run import METHODS, Run

# The seed, the run and the leg, which together pick a random stream.
Key = tuple[int, int, int]

LARGEST_SEED = 2**64 - 1


def check_method(method: str) -> None:
    if not isinstance(method, str) or method not in METHODS:
        raise unknown_name("method", method, METHODS)


def checked_seed(seed: int | None) -> int:
    """`seed`, or a new one from the system, which a fork does not share."""
    if seed is None:
        return int.from_bytes(os.urandom(8)) >> 1
    return whole_number("seed", seed, 0, LARGEST_SEED)


def origin_of(
    start: Startable | Start | None, t_start: float | None, model: Network
) -> tuple[NDArray[np.float64] | None, float, int, Run | None]:
    """The state that replaces the model's, the time, the leg of a new stream, and a run that could go on."""
    if t_start is not None:
        t_start = finite_number("t_start", t_start)
    if start is None:
        return None, t_start or 0.0, 0, None
    if not isinstance(start, Start):
        if not hasattr(start, "_as_start"):
            raise ArgumentTypeError(
                f"start must be a result or a Simulator, not {type(start).__name__}; initial= takes amounts"
            )
        start = start._as_start()
    return _state_for(model, start), start.time if t_start is None else t_start, start.leg + 1, start.run


def _state_for(model: Network, start: Start) -> NDArray[np.float64]:
    if start.species == model.species:
        return start.state.copy()
    if unshared := set(start.species) ^ set(model.species):
        raise ArgumentError(
            f"start comes from a model with other species: only one of the two has {min(unshared)}; "
            "pass the amounts in initial= instead"
        )
    amounts = dict(zip(start.species, start.state, strict=True))
    return np.array([amounts[name] for name in model.species])
