"""A model's rate equations in the form that SciPy's solvers take."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csc_array

from crnfast.errors import ArgumentError
from crnfast.model._kinetics import Jacobian, Kinetics
from crnfast.model.definition import Floats
from crnfast.model.values import Values


class _SolverMatrix(csc_array):  # type: ignore[misc]
    """Sparse for BDF and Radau, and dense for LSODA, which asks NumPy to convert it."""

    def __array__(self, dtype: Any = None, copy: object = None) -> Any:
        return np.asarray(self.toarray(), dtype)


def jacobian_matrix(kernel: Jacobian, entries: Floats, kind: Any = csc_array) -> Any:
    n = kernel.n_species
    return kind((entries, kernel.rows.copy(), kernel.column_start.copy()), shape=(n, n))


class RateEquations:
    """`fun`, `jac` and `y0`, as in `solve_ivp(ode.fun, (0, 10), ode.y0, method="BDF", jac=ode.jac)`."""

    def __init__(self, kinetics: Kinetics, jacobian: Jacobian, values: Values) -> None:
        self._kinetics, self._jacobian = kinetics, jacobian
        self._values = values.rates, values.parameters
        self.y0 = values.initial.copy()

    def fun(self, t: float, y: ArrayLike) -> Floats:
        """The rates of change at one state, or at each column of `y`."""
        y = np.asarray(y, np.float64)
        change = self._kinetics.each(self._rows(y), *self._values, t, self._kinetics.stoichiometry)
        return change.T if y.ndim == 2 else change[0]

    def jac(self, t: float, y: ArrayLike) -> Any:
        """The Jacobian at one state, as a sparse array."""
        kernel = self._jacobian
        (entries,) = kernel.each(self._rows(np.asarray(y, np.float64)), *self._values, t, kernel.assembly)
        return jacobian_matrix(kernel, entries, _SolverMatrix)

    def _rows(self, y: Floats) -> Floats:
        if y.shape[:1] != self.y0.shape or y.ndim > 2:
            raise ArgumentError(f"y has shape {y.shape}, but the model has {len(self.y0):,} species")
        return np.ascontiguousarray(y.T if y.ndim == 2 else y[None])

    def __repr__(self) -> str:
        return f"<RateEquations of {len(self.y0):,} species: fun(t, y), jac(t, y) and y0>"
