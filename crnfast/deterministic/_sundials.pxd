# The part of the C interface of SUNDIALS 7 that crnfast uses. Its objects are opaque here.

from libc.stdint cimport int64_t

ctypedef void* Vector
ctypedef int (*Derivative)(double t, Vector y, Vector f, void* user) noexcept nogil
ctypedef int (*Weights)(Vector y, Vector weights, void* user) noexcept nogil
ctypedef int (*SystemSetup)(
    double t, Vector y, Vector f, void* matrix, int may_reuse, int* is_fresh, double gamma, void* user, Vector, Vector,
    Vector
) noexcept nogil
ctypedef int (*DirectSolve)(void* solver, void* matrix, Vector x, Vector b, double tolerance) noexcept nogil
ctypedef int (*Multiply)(void* user, Vector v, Vector product) noexcept nogil
ctypedef int (*Precondition)(void* user, Vector b, Vector x, double tolerance, int side) noexcept nogil

cdef enum:
    CV_BDF = 2
    CV_ONE_STEP = 2
    CV_TSTOP_RETURN = 1
    SUN_PREC_RIGHT = 2
    # What a callback returns to ask for a new Jacobian or a shorter step. A linear solver's must be this one,
    # SUNLS_CONV_FAIL, and the others' may be any above 0.
    RECOVERABLE = 802


# Indices are 32 or 64 bits wide, as SUNDIALS was built. Passed by value, the wider type serves both.
cdef struct Sundials:
    int (*SUNContext_Create)(int, void**) noexcept nogil
    int (*SUNContext_ClearErrHandlers)(void*) noexcept nogil
    int (*SUNContext_Free)(void**) noexcept nogil
    Vector (*N_VMake_Serial)(int64_t, double*, void*) noexcept nogil
    double* (*N_VGetArrayPointer_Serial)(Vector) noexcept nogil
    int (*N_VEnableFusedOps_Serial)(Vector, int) noexcept nogil
    void (*N_VDestroy)(Vector) noexcept nogil
    void* (*SUNDenseMatrix)(int64_t, int64_t, void*) noexcept nogil
    double* (*SUNDenseMatrix_Data)(void*) noexcept nogil
    void (*SUNMatDestroy)(void*) noexcept nogil
    void* (*SUNLinSol_Dense)(Vector, void*, void*) noexcept nogil
    void* (*SUNLinSol_SPGMR)(Vector, int, int, void*) noexcept nogil
    void* (*SUNLinSolNewEmpty)(void*) noexcept nogil
    int (*SUNLinSolSetATimes)(void*, void*, Multiply) noexcept nogil
    int (*SUNLinSolSetPreconditioner)(void*, void*, void*, Precondition) noexcept nogil
    int (*SUNLinSolSetScalingVectors)(void*, Vector, Vector) noexcept nogil
    int (*SUNLinSolSetZeroGuess)(void*, int) noexcept nogil
    int (*SUNLinSolInitialize)(void*) noexcept nogil
    int (*SUNLinSolSetup)(void*, void*) noexcept nogil
    int (*SUNLinSolSolve)(void*, void*, Vector, Vector, double) noexcept nogil
    int (*SUNLinSolFree)(void*) noexcept nogil
    void* (*CVodeCreate)(int, void*) noexcept nogil
    int (*CVodeInit)(void*, Derivative, double, Vector) noexcept nogil
    int (*CVodeReInit)(void*, double, Vector) noexcept nogil
    int (*CVodeSetUserData)(void*, void*) noexcept nogil
    int (*CVodeWFtolerances)(void*, Weights) noexcept nogil
    int (*CVodeSetLinearSolver)(void*, void*, void*) noexcept nogil
    int (*CVodeSetLinSysFn)(void*, SystemSetup) noexcept nogil
    int (*CVodeSetLinearSolutionScaling)(void*, int) noexcept nogil
    int (*CVodeGetCurrentGamma)(void*, double*) noexcept nogil
    int (*CVodeSetMaxErrTestFails)(void*, int) noexcept nogil
    int (*CVodeSetMaxConvFails)(void*, int) noexcept nogil
    int (*CVodeSetMaxHnilWarns)(void*, int) noexcept nogil
    int (*CVodeSetInitStep)(void*, double) noexcept nogil
    int (*CVodeSetStopTime)(void*, double) noexcept nogil
    int (*CVode)(void*, double, Vector, double*, int) noexcept nogil
    int (*CVodeGetLastOrder)(void*, int*) noexcept nogil
    int (*CVodeGetDky)(void*, double, int, Vector) noexcept nogil
    void (*CVodeFree)(void**) noexcept nogil


cdef const Sundials* sundials() except NULL
cdef void* direct_solver(void* context, DirectSolve solve, void* owner) except NULL
cdef void* owner_of(void* solver) noexcept nogil
cdef void free_direct_solver(void* solver) noexcept nogil
