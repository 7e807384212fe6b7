"""Turns a model's initial amounts into whole counts."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from crnfast.errors import ArgumentError, CountOverflowError, ModelError
from crnfast.stochastic._method import MAX_COUNT

ROUNDINGS = ("nearest", "random")
LARGEST_SILENT_CHANGE = 0.05


def to_counts(
    amounts: NDArray[np.float64], species: Sequence[str], rounding: str | None, key: tuple[int, int, int]
) -> NDArray[np.float64]:
    """Without a `rounding`, refuses to move an amount far. `key` seeds random rounding."""
    if rounding is not None and rounding not in ROUNDINGS:
        raise ArgumentError(f"rounding must be 'nearest' or 'random', not {rounding!r}")
    if amounts.max(initial=0) >= MAX_COUNT:
        largest = int(amounts.argmax())
        raise CountOverflowError(
            f"the initial amount of {species[largest]} is {amounts[largest]:g}, but counts are exact only "
            "below 2^53; shrink the system with model.scaled(molecules_per_unit)"
        )
    if rounding == "random":
        whole = np.floor(amounts)
        generator = np.random.default_rng(np.array(key, dtype=np.uint64).view(np.uint32))
        return whole + (generator.random(len(amounts)) < amounts - whole)
    counts: NDArray[np.float64] = np.rint(amounts)
    if rounding is None and (far := np.abs(counts - amounts) > LARGEST_SILENT_CHANGE * amounts).any():
        first = int(far.argmax())
        raise ModelError(
            f"the initial amount of {species[first]} is {amounts[first]:g}, which is not close to a "
            "whole number of molecules; convert concentrations with model.scaled(molecules_per_unit), "
            "or ask for rounding='nearest' or 'random'"
        )
    return counts
