"""A network's rate equations, set up in CVODE. Subclasses add a way to solve its linear systems."""

import numpy as np

from libc.float cimport DBL_EPSILON, DBL_MIN
from libc.math cimport fabs, isfinite
from libc.stdint cimport int32_t
from libc.string cimport memset

from crnfast._runtime._arrays cimport doubles, integers
from crnfast.deterministic._sundials cimport CV_BDF, RECOVERABLE, direct_solver, free_direct_solver, owner_of, sundials
from crnfast.model._kinetics cimport crn_sums


cdef enum:
    # CVODE gives up after 7 to 10. Each shortens the step by a factor of 4 or more, and a jump may need many.
    MOST_FAILURES_PER_STEP = 60

# The relative error of a flux that rounding its inputs may cause, with a margin.
cdef double ROUNDING = 100 * DBL_EPSILON
# The Jacobian is made afresh once a steep slope has fallen by this factor.
cdef double FLATTENING = 4


cdef class System:
    def __init__(self, Kinetics kinetics, Jacobian jacobian, values, state, Tolerance tolerance, matrix_size=1):
        self.api = sundials()
        self.kinetics, self.jacobian = kinetics, jacobian
        self.tolerance = tolerance
        self.n = n = kinetics.n_species
        self.arrays = [np.ascontiguousarray(values.rates), np.ascontiguousarray(values.parameters), state]
        self.rates = doubles(self.arrays[0], kinetics.n_reactions)
        self.parameters = doubles(self.arrays[1], 0)
        self.state = doubles(state, n)
        self.between, self.work = self.allocate(n), self.allocate(n)
        if jacobian.n_scratch:
            self.flux_noise = self.allocate(kinetics.n_reactions)
        self.products = self.allocate(max(kinetics.n_reactions, jacobian.n_partials))
        self.flux_scratch, self.slope_scratch = self.allocate(kinetics.n_scratch), self.allocate(jacobian.n_scratch)
        self.partials = self.allocate(jacobian.n_partials)
        self.entries = self.allocate(jacobian.n_entries)
        self.partial_species = integers(jacobian.partial_species)
        self.arrays.append(forwards := undone_by_next(&kinetics.stoichiometry.sums, kinetics.n_reactions))
        self.forwards, self.n_forwards = integers(forwards), len(forwards)
        self.bad_reaction = -1

        check(self.api.SUNContext_Create(0, &self.context))
        self.api.SUNContext_ClearErrHandlers(self.context)
        self.y = self.api.N_VMake_Serial(n, self.state, self.context)
        self.sample = self.api.N_VMake_Serial(n, self.between, self.context)
        self.cvode = self.api.CVodeCreate(CV_BDF, self.context)
        check(self.y == NULL or self.sample == NULL or self.cvode == NULL)
        self.api.N_VEnableFusedOps_Serial(self.y, True)
        check(self.api.CVodeInit(self.cvode, derivative, 0, self.y))
        self.api.CVodeSetUserData(self.cvode, <void*> self)
        self.api.CVodeWFtolerances(self.cvode, weigh)
        self.api.CVodeSetMaxErrTestFails(self.cvode, MOST_FAILURES_PER_STEP)
        self.api.CVodeSetMaxConvFails(self.cvode, MOST_FAILURES_PER_STEP)
        self.api.CVodeSetMaxHnilWarns(self.cvode, -1)
        # CVODE wants a matrix even where no subclass needs one.
        self.matrix = self.api.SUNDenseMatrix(matrix_size, matrix_size, self.context)
        self.solver = direct_solver(self.context, solve, <void*> self)
        check(self.matrix == NULL or self.api.CVodeSetLinearSolver(self.cvode, self.solver, self.matrix))
        self.api.CVodeSetLinSysFn(self.cvode, set_up)

    def __dealloc__(self):
        if self.context != NULL:
            self.api.CVodeFree(&self.cvode)
            self.api.SUNLinSolFree(self.inner)
            free_direct_solver(self.solver)
            self.api.SUNMatDestroy(self.matrix)
            self.api.N_VDestroy(self.y)
            self.api.N_VDestroy(self.sample)
            self.api.SUNContext_Free(&self.context)

    cdef double* allocate(self, Py_ssize_t count) except NULL:
        array = np.zeros(count)
        self.arrays.append(array)
        return doubles(array, 0)

    cdef double time_of(self, double clock) noexcept nogil:
        return min(self.origin + clock, self.last)

    cdef int derivative(self, double clock, const double* x, double* f) noexcept nogil:
        cdef Py_ssize_t i
        cdef double time = self.time_of(clock)
        self.iterate, self.iterate_time = x, time
        if self.rates_of_change(time, x, f):
            return 0
        # A step may carry a vanishing amount just below zero, where x^2.5 is NaN.
        for i in range(self.n):
            self.work[i] = 0 if self.tolerance.is_overshoot(i, x[i]) else x[i]
        if self.rates_of_change(time, self.work, f):
            return 0
        self.fluxes(time, self.work)
        for i in reversed(range(self.kinetics.n_reactions)):
            if not isfinite(self.products[i]):
                self.bad_reaction, self.bad_flux, self.bad_time = i, self.products[i], time
        return RECOVERABLE

    cdef void fluxes(self, double time, const double* x) noexcept nogil:
        cdef const double* parameters = self.parameters if not self.flux_scratch_is_set else NULL
        self.kinetics.fluxes(1, x, self.rates, parameters, time, self.flux_scratch, self.products)
        self.flux_scratch_is_set = True

    cdef bint rates_of_change(self, double time, const double* x, double* f) noexcept nogil:
        """Whether they are all finite.

        A reversible reaction is netted first. Otherwise its two fluxes, if large, would round each species' sum
        differently, and that noise would drive the slow modes and shorten the steps.
        """
        cdef bint is_finite = True
        cdef double* pair
        cdef Py_ssize_t i
        self.fluxes(time, x)
        for i in range(self.n_forwards):
            pair = self.products + self.forwards[i]
            pair[0], pair[1] = pair[0] - pair[1], 0
        self.kinetics.stoichiometry.apply(1, self.products, f)
        for i in range(self.n):
            is_finite &= f[i] - f[i] == 0
        return is_finite

    cdef int set_up(self, double clock, Vector y, bint may_reuse, int* is_fresh, double gamma) noexcept nogil:
        cdef const double* x = self.data(y)
        cdef Py_ssize_t k
        is_fresh[0] = self.is_outdated or not may_reuse
        if is_fresh[0]:
            self.slopes(self.time_of(clock), x, self.partials)
            if self.jacobian.n_scratch:
                # The Jacobian only steers Newton's method, which does without the infinite slope of sqrt(x) at 0.
                for k in range(self.jacobian.n_partials):
                    if not isfinite(self.partials[k]):
                        self.partials[k] = 0
                self.estimate_noise(x)
            self.jacobian.assembly.apply(1, self.partials, self.entries)
        self.gamma, self.is_outdated = gamma, False
        return 0 if self.factor(gamma) else RECOVERABLE

    cdef bint factor(self, double gamma) noexcept nogil:
        """Factors I - gamma J, unless it is singular."""
        return False

    cdef bint solve(self, Vector b, Vector x) noexcept nogil:
        """Solves (I - gamma J) x = b, if it can."""
        return False

    cdef int solve_and_check(self, Vector b, Vector x) noexcept nogil:
        """Refuses a correction that is small only because the Jacobian is from where a law was far steeper.

        CVODE would take it for convergence, and go on extrapolating with no regard for the equations.
        """
        if not self.solve(b, x):
            return RECOVERABLE
        if not self.jacobian.n_scratch:
            return 0
        cdef const double* residual = self.data(b)
        cdef const double* correction = self.data(x)
        cdef const double* weights = self.data(self.weights)
        cdef bint is_damped = False
        cdef Py_ssize_t i
        for i in range(self.n):
            is_damped |= fabs(residual[i]) > max(FLATTENING * fabs(correction[i]), 1 / weights[i])
        self.is_outdated = is_damped and self.has_flattened()
        return RECOVERABLE if self.is_outdated else 0

    cdef void slopes(self, double time, const double* x, double* partials) noexcept nogil:
        cdef const double* parameters = self.parameters if not self.slope_scratch_is_set else NULL
        self.jacobian.partials(1, x, self.rates, parameters, time, self.slope_scratch, partials)
        self.slope_scratch_is_set = True

    cdef bint has_flattened(self) noexcept nogil:
        cdef Py_ssize_t k
        self.slopes(self.iterate_time, self.iterate, self.products)
        for k in range(self.jacobian.n_partials):
            if fabs(self.partials[k]) > FLATTENING * max(fabs(self.products[k]), 1 / self.gamma):
                return True
        return False

    cdef void estimate_noise(self, const double* x) noexcept nogil:
        """A law such as 1 - A - B may be all rounding error, which no step is short enough to resolve."""
        cdef const crn_sums* changes = &self.kinetics.stoichiometry.sums
        cdef double* noise = self.tolerance.noise
        cdef Py_ssize_t i, k
        memset(self.flux_noise, 0, self.kinetics.n_reactions * sizeof(double))
        for k in range(self.jacobian.n_partials):
            self.flux_noise[self.jacobian.products.reaction[k]] += fabs(self.partials[k] * x[self.partial_species[k]])
        for i in range(self.n):
            noise[i] = 0
            for k in range(changes.start[i], changes.start[i + 1]):
                noise[i] += ROUNDING * self.flux_noise[changes.index[k]]

    cdef void weigh(self, Vector y, Vector weights) noexcept nogil:
        self.weights = weights
        self.tolerance.weigh(self.data(y), self.data(weights))

    cdef bint restart(self, double time, double span) noexcept nogil:
        """Forgets past steps and starts from `state`, unless the rates of change there are not finite."""
        cdef double step = span * 1e-6
        cdef double* f = self.between
        cdef Py_ssize_t i
        self.origin = time
        self.flux_scratch_is_set = self.slope_scratch_is_set = False
        if self.derivative(0, self.state, f):
            return False
        self.tolerance.follow_scale(self.state, f, span)
        self.tolerance.weigh(self.state, self.work)
        # CVODE's own first step is at least 1e-14 of the span, which can be far too long. Short ones grow quickly.
        for i in range(self.n):
            if f[i]:
                step = min(step, 1 / (fabs(f[i]) * self.work[i]))
        self.api.CVodeReInit(self.cvode, 0, self.y)
        self.api.CVodeSetInitStep(self.cvode, max(step, DBL_MIN))
        return True

    cdef bint is_struggling(self) noexcept nogil:
        """Asked after each step: whether exact linear algebra might by now be quicker."""
        return False


