"""A species or a weighted sum of species, as a start and a step for each event type."""

import math
from collections.abc import Callable, Iterable, Mapping
from fractions import Fraction
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from crnfast._runtime.arguments import finite_number
from crnfast.errors import ArgumentError
from crnfast.trace._running import counts_until
from crnfast.trace.batches import Batch, shares_of_times
from crnfast.trace.species import Species, is_one, species_ids, start_and_changes
from crnfast.trace.stores import Events, Times, id_type

if TYPE_CHECKING:
    from crnfast.trace.trace import Trace

Sum = Species | Iterable[Species] | Mapping[Any, float]

LARGEST_MULTIPLE = 10**6
RATIO_TOLERANCE = 1e-15


class Quantity(NamedTuple):
    """Its value is `unit` times the sum of `initial` and the steps so far. If `whole`, those are integers.

    After a step for each event type comes one for each scheduled change that moves it, at `jump_times`.
    """

    initial: float
    steps: NDArray[np.float64]
    unit: float
    whole: bool
    jump_times: Times

    def reader(self, batches: list[Batch]) -> Callable[[Batch], tuple[Events, Times]]:
        """What gives a batch's events and times, with the jumps among them as events of further types."""
        shares = shares_of_times(batches, self.jump_times)
        first_id = len(self.steps) - len(self.jump_times)

        def read(batch: Batch) -> tuple[Events, Times]:
            events, times, share = batch.events, batch.times, shares[batch.number]
            if share.start == share.stop:
                return events, times
            places = counts_until(times, self.jump_times[share])
            ids = first_id + np.arange(share.start, share.stop)
            events = events.astype(id_type(len(self.steps)), copy=False)
            return np.insert(events, places, ids), np.insert(times, places, self.jump_times[share])

        return read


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
    scheduled = trace._schedule.changes if trace._schedule else ()
    jumps = np.array([sum(weights[key] * added for key, added in each.species.items()) for each in scheduled])
    times = np.array([change.time for change in scheduled])[jumps != 0]
    whole = all(weight.is_integer() for weight in scaled)
    return Quantity(float(weights @ state), np.append(steps, jumps[jumps != 0]), unit, whole, times)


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
