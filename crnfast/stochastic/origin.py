"""Where a run starts from: its method and its random stream."""

import os

from crnfast._runtime.arguments import whole_number
from crnfast.errors import unknown_name
from crnfast.stochastic._run import METHODS

# The seed, the run and the leg, which together pick a random stream.
Key = tuple[int, int, int]

LARGEST_SEED = 2**64 - 1
NETWORK_FREE = "network-free"
# The default limit on the molecules of a network-free run, and the highest.
MAX_MOLECULES, MOST_MOLECULES = 20_000_000, 500_000_000
METHOD_NAMES = (*METHODS, NETWORK_FREE)


def check_method(method: str) -> None:
    if not isinstance(method, str) or method not in METHOD_NAMES:
        raise unknown_name("method", method, METHOD_NAMES)


def checked_seed(seed: int | None) -> int:
    """`seed`, or a new one from the system, which a fork does not share."""
    if seed is None:
        return int.from_bytes(os.urandom(8)) >> 1
    return whole_number("seed", seed, 0, LARGEST_SEED)
