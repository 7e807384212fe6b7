"""Turns a model's initial amounts into whole counts."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from crnfast.errors import ArgumentError, CountOverflowError, ModelError
from crnfast.stochastic._method import MAX_COUNT
from crnfast.stochastic._scheduler import LARGEST_SILENT_CHANGE, ROUNDING_CODES
from crnfast.stochastic._uniforms import uniforms
from crnfast.stochastic.origin import Key

ROUNDINGS = ROUNDING_CODES[1:]


def check_rounding(rounding: str | None) -> None:
    if rounding not in ROUNDING_CODES:
        raise ArgumentError(f"rounding must be 'nearest' or 'random', not {rounding!r}")


def rounded(
    amounts: NDArray[np.float64], rounding: str | None, key: Key
) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    """The counts, and which are refused. `amounts` has a row for the run of `key` and each after it."""
    check_rounding(rounding)
    if rounding == "random":
        counts = np.floor(amounts)
        counts += uniforms(*key, *amounts.shape) < amounts - counts
    else:
        counts = np.rint(amounts)
    refused = (counts >= MAX_COUNT) | (amounts < 0)
    if rounding is None:
        refused |= np.abs(counts - amounts) > LARGEST_SILENT_CHANGE * amounts
    return counts, refused


def to_counts(
    amounts: NDArray[np.float64], species: Sequence[str], rounding: str | None, key: Key
) -> NDArray[np.float64]:
    """The counts of one run. Without a `rounding`, refuses to move an amount far."""
    counts, refused = rounded(amounts[None], rounding, key)
    if not np.count_nonzero(refused):
        return counts.ravel()
    first = int(refused.argmax())
    subject = f"the initial amount of {species[first]} is {amounts[first]:g}"
    if amounts[first] < 0:
        raise ModelError(f"{subject}, but a count cannot be negative; set it with initial=")
    if amounts[first] >= MAX_COUNT:
        raise CountOverflowError(
            f"{subject}, but counts are exact only below 2^53; "
            "shrink the system with model.scaled(molecules_per_unit)"
        )
    raise ModelError(
        f"{subject}, which is not close to a whole number of molecules; convert concentrations with "
        "model.scaled(molecules_per_unit), or ask for rounding='nearest' or 'random'"
    )