cdef object undone_by_next(const crn_sums* changes, Py_ssize_t n_reactions):
    """The reactions whose changes are the opposite of the next one's. Each row of `changes` is in order."""
    reactions = np.zeros(n_reactions + 1, np.int32)
    cdef int32_t* n_unmatched = integers(reactions)  # Between each reaction and the one before it.
    cdef Py_ssize_t i, k, j, n_found = 0
    for i in range(changes.n):
        for k in range(changes.start[i], changes.start[i + 1]):
            j = changes.index[k]
            n_unmatched[j] += 1
            n_unmatched[j + 1] += 1
            if k > changes.start[i] and changes.index[k - 1] == j - 1 and changes.weight[k - 1] == -changes.weight[k]:
                n_unmatched[j] -= 2
    for j in range(n_reactions - 1):
        if not n_unmatched[j + 1]:
            n_unmatched[n_found] = j  # The counts up to here have been read.
            n_found += 1
    return reactions[:n_found]


cdef int derivative(double clock, Vector y, Vector f, void* user) noexcept nogil:
    return (<System> user).derivative(clock, (<System> user).data(y), (<System> user).data(f))


cdef int weigh(Vector y, Vector weights, void* user) noexcept nogil:
    (<System> user).weigh(y, weights)
    return 0


cdef int set_up(
    double clock, Vector y, Vector f, void* matrix, int may_reuse, int* is_fresh, double gamma, void* user,
    Vector _a, Vector _b, Vector _c
) noexcept nogil:
    return (<System> user).set_up(clock, y, may_reuse, is_fresh, gamma)


cdef int solve(void* solver, void* matrix, Vector x, Vector b, double tolerance) noexcept nogil:
    return (<System> owner_of(solver)).solve_and_check(b, x)
