"""How often `discover` reports anything in independent events, and finds a planted dependence."""

from pathlib import Path

import numpy as np

import crnfast as cf
from tests.drifting import DRIFTS, drifting, planted

from . import table
from .models import Model

# The events, the types, the rarest type's frequency relative to the commonest, and the number of traces.
SHAPES = (
    (500, 4, 0.1, 100),
    (5000, 2, 1e-9, 100),
    (5000, 12, 1e-3, 100),
    (5000, 200, 0.1, 20),
    (100_000, 6, 0.1, 10),
)
# The events, the types, and the chance and the lags of the planted effect.
PLANTED = (
    (2000, 6, 0.25, range(1, 2)),
    (20_000, 6, 0.05, range(1, 2)),
    (20_000, 6, 0.15, range(1, 6)),
    (20_000, 6, 0.2, range(1, 26)),
    (20_000, 6, 0.5, range(1, 26)),
    (20_000, 100, 0.2, range(1, 4)),
)
N_PLANTED = 20


def report(files: dict[Model, Path]) -> None:
    random = np.random.default_rng(1)
    table.heading(
        "False discoveries",
        "Traces of independent events in which `discover`, at its default of 5%, reports anything. The "
        "frequencies move between two sets that rank the types in opposite orders: see `tests/drifting.py`.",
    )
    table.columns("drift", *(f"{n_events:,} events, {n_types} types" for n_events, n_types, *_ in SHAPES))
    for drift in DRIFTS:
        cells = []
        for *shape, n_traces in SHAPES:
            found = [cf.causal.discover(cf.Trace(drifting(random, drift, *shape))) for _ in range(n_traces)]
            cells.append(f"{sum(map(bool, found))} of {n_traces}")
        table.row(drift, *cells)

    drifts = "steady", "opening burst", "slow wave"
    table.heading(
        "Planted dependences",
        "Traces in which `discover` finds that one type of middling frequency is followed by another, which "
        "each of its events puts in place of a later one with the given chance.",
    )
    table.columns("dependence", *drifts)
    for n_events, n_types, chance, lags in PLANTED:
        cause, cells = n_types // 2, []
        for drift in drifts:
            n_found = 0
            for _ in range(N_PLANTED):
                events = planted(
                    random, drifting(random, drift, n_events, n_types), cause, cause - 1, chance, lags
                )
                pairs = [
                    (each.cause, each.effect) for each in cf.causal.discover(cf.Trace(events)) if each.z > 0
                ]
                n_found += ((str(cause),), (str(cause - 1),)) in pairs
            cells.append(f"{n_found} of {N_PLANTED}")
        table.row(f"{n_events:,} events, {n_types} types, {chance:.0%} within {lags[-1]}", *cells)
