"""An exact simplex tableau: what is bounded on a matrix's kernel, where some variables must be >= 0."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from crnfast.mle.integers import Integers, from_flint, largest, to_flint

# Up to this, the products of a pivot fit in int64.
SMALL = 2**30


class Verdict(NamedTuple):
    """Exactly one is set."""

    ray: (
        NDArray[Any] | None
    )  # In the kernel, and raises the sum without making a constrained variable negative.
    weights: NDArray[Any] | None  # In the row span, positive on the sum's variables, and nowhere negative.


class Tableau:
    """`rows` span the matrix's rows, and their `basic` columns are `scale` times the identity.

    The other variables start out constrained. A basic one stays basic until it is constrained too.
    """

    def __init__(self, matrix: Integers) -> None:
        echelon, scale, rank = to_flint(matrix).rref()
        rows = from_flint(echelon)[:rank]
        self.basic = (rows != 0).argmax(axis=1)
        self.constrained = np.ones(matrix.shape[1], np.bool_)
        self.constrained[self.basic] = False
        self._store(rows if scale > 0 else -rows, abs(int(scale)))

    def rays(self, columns: NDArray[np.intp]) -> NDArray[Any]:
        """For each of some nonbasic columns, the kernel vector that is zero on the other nonbasic ones."""
        rays = np.zeros((len(columns), len(self.constrained)), self.rows.dtype)
        rays[:, self.basic] = -self.rows[:, columns].T
        rays[np.arange(len(columns)), columns] = self.scale
        return rays

    def bound(self, summed: NDArray[np.bool_]) -> Verdict:
        """Whether the sum of some variables has an upper bound. Bland's rule keeps it from cycling."""
        while True:
            weights = self.rows[summed[self.basic]].sum(axis=0)
            raising = (weights < np.where(summed, self._scales, 0)).nonzero()[0]
            if not len(raising):
                return Verdict(None, _primitive(weights))
            blocking = (self.rows[:, raising] > 0) & self.constrained[self.basic, None]
            if len(unblocked := raising[~blocking.any(axis=0)]):
                return Verdict(_primitive(self.rays(unblocked).sum(axis=0)), None)
            rows = blocking[:, 0].nonzero()[0]
            self._pivot(rows[self.basic[rows].argmin()], raising[0])

    def grading(self) -> NDArray[Any]:
        """A vector of the row span that is positive on the bounded constrained variables, else zero."""
        bounded = self.constrained.copy()
        while True:
            ray, weights = self.bound(bounded)
            if weights is not None:
                return weights
            bounded &= ray == 0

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
    return vector // max(int(np.gcd.reduce(vector)), 1)
