"""The estimate as the state in which the network settles."""

import numpy as np

from crnfast.deterministic.integration import integrate
from crnfast.errors import ConvergenceError, SimulationError
from crnfast.mle.design import Design, Flags
from crnfast.mle.networks import Pairs, paced_network
from crnfast.model.definition import Floats

# On the relative distance of a probability from the model, and of the sufficient statistics from the data's.
TOLERANCE = 1e-10
# After a round in which the state changed little, the next is this many times as long.
STRETCH, MOST_ROUNDS, MOST_STEPS = 10.0, 100, 20_000
LONGEST, MOST_DRIFT = 1e14, 1e-6
REMEDY = "use a Markov basis as the moves, or method='newton'"


def settled_point(design: Design, log_c: Floats, pairs: Pairs, frequencies: Floats, face: Flags) -> Floats:
    """The log probabilities at which the network comes to rest. Cells off the `face` stay empty.

    Slow change shows nothing, so the state itself is tested: it must be a point of the model with the data's
    sufficient statistics. The speeds of the pairs can differ by more than a solver's digits, so each round
    evens them out. It takes amounts to be above a falling floor, or pairs would race near the boundary.
    """
    pairs, log_c, rows = pairs.within(face), log_c[face], design.on_cells(face).basis.dense
    start = frequencies[face] * len(log_c)  # Amounts near 1 keep the fluxes of all degrees in range.
    if not (reached := _reachable(pairs, start > 0)).all():
        raise ConvergenceError(
            "the network stalls on the boundary, away from the estimate: no reaction can ever make cell "
            f"{np.flatnonzero(face)[reached.argmin()]}; {REMEDY}"
        )
    span = np.linalg.qr(rows.T.astype(np.float64))[0]
    # Weights that differ by a point of the model only scale the pairs. These differ least from 1.
    log_c = log_c - span @ (span.T @ log_c)
    state, duration, scale = start, 1.0, np.ones(len(start))
    for floor in STRETCH ** -np.arange(MOST_ROUNDS):
        if (state > 0).all():
            offset = np.log(state) - log_c
            distance = np.abs(offset - span @ (span.T @ offset)).max()
            if max(distance, np.abs(span.T @ (state - start)).max() / len(state)) < TOLERANCE:
                log_p = np.full(design.n_cells, -np.inf)
                log_p[face] = np.log(state / state.sum())
                return log_p
        # A cell that is lost in its tolerance gets a finer one.
        scale = np.where(state > 0, state, 1e-6 * scale)
        network = paced_network(pairs, log_c, np.maximum(state, floor))
        before = state
        try:
            state = integrate(
                network,
                duration,
                n_points=2,
                rtol=1e-6,
                atol=1e-9 * scale,
                max_steps=MOST_STEPS,
                initial=dict(zip(network.species, np.maximum(state, 0).tolist(), strict=True)),
            ).final_state
        except SimulationError:
            break
        state = _without_drift(state, start, span)
        is_steady = (np.abs(state - before) < np.maximum(np.minimum(state, before), floor) / 2).all()
        duration = min(duration * STRETCH, LONGEST) if is_steady else STRETCH
    raise ConvergenceError(
        "the network did not settle at the estimate: it stalls on the boundary or is too slow, with cell "
        f"{np.flatnonzero(face)[state.argmin()]} at {state.min() / len(state):.3g}; {REMEDY}"
    )


def _without_drift(state: Floats, start: Floats, span: Floats) -> Floats:
    """Undoes the rounding by which long steps leave the conserved sums. It brings the model no nearer."""
    shift = span @ np.linalg.lstsq(span.T * state @ span, span.T @ (start - state))[0]
    return state * np.exp(shift) if np.abs(shift).max() < MOST_DRIFT else state


def _reachable(pairs: Pairs, present: Flags) -> Flags:
    left, right = pairs.left > 0, pairs.right > 0
    while True:
        active = ~left[:, ~present].any(axis=1) | ~right[:, ~present].any(axis=1)
        grown: Flags = present | (left | right)[active].any(axis=0)
        if (grown == present).all():
            return present
        present = grown
