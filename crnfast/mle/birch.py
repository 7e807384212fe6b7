"""The Birch point of counts, on the face of the model's polytope that holds them."""

from typing import NamedTuple

import numpy as np

from crnfast._runtime.memory import require_memory
from crnfast.errors import ConvergenceError
from crnfast.mle._newton import Newton, Outcome
from crnfast.mle.design import Design, Flags
from crnfast.mle.integers import Integers
from crnfast.model.definition import Floats

# A factorisation is quicker than conjugate gradients up to this many sparse rows, or while the cube of their
# number is within this multiple of the entries.
MOST_FACTORISED_ROWS, MOST_CUBE_PER_ENTRY = 120, 100
# A change of a log probability that is no rounding, in a step along which the likelihood rises for ever.
FALLING = -1e-3


class Attempt(NamedTuple):
    log_p: Floats
    changes: Floats
    outcomes: Integers


def birch_points(design: Design, log_c: Floats, frequencies: Floats) -> Floats:
    """The log probabilities for each row of frequencies. They are -inf off the face."""
    # An empty margin would cost a large design many steps before it showed.
    if design.is_sparse and not frequencies.all() and not _outside_empty_margins(design, frequencies).all():
        return np.array([_on_a_face(design, log_c, each) for each in frequencies])
    log_p, _, outcomes = _attempt(design, log_c, frequencies)
    for index in (outcomes != Outcome.CONVERGED.value).nonzero()[0]:
        log_p[index] = _on_a_face(design, log_c, frequencies[index])
    return log_p


def _outside_empty_margins(design: Design, frequencies: Floats) -> Flags:
    rows = design.nonnegative_rows
    return np.asarray(rows.T @ (rows @ frequencies.T == 0) == 0).T


def _attempt(design: Design, log_c: Floats, frequencies: Floats) -> Attempt:
    if design.is_sparse and design.n_rows**3 > max(
        MOST_FACTORISED_ROWS**3, MOST_CUBE_PER_ENTRY * design.matrix.nnz
    ):
        attempt = Attempt(*Newton(*design.columns, log_c, True).fit(frequencies))
        if (attempt.outcomes != Outcome.FAILED).all():
            return attempt
    require_memory(8 * design.rank**2, "Newton's method", "use fewer or smaller margins")
    return Attempt(*Newton(*design.basis.columns, log_c, False).fit(frequencies))


def _on_a_face(design: Design, log_c: Floats, frequencies: Floats) -> Floats:
    """Drops the cells that must be empty, until the rest have an estimate."""
    cells = _outside_empty_margins(design, frequencies[None])[0]
    is_exact = False
    while True:
        part = design if cells.all() else design.on_cells(cells)
        (log_p,), (change,), (outcome,) = _attempt(part, log_c[cells], frequencies[None, cells])
        if outcome == Outcome.CONVERGED:
            whole = np.full(design.n_cells, -np.inf)
            whole[cells] = log_p
            return whole
        if is_exact:
            raise ConvergenceError(
                "Newton's method did not converge, since the fitted probabilities span too wide a range for "
                "floating point; look for extreme counts or weights c"
            )
        # With larger entries, a step that is flat to rounding may still end at a tiny probability.
        is_exact = outcome != Outcome.RECEDING or part.largest > 1
        cells[cells] = part.face(frequencies[cells] > 0) if is_exact else change > FALLING
