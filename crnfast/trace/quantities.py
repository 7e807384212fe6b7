"""A species or a weighted sum of species, as a start and a step for each event type."""

import math
from collections.abc import Iterable, Mapping
from fractions import Fraction
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from crnfast._runtime.arguments import finite_number
from crnfast.errors import ArgumentError
from crnfast.trace.species import Species, is_one, species_ids, start_and_changes

if TYPE_CHECKING:
    from crnfast.trace.trace import Trace

Sum = Species | Iterable[Species] | Mapping[Any, float]

LARGEST_MULTIPLE = 10**6
RATIO_TOLERANCE = 1e-15


class Quantity(NamedTuple):
    """Its value is `unit` times the sum of `initial` and the steps so far. If `whole`, those are integers."""

    initial: float
    steps: NDArray[np.float64]
    unit: float
    whole: bool


def quantity(trace: "Trace", species: Sum) -> Quantity:
    """One species, the sum of a list of them, or the weighted sum for a mapping from species to weights."""
    state, (start, changed, amount) = start_and_changes(trace)
    pairs: Any = species
    if hasattr(pairs, "items"):
        pairs = [(name, finite_number(f"the weight of {name!r}", weight)) for name, weight in pairs.items()]
    else:
        pairs = [(name, 1.0) for name in ([pairs] if is_one(pairs) else pairs)]
    if not pairs:
        raise ArgumentError("the sum has no species; name at least one")
    names, given = zip(*pairs, strict=True)
    scaled, unit = _in_whole_units(given)
    weights = np.bincount(species_ids(trace, names), scaled, len(state))
    types = np.repeat(np.arange(trace.n_types), np.diff(start))
    steps = np.bincount(types, amount * weights[changed], trace.n_types).astype(np.float64)
    return Quantity(float(weights @ state), steps, unit, all(weight.is_integer() for weight in scaled))


def _in_whole_units(weights: tuple[float, ...]) -> tuple[tuple[float, ...], float]:
    """The weights as multiples of one unit if they have one, as 0.1 and 0.25 do. Integers add exactly."""
    if all(weight.is_integer() for weight in weights):
        return weights, 1.0
    least = min(abs(weight) for weight in weights if weight)
    if max(map(abs, weights)) > LARGEST_MULTIPLE * least:
        return weights, 1.0
    ratios = {weight: Fraction(weight / least).limit_denominator(LARGEST_MULTIPLE) for weight in set(weights)}
    parts = math.lcm(*(ratio.denominator for ratio in ratios.values()))
    if parts > LARGEST_MULTIPLE or not all(
        math.isclose(ratio, weight / least, rel_tol=RATIO_TOLERANCE) for weight, ratio in ratios.items()
    ):
        return weights, 1.0
    return tuple(float(ratios[weight] * parts) for weight in weights), least / parts
