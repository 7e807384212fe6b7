from libc.stdint cimport int32_t

from crnfast.deterministic._sundials cimport Sundials, Vector
from crnfast.deterministic._tolerance cimport Tolerance
from crnfast.model._kinetics cimport Jacobian, Kinetics


cdef class System:
    cdef const Sundials* api
    cdef void *context
    cdef void *cvode
    cdef void *solver  # The one that CVODE knows, which calls `solve`.
    cdef void *inner  # Any of SUNDIALS' own that `solve` calls.
    cdef void *matrix
    cdef Vector y, sample  # CVODE's views of `state` and `between`.

    cdef Tolerance tolerance
    cdef Kinetics kinetics
    cdef Jacobian jacobian
    cdef Py_ssize_t n
    cdef list arrays  # Owns what the pointers below point to.
    cdef const int32_t *partial_species
    cdef const int32_t *forwards  # The reactions that the next one undoes.
    cdef Py_ssize_t n_forwards
    cdef const double *rates
    cdef const double *parameters
    cdef double *state
    cdef double *between
    cdef double *products
    # Each keeps what its tape works out from the parameters alone, which change only before a restart.
    cdef double *flux_scratch
    cdef double *slope_scratch
    cdef bint flux_scratch_is_set, slope_scratch_is_set
    cdef double *partials
    cdef double *entries
    cdef double *work
    cdef double *flux_noise

    # CVODE's clock starts at `origin`, so that short steps are resolved at late times. Laws see no time past `last`.
    cdef double origin, last

    cdef double gamma  # Of the factors.
    cdef bint is_outdated  # Whether the Jacobian must be made afresh.
    # Where the rates of change were last asked for, and the weights of errors. CVODE owns both vectors.
    cdef const double *iterate
    cdef Vector weights
    cdef double iterate_time

    cdef Py_ssize_t bad_reaction  # The last one whose flux was not finite, or -1.
    cdef double bad_flux, bad_time

    cdef double* allocate(self, Py_ssize_t count) except NULL
    cdef double time_of(self, double clock) noexcept nogil
    cdef int derivative(self, double clock, const double* x, double* f) noexcept nogil
    cdef void fluxes(self, double time, const double* x) noexcept nogil
    cdef bint rates_of_change(self, double time, const double* x, double* f) noexcept nogil
    cdef int set_up(self, double clock, Vector y, bint may_reuse, int* is_fresh, double gamma) noexcept nogil
    cdef bint factor(self, double gamma) noexcept nogil
    cdef bint solve(self, Vector b, Vector x) noexcept nogil
    cdef int solve_and_check(self, Vector b, Vector x) noexcept nogil
    cdef void slopes(self, double time, const double* x, double* partials) noexcept nogil
    cdef bint has_flattened(self) noexcept nogil
    cdef void estimate_noise(self, const double* x) noexcept nogil
    cdef void weigh(self, Vector y, Vector weights) noexcept nogil
    cdef bint restart(self, double time, double span) noexcept nogil
    cdef bint is_struggling(self) noexcept nogil

    cdef inline double* data(self, Vector vector) noexcept nogil:
        return self.api.N_VGetArrayPointer_Serial(vector)


cdef inline int check(int flag) except -1:
    """Setting CVODE up can fail only for want of memory."""
    if flag:
        raise MemoryError
    return 0
