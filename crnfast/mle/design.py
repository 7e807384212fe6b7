"""A design matrix, dense or sparse, and the linear algebra that fits need from it."""

from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from crnfast.mle._elimination import independent_rows
from crnfast.mle.integers import (
    Columns,
    Integers,
    compressed_columns,
    exact_product,
    integer_matrix,
    largest,
    narrowed,
    whole_numbers,
)
from crnfast.mle.lattice import design_matrix
from crnfast.mle.normal_forms import normal_form
from crnfast.model.definition import Floats

Flags: TypeAlias = NDArray[np.bool_]

# Up to this many entries, sparse arrays cost more than they save.
MOST_DENSE_ENTRIES = 20_000
# Above this many rows, dense reductions are too slow.
MOST_REDUCED_ROWS = 100
# Larger entries can make rows nearly parallel, as powers of a year are.
MOST_PLAIN_ENTRY = 16


class Design:
    """`matrix` is an array of int64 or a SciPy array in compressed columns."""

    def __init__(self, matrix: Any, known_rank: int | None = None) -> None:
        self.matrix, self._known_rank = matrix, known_rank
        self.n_rows, self.n_cells = matrix.shape
        self.is_sparse = not isinstance(matrix, np.ndarray)
        self.largest = largest(matrix.data if self.is_sparse else matrix)

    @classmethod
    def checked(cls, values: Any) -> "Design":
        if not hasattr(values, "tocsc") or np.prod(values.shape) <= MOST_DENSE_ENTRIES:
            matrix = design_matrix(values)
            if matrix.size <= MOST_DENSE_ENTRIES or 4 * np.count_nonzero(matrix) > matrix.size:
                return cls(matrix)
            values = matrix
        from scipy.sparse import csc_array

        columns = csc_array(values, copy=True)
        columns.sum_duplicates()
        columns.data = whole_numbers("the design matrix", columns.data)
        return cls(columns)

    def on_cells(self, cells: Flags) -> "Design":
        matrix = self.matrix[:, np.flatnonzero(cells)]
        return Design(matrix[np.flatnonzero(abs(matrix).sum(axis=1))])

    @cached_property
    def dense(self) -> Integers:
        matrix: Integers = integer_matrix("the design matrix", self.matrix) if self.is_sparse else self.matrix
        matrix.flags.writeable = False
        return matrix

    @cached_property
    def nonnegative_rows(self) -> Any:
        return self.matrix[np.flatnonzero((self.matrix < 0).sum(axis=1) == 0)].astype(np.float64)

    @property
    def rank(self) -> int:
        return len(self.independent_rows) if self._known_rank is None else self._known_rank

    @property
    def independent_rows(self) -> NDArray[np.intp]:
        rows = self._independent_with_ones
        return rows if rows[-1] < self.n_rows else rows[:-1]

    def spans_ones(self) -> bool:
        if self.is_sparse and self.largest * self.n_rows < 2**63:
            totals = self.matrix.sum(axis=0)  # A large design may be fitted with no elimination at all.
            if totals[0] and (totals == totals[0]).all():
                return True
        return bool(self._independent_with_ones[-1] < self.n_rows)

    @cached_property
    def _independent_with_ones(self) -> NDArray[np.intp]:
        return independent_rows(*self.columns, with_ones=True)

    @cached_property
    def columns(self) -> Columns:
        return compressed_columns(self.matrix)

    @cached_property
    def basis(self) -> "Design":
        """Independent rows with the same span, and no more nearly parallel than need be."""
        rows = (
            self if len(self.independent_rows) == self.n_rows else Design(self.matrix[self.independent_rows])
        )
        if self.largest <= MOST_PLAIN_ENTRY or rows.n_rows > MOST_REDUCED_ROWS:
            return rows
        return Design(narrowed("the design matrix", normal_form("lll", rows.dense)))

    def logarithms(self, targets: Floats) -> Floats:
        """For each row of `targets`, which is in the row span, a y with y A equal to it."""
        if self.n_rows > MOST_REDUCED_ROWS and self.is_sparse:
            from scipy.sparse.linalg import lsmr

            transpose = self.matrix.T.astype(np.float64)
            options = {"atol": 1e-15, "btol": 1e-15, "conlim": 0, "maxiter": 100 * self.n_rows}
            return np.array([lsmr(transpose, target, **options)[0] for target in targets])
        rows = self.dense[self.independent_rows]
        scales = np.abs(rows).max(axis=1)
        y = np.zeros((len(targets), self.n_rows))
        y[:, self.independent_rows] = np.linalg.lstsq(rows.T / scales, targets.T, rcond=0)[0].T / scales
        return y

    def gram(self) -> NDArray[Any]:
        if self.is_sparse and self.largest**2 * self.n_cells < 2**63:
            return np.asarray((self.matrix @ self.matrix.T).toarray())
        return exact_product(self.dense, self.dense.T)
