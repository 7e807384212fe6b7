"""How the search for a steady state can end."""

from typing import NamedTuple

from crnfast.deterministic.steady._search import DIVERGING, INVALID, ROOT, SINGULAR, STABLE, UNSETTLED

UNSTABLE, OSCILLATING, NEGATIVE, FAILED = range(INVALID + 1, INVALID + 5)


class Status(NamedTuple):
    name: str
    reason: str  # It may name the species with the largest amount.


STATUSES = {
    STABLE: Status("converged", ""),
    ROOT: Status("converged", ""),
    UNSTABLE: Status("unstable", "the root is unstable; require_stable=False accepts it"),
    OSCILLATING: Status("oscillating", "the amounts keep oscillating; require_stable=False looks for a root"),
    DIVERGING: Status("diverging", "{largest} grows without bound; if it is only a sink, make it fixed"),
    NEGATIVE: Status("negative", "the dynamics lead to a negative amount"),
    SINGULAR: Status(
        "singular", "the rates balance only to within rounding error, at a huge amount of {largest}"
    ),
    UNSETTLED: Status("iteration_limit", "the amounts had not settled when the search ended"),
    FAILED: Status("failed", "the integrator failed"),
    INVALID: Status("invalid", "a value of this condition is impossible"),
}
