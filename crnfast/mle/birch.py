"""The Birch point of counts, on the face of the model's polytope that holds them."""

from typing import NamedTuple

import numpy as np

from crnfast._runtime.memory import require_memory
from crnfast.errors import ConvergenceError
from crnfast.mle._newton import Newton, Outcome
from crnfast.mle.design import Design
from crnfast.mle.faces import exact_face, least_squares_face, outside_empty_margins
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
    if design.is_sparse and (_is_large(design) or not outside_empty_margins(design, frequencies).all()):
        return np.array([_on_a_face(design, log_c, each) for each in frequencies])
    log_p, _, outcomes = _attempt(design, log_c, frequencies, iterative=False)
    for index in (outcomes != Outcome.CONVERGED.value).nonzero()[0]:
        log_p[index] = _on_a_face(design, log_c, frequencies[index])
    return log_p


def _is_large(design: Design) -> bool:
    return design.is_sparse and design.n_rows**3 > max(
        MOST_FACTORISED_ROWS**3, MOST_CUBE_PER_ENTRY * design.matrix.nnz
    )


def _attempt(design: Design, log_c: Floats, frequencies: Floats, iterative: bool) -> Attempt:
    if not iterative:
        require_memory(8 * design.rank**2, "Newton's method", "use fewer or smaller margins")
        design = design.basis
    return Attempt(*Newton(*design.columns, log_c, iterative).fit(frequencies))


def _on_a_face(design: Design, log_c: Floats, frequencies: Floats) -> Floats:
    """Drops the cells that must be empty, until the rest have an estimate."""
    cells = np.ones(design.n_cells, np.bool_)
    if not frequencies.all():
        cells = outside_empty_margins(design, frequencies[None])[0]
    may_iterate, is_exact = True, False
    while True:
        part, observed = design if cells.all() else design.on_cells(cells), frequencies[cells] > 0
        iterative = may_iterate and _is_large(part)
        (log_p,), (change,), (outcome,) = _attempt(part, log_c[cells], frequencies[None, cells], iterative)
        if outcome == Outcome.CONVERGED:
            whole = np.full(design.n_cells, -np.inf)
            whole[cells] = log_p
            return whole
        # With larger entries, a direction that is flat to rounding may still end at a tiny probability.
        has_units = part.largest == 1
        if outcome == Outcome.RECEDING and has_units and not is_exact:
            cells[cells] = change > FALLING
        elif outcome == Outcome.FAILED and iterative:
            # Cells on their way to zero stall conjugate gradients. If there are none, a factorisation is due.
            face = least_squares_face(part, observed) if has_units else np.ones_like(observed)
            cells[cells], may_iterate = face, not face.all()
        elif not is_exact:
            cells[cells], is_exact = exact_face(part, observed), True
        else:
            raise ConvergenceError(
                "Newton's method did not converge, since the fitted probabilities span too wide a range for "
                "floating point; look for extreme counts or weights c"
            )
