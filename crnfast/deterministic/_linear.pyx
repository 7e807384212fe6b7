"""Three ways to solve the linear systems of an implicit step, (I - gamma J) x = b."""

import numpy as np

from libc.math cimport sqrt
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memset

from crnfast._runtime._arrays cimport doubles, integers
from crnfast.deterministic._sparse_lu cimport SparseLU
from crnfast.deterministic._sundials cimport SUN_PREC_RIGHT, Vector
from crnfast.deterministic._system cimport System, check
from crnfast.model._kinetics cimport SparseMap


cdef enum:
    KRYLOV_DIMENSION = 20
    FIRST_PATIENCE = 1000

# GMRES ends once the residual is this share of the tolerance.
cdef double RESIDUAL_SHARE = 0.02


cdef class DenseSystem(System):
    """SUNDIALS' dense LU, with partial pivoting."""

    cdef const int32_t *column_start
    cdef const int32_t *rows

    def __init__(self, kinetics, jacobian, values, state, tolerance):
        super().__init__(kinetics, jacobian, values, state, tolerance, matrix_size=len(state))
        self.column_start, self.rows = integers(jacobian.column_start), integers(jacobian.rows)
        self.inner = self.api.SUNLinSol_Dense(self.y, self.matrix, self.context)
        check(self.inner == NULL)

    cdef bint factor(self, double gamma) noexcept nogil:
        cdef double* column = self.api.SUNDenseMatrix_Data(self.matrix)
        cdef Py_ssize_t j, k
        memset(column, 0, self.n * self.n * sizeof(double))
        for j in range(self.n):
            for k in range(self.column_start[j], self.column_start[j + 1]):
                column[self.rows[k]] = -gamma * self.entries[k]
            column[j] += 1
            column += self.n
        return self.api.SUNLinSolSetup(self.inner, self.matrix) == 0

    cdef bint solve(self, Vector b, Vector x) noexcept nogil:
        return self.api.SUNLinSolSolve(self.inner, self.matrix, x, b, 0) == 0


cdef class SparseSystem(System):
    """Sparse LU. Its pivots stay on the diagonal, which dominates once a step is short enough."""

    cdef SparseLU lu

    def __init__(self, kinetics, jacobian, values, state, tolerance, pattern):
        super().__init__(kinetics, jacobian, values, state, tolerance)
        self.lu = SparseLU(pattern)

    cdef bint factor(self, double gamma) noexcept nogil:
        return self.lu.factor_values(self.entries, -1 / gamma)

    cdef bint solve(self, Vector b, Vector x) noexcept nogil:
        solve_shifted(self.lu, self.gamma, self.data(b), self.data(x))
        return True


cdef inline void solve_shifted(SparseLU lu, double gamma, const double* b, double* x) noexcept nogil:
    """The factors are those of J - I / gamma."""
    cdef double scale = -1 / gamma
    cdef Py_ssize_t i
    lu.solve_into(b, x)
    for i in range(lu.pattern.n):
        x[i] *= scale


cdef class IterativeSystem(System):
    """GMRES, preconditioned by incomplete factors: on the right, so that it stops by the true residual."""

    cdef SparseLU lu
    cdef SparseMap by_rows
    cdef const int32_t* places
    cdef double* entries_by_rows
    cdef double current_gamma
    cdef int64_t n_recent_products, patience
    cdef readonly int64_t n_hard_products  # In the steps that needed many.

    def __init__(self, kinetics, jacobian, values, state, tolerance, pattern, start, columns, places):
        super().__init__(kinetics, jacobian, values, state, tolerance)
        self.lu = SparseLU(pattern)
        self.by_rows = SparseMap(start, columns, np.zeros(len(columns)))
        self.arrays.append(places)
        self.places, self.entries_by_rows = integers(places), doubles(self.by_rows.weight, 0)
        self.patience = FIRST_PATIENCE
        self.inner = self.api.SUNLinSol_SPGMR(self.y, SUN_PREC_RIGHT, KRYLOV_DIMENSION, self.context)
        check(self.inner == NULL)
        self.api.SUNLinSolSetATimes(self.inner, <void*> self, multiply)
        self.api.SUNLinSolSetPreconditioner(self.inner, <void*> self, NULL, precondition)
        check(self.api.SUNLinSolInitialize(self.inner))
        self.api.CVodeSetLinearSolutionScaling(self.cvode, False)  # GMRES has the current gamma.

    cdef bint factor(self, double gamma) noexcept nogil:
        cdef Py_ssize_t k
        for k in range(self.jacobian.n_entries):
            self.entries_by_rows[k] = self.entries[self.places[k]]
        return self.lu.factor_values(self.entries, -1 / gamma)

    cdef bint solve(self, Vector b, Vector x) noexcept nogil:
        self.api.CVodeGetCurrentGamma(self.cvode, &self.current_gamma)
        self.api.SUNLinSolSetScalingVectors(self.inner, self.weights, self.weights)
        self.api.SUNLinSolSetZeroGuess(self.inner, True)
        if self.api.SUNLinSolSolve(self.inner, NULL, x, b, RESIDUAL_SHARE * sqrt(self.n)):
            return False
        # Adding the small residual makes x = b + gamma J x, which keeps every conservation law to rounding.
        self.add_product(self.data(b), self.current_gamma, self.data(x), self.data(x))
        return True

    cdef void add_product(self, const double* a, double factor, const double* v, double* out) noexcept nogil:
        """out = a + factor J v."""
        cdef double* product = self.work
        cdef Py_ssize_t i
        self.n_recent_products += 1
        self.by_rows.apply(1, v, product)
        for i in range(self.n):
            out[i] = a[i] + factor * product[i]

    cdef void multiply(self, Vector v, Vector product) noexcept nogil:
        self.add_product(self.data(v), -self.current_gamma, self.data(v), self.data(product))

    cdef void precondition(self, Vector b, Vector x) noexcept nogil:
        solve_shifted(self.lu, self.gamma, self.data(b), self.data(x))

    cdef bint is_struggling(self) noexcept nogil:
        if self.n_recent_products >= KRYLOV_DIMENSION:
            self.n_hard_products += self.n_recent_products
        self.n_recent_products = 0
        if self.n_hard_products < self.patience:
            return False
        self.patience *= 3
        return True


cdef int multiply(void* user, Vector v, Vector product) noexcept nogil:
    (<IterativeSystem> user).multiply(v, product)
    return 0


cdef int precondition(void* user, Vector b, Vector x, double tolerance, int side) noexcept nogil:
    (<IterativeSystem> user).precondition(b, x)
    return 0
