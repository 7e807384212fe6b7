"""An exact simplex tableau: what is bounded on a matrix's kernel, where some variables must be >= 0."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from crnfast.mle.integers import Integers, largest
from crnfast.mle.normal_forms import normal_form

# Up to this, the products of a pivot fit in int64.
SMALL = 2**30


class Tableau:
    """`rows` span the matrix's rows, and their `basic` columns are `scale` times the identity.

    The other variables start out constrained. A basic one stays basic until it is constrained too.
    """

    def __init__(self, matrix: Integers) -> None:
        echelon, scale, rank = normal_form("rref", matrix)
        rows = echelon[:rank]
        self.basic = (rows != 0).argmax(axis=1)
        self.constrained = np.ones(matrix.shape[1], np.bool_)
        self.constrained[self.basic] = False
        self._store(rows if scale > 0 else -rows, abs(scale))

    def rays(self, columns: NDArray[np.intp]) -> NDArray[Any]:
        """For each of some nonbasic columns, the kernel vector that is zero on the other nonbasic ones."""
        rays = np.zeros((len(columns), len(self.constrained)), self.rows.dtype)
        rays[:, self.basic] = -self.rows[:, columns].T
        rays[np.arange(len(columns)), columns] = self.scale
        return rays

    def bound(self, summed: NDArray[np.bool_]) -> tuple[bool, NDArray[Any]]:
        """Whether the sum of some variables has an upper bound, and the proof. Bland's rule prevents cycling.

        A bound's proof is in the row span, nowhere negative, and positive on the summed variables. Otherwise
        it is a ray of the kernel, which raises the sum and makes no constrained variable negative.
        """
        while True:
            weights = self.rows[summed[self.basic]].sum(axis=0)
            raising = (weights < np.where(summed, self._scales, 0)).nonzero()[0]
            if not len(raising):
                return True, _primitive(weights)
            blocking = (self.rows[:, raising] > 0) & self.constrained[self.basic, None]
            if len(unblocked := raising[~blocking.any(axis=0)]):
                return False, _primitive(self.rays(unblocked).sum(axis=0))
            rows = blocking[:, 0].nonzero()[0]
            self._pivot(rows[self.basic[rows].argmin()], raising[0])

    def grading(self) -> NDArray[Any]:
        """A vector of the row span that is positive on the bounded constrained variables, else zero."""
        bounded = self.constrained.copy()
        while True:
            is_bounded, proof = self.bound(bounded)
            if is_bounded:
                return proof
            bounded &= proof == 0

    def _pivot(self, row: int, column: int) -> None:
        pivot = int(self.rows[row, column])
        rows = pivot * self.rows - self.rows[:, column, None] * self.rows[row]
        rows[row] = self.scale * self.rows[row]
        self.basic[row] = column
        self._store(rows, pivot * self.scale)

    def _store(self, rows: NDArray[Any], scale: int) -> None:
        if scale > 1 and rows.size:
            divisor = int(np.gcd.reduce(rows, axis=None))
            rows, scale = rows // divisor, scale // divisor
        self.rows = rows.astype(np.int64 if largest(rows) < SMALL else object, copy=False)
        self.scale = scale
        self._scales = np.array(scale, self.rows.dtype)


def _primitive(vector: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(vector // max(int(np.gcd.reduce(vector)), 1))
