"""Traces of independent events whose frequencies drift, and dependences to plant in them."""

import numpy as np

# How far the frequencies are from a first set towards a second, at the events t of a trace of n.
DRIFTS = {
    "steady": lambda t, n: 0 * t,
    "opening burst": lambda t, n: t < n // 20,
    "one short burst": lambda t, n: abs(t - n // 3) < 25,
    "recurring bursts": lambda t, n: t % 1000 < 150,
    "ramp": lambda t, n: t / n,
    "sawtooth": lambda t, n: t % 700 / 700,
    "fast wave": lambda t, n: np.sin(np.pi * t / 300) ** 2,
    "slow wave": lambda t, n: np.sin(np.pi * t / 3000) ** 2,
}


def drifting(random, drift, n_events, n_types, rarest=0.1):
    """The two sets of frequencies fall from 1 to `rarest` in opposite orders."""
    shares = np.geomspace(1, rarest, n_types)
    events = random.choice(n_types, n_events, p=shares / shares.sum())
    is_turned = random.random(n_events) < DRIFTS[drift](np.arange(n_events), n_events)
    return np.where(is_turned, n_types - 1 - events, events)


def planted(random, events, cause, effect, chance, lags):
    """Each event of `cause` has that `chance` to put `effect` in place of another, one of `lags` later."""
    at = np.flatnonzero(events[: -max(lags)] == cause)
    at = at[random.random(len(at)) < chance]
    at = at + random.choice(lags, len(at))
    events = events.copy()
    events[at[events[at] != cause]] = effect
    return events
