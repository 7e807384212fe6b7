"""Faces: the cells that are positive in some x >= 0 with the sufficient statistics of the counts.

The others are those on which a vector of the row span is positive that is nowhere negative, and zero on the
observed cells.
"""

from typing import Any

import numpy as np

from crnfast.mle.design import Design, Flags
from crnfast.mle.integers import exact_product
from crnfast.mle.normal_forms import normal_form
from crnfast.mle.tableau import Tableau
from crnfast.model.definition import Floats

# A residual below the first is rounding. One above the second is none, even if the search is cut short.
FLAT, CLEAR = 1e-7, 1e-3
MOST_ITERATIONS = 5000


def outside_empty_margins(design: Design, frequencies: Floats) -> Flags:
    """For each row of frequencies, cells that include its face."""
    rows = design.nonnegative_rows
    return np.asarray(rows.T @ (rows @ frequencies.T == 0) == 0).T


def exact_face(design: Design, observed: Flags) -> Flags:
    cells = np.ones(design.n_cells, np.bool_)
    if observed.all():
        return cells
    seen, empty = (Design(design.matrix[:, np.flatnonzero(each)]) for each in (observed, ~observed))
    null, nullity = normal_form("nullspace", seen.gram())
    if nullity:
        tableau = Tableau(exact_product(null.T[:nullity], empty.dense))
        tableau.constrained[:] = True
        cells[~observed] = tableau.grading() == 0
    return cells


def least_squares_face(design: Design, observed: Flags) -> Flags:
    """Cells that include the face, and are it but for rounding. It suits large sparse designs of 0 and ±1.

    It looks for a vector of the row span that is 0 on the cells so far and at least 1 elsewhere. The residual
    of the best is in the kernel, so the cells that fall short are in the face too.
    """
    from scipy.optimize import minimize

    rows = design.matrix.multiply(abs(design.matrix).sum(axis=1).clip(min=1)[:, None] ** -0.5).tocsr()
    columns, cells = rows.T.tocsr(), observed.copy()

    def residual(y: Floats) -> Floats:
        vector = columns @ y
        return np.asarray(np.where(cells, vector, np.minimum(vector - 1, 0)))

    def objective(y: Floats) -> tuple[Any, Floats]:
        errors = residual(y)
        return errors @ errors / 2, rows @ errors

    options: Any = {"maxiter": MOST_ITERATIONS, "ftol": 0, "gtol": 1e-3 * FLAT, "maxcor": 5}
    while not cells.all():
        errors = residual(
            minimize(objective, np.zeros(design.n_rows), jac=True, method="L-BFGS-B", options=options).x
        )
        if np.abs(errors).max() < FLAT:
            break
        short = ~cells & (errors < -CLEAR)
        cells |= short if short.any() else True
    return cells
