"""Three ways to solve the linear systems of an implicit step, (I - gamma J) x = b."""

import numpy as np

from libc.stdint cimport int32_t, int64_t
from libc.string cimport memset

from crnfast._runtime._arrays cimport doubles, integers
from crnfast.deterministic._sparse_lu cimport SparseLU
from crnfast.deterministic._sundials cimport SUN_PREC_RIGHT, Vector, direct_solver, disown, owner_of
from crnfast.deterministic._system cimport System, check
from crnfast.model._kinetics cimport SparseMap


cdef enum:
    KRYLOV_DIMENSION = 20
    FIRST_PATIENCE = 1000


cdef class DirectSystem(System):
    """Has CVODE take what `solve` gives for exact."""

    cdef int connect(self, Py_ssize_t matrix_size) except -1:
        self.matrix = self.api.SUNDenseMatrix(matrix_size, matrix_size, self.context)
        self.solver = direct_solver(self.context, solve_directly, <void*> self)
        check(self.matrix == NULL or self.api.CVodeSetLinearSolver(self.cvode, self.solver, self.matrix))
        return self.api.CVodeSetLinSysFn(self.cvode, set_up_directly)

    def __dealloc__(self):
        if self.solver != NULL:
            disown(self.solver)


cdef int set_up_directly(
    double clock, Vector y, Vector f, void* matrix, int may_reuse, int* is_fresh, double gamma, void* user,
    Vector _a, Vector _b, Vector _c
) noexcept nogil:
    return (<System> user).set_up(clock, y, may_reuse, is_fresh, gamma)


cdef int solve_directly(void* solver, void* matrix, Vector x, Vector b, double tolerance) noexcept nogil:
    return (<System> owner_of(solver)).solve_and_check(b, x)


cdef class DenseSystem(DirectSystem):
    """SUNDIALS' dense LU, with partial pivoting."""

    cdef void* dense
    cdef const int32_t *column_start
    cdef const int32_t *rows

    def __init__(self, kinetics, jacobian, values, state, tolerance):
        super().__init__(kinetics, jacobian, values, state, tolerance)
        self.column_start, self.rows = integers(jacobian.column_start), integers(jacobian.rows)
        self.connect(self.n)
        self.dense = self.api.SUNLinSol_Dense(self.y, self.matrix, self.context)
        check(self.dense == NULL)

    def __dealloc__(self):
        if self.dense != NULL:
            self.api.SUNLinSolFree(self.dense)

    cdef bint factor(self, double gamma) noexcept nogil:
        cdef double* column = self.api.SUNDenseMatrix_Data(self.matrix)
        cdef Py_ssize_t j, k
        memset(column, 0, self.n * self.n * sizeof(double))
        for j in range(self.n):
            for k in range(self.column_start[j], self.column_start[j + 1]):
                column[self.rows[k]] = -gamma * self.entries[k]
            column[j] += 1
            column += self.n
        return self.api.SUNLinSolSetup(self.dense, self.matrix) == 0

    cdef void solve(self, Vector b, Vector x) noexcept nogil:
        self.api.SUNLinSolSolve(self.dense, self.matrix, x, b, 0)


cdef class SparseSystem(DirectSystem):
    """Sparse LU. Its pivots stay on the diagonal, which dominates once a step is short enough."""

    cdef SparseLU lu

    def __init__(self, kinetics, jacobian, values, state, tolerance, pattern):
        super().__init__(kinetics, jacobian, values, state, tolerance)
        self.lu = SparseLU(pattern)
        self.connect(1)  # CVODE wants a matrix, and only passes it on.

    cdef bint factor(self, double gamma) noexcept nogil:
        return self.lu.factor_values(self.entries, -1 / gamma)

    cdef void solve(self, Vector b, Vector x) noexcept nogil:
        solve_shifted(self.lu, self.gamma, self.data(b), self.data(x))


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
    cdef int64_t n_recent_products, patience
    cdef readonly int64_t n_hard_products  # In the steps that needed many.

    def __init__(self, kinetics, jacobian, values, state, tolerance, pattern, start, columns, places):
        super().__init__(kinetics, jacobian, values, state, tolerance)
        self.lu = SparseLU(pattern)
        self.by_rows = SparseMap(start, columns, np.zeros(len(columns)))
        self.arrays.append(places)
        self.places, self.entries_by_rows = integers(places), doubles(self.by_rows.weight, 0)
        self.patience = FIRST_PATIENCE
        self.solver = self.api.SUNLinSol_SPGMR(self.y, SUN_PREC_RIGHT, KRYLOV_DIMENSION, self.context)
        check(self.api.CVodeSetLinearSolver(self.cvode, self.solver, NULL))
        self.api.CVodeSetPreconditioner(self.cvode, set_up_preconditioner, precondition)
        self.api.CVodeSetJacTimes(self.cvode, NULL, multiply)

    cdef bint factor(self, double gamma) noexcept nogil:
        cdef Py_ssize_t k
        for k in range(self.jacobian.n_entries):
            self.entries_by_rows[k] = self.entries[self.places[k]]
        return self.lu.factor_values(self.entries, -1 / gamma)

    cdef void solve(self, Vector b, Vector x) noexcept nogil:
        solve_shifted(self.lu, self.gamma, self.data(b), self.data(x))

    cdef void multiply(self, Vector v, Vector product) noexcept nogil:
        self.n_recent_products += 1
        self.by_rows.apply(1, self.data(v), self.data(product))

    cdef bint is_struggling(self) noexcept nogil:
        if self.n_recent_products >= KRYLOV_DIMENSION:
            self.n_hard_products += self.n_recent_products
        self.n_recent_products = 0
        if self.n_hard_products < self.patience:
            return False
        self.patience *= 3
        return True


cdef int set_up_preconditioner(
    double clock, Vector y, Vector f, int may_reuse, int* is_fresh, double gamma, void* user
) noexcept nogil:
    return (<System> user).set_up(clock, y, may_reuse, is_fresh, gamma)


cdef int precondition(
    double clock, Vector y, Vector f, Vector b, Vector x, double gamma, double tolerance, int side, void* user
) noexcept nogil:
    return (<System> user).solve_and_check(b, x)


cdef int multiply(Vector v, Vector product, double clock, Vector y, Vector f, void* user, Vector _) noexcept nogil:
    (<IterativeSystem> user).multiply(v, product)
    return 0
