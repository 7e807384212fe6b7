"""Binds to the SUNDIALS libraries that scikit-sundae installs.

Its Python classes take only Python callbacks, which cost more than a whole step of a small model, and hold
the GIL. So crnfast calls the C interface, whose functions it finds through that package's extension module.
"""

import os
from importlib.machinery import PathFinder
from importlib.util import find_spec

from crnfast.errors import MissingPackageError

from posix.dlfcn cimport RTLD_LAZY, RTLD_LOCAL, dlerror, dlopen, dlsym

REMEDY = "install it with: pip install 'scikit-sundae==1.2.*'"

cdef enum:
    MAJOR_VERSION = 7
    DIRECT = 0
    FEWEST_OPERATIONS = 14  # Of a linear solver, in any release with this major version.


cdef Sundials api
cdef void* library = NULL
cdef bint is_bound = False
cdef int solve_slot


cdef const Sundials* sundials() except NULL:
    """The functions, which are looked up on the first call."""
    global is_bound, solve_slot
    if is_bound:
        return &api
    open_library()
    bind(&api.SUNContext_Create, "SUNContext_Create")
    bind(&api.SUNContext_ClearErrHandlers, "SUNContext_ClearErrHandlers")
    bind(&api.SUNContext_Free, "SUNContext_Free")
    bind(&api.N_VMake_Serial, "N_VMake_Serial")
    bind(&api.N_VGetArrayPointer_Serial, "N_VGetArrayPointer_Serial")
    bind(&api.N_VEnableFusedOps_Serial, "N_VEnableFusedOps_Serial")
    bind(&api.N_VDestroy, "N_VDestroy")
    bind(&api.SUNDenseMatrix, "SUNDenseMatrix")
    bind(&api.SUNDenseMatrix_Data, "SUNDenseMatrix_Data")
    bind(&api.SUNMatDestroy, "SUNMatDestroy")
    bind(&api.SUNLinSol_Dense, "SUNLinSol_Dense")
    bind(&api.SUNLinSol_SPGMR, "SUNLinSol_SPGMR")
    bind(&api.SUNLinSolNewEmpty, "SUNLinSolNewEmpty")
    bind(&api.SUNLinSolSetATimes, "SUNLinSolSetATimes")
    bind(&api.SUNLinSolSetPreconditioner, "SUNLinSolSetPreconditioner")
    bind(&api.SUNLinSolSetScalingVectors, "SUNLinSolSetScalingVectors")
    bind(&api.SUNLinSolSetZeroGuess, "SUNLinSolSetZeroGuess")
    bind(&api.SUNLinSolInitialize, "SUNLinSolInitialize")
    bind(&api.SUNLinSolSetup, "SUNLinSolSetup")
    bind(&api.SUNLinSolSolve, "SUNLinSolSolve")
    bind(&api.SUNLinSolFree, "SUNLinSolFree")
    bind(&api.CVodeCreate, "CVodeCreate")
    bind(&api.CVodeInit, "CVodeInit")
    bind(&api.CVodeReInit, "CVodeReInit")
    bind(&api.CVodeSetUserData, "CVodeSetUserData")
    bind(&api.CVodeWFtolerances, "CVodeWFtolerances")
    bind(&api.CVodeSetLinearSolver, "CVodeSetLinearSolver")
    bind(&api.CVodeSetLinSysFn, "CVodeSetLinSysFn")
    bind(&api.CVodeSetLinearSolutionScaling, "CVodeSetLinearSolutionScaling")
    bind(&api.CVodeGetCurrentGamma, "CVodeGetCurrentGamma")
    bind(&api.CVodeSetMaxErrTestFails, "CVodeSetMaxErrTestFails")
    bind(&api.CVodeSetMaxConvFails, "CVodeSetMaxConvFails")
    bind(&api.CVodeSetMaxHnilWarns, "CVodeSetMaxHnilWarns")
    bind(&api.CVodeSetInitStep, "CVodeSetInitStep")
    bind(&api.CVodeSetStopTime, "CVodeSetStopTime")
    bind(&api.CVode, "CVode")
    bind(&api.CVodeGetLastOrder, "CVodeGetLastOrder")
    bind(&api.CVodeGetDky, "CVodeGetDky")
    bind(&api.CVodeFree, "CVodeFree")
    solve_slot = find_solve_slot()
    is_bound = True
    return &api


cdef int open_library() except -1:
    global library
    cdef int (*version)(int*, int*, int*, char*, int) noexcept
    version = NULL
    cdef int major, minor, patch
    cdef char[64] label
    # Importing the package would import much of SciPy, which takes longer than most integrations.
    package = find_spec("sksundae")
    module = package and PathFinder.find_spec("_cy_cvode", package.submodule_search_locations)
    if module is None:
        raise MissingPackageError(f"integration needs the package scikit-sundae; {REMEDY}")
    library = dlopen(os.fsencode(module.origin), RTLD_LAZY | RTLD_LOCAL)
    if library == NULL:
        raise MissingPackageError(f"cannot load scikit-sundae: {os.fsdecode(dlerror())}; {REMEDY}")
    bind(&version, "SUNDIALSGetVersionNumber")
    version(&major, &minor, &patch, label, sizeof(label))
    if major != MAJOR_VERSION:
        raise MissingPackageError(f"scikit-sundae has SUNDIALS {major}, and crnfast needs {MAJOR_VERSION}; {REMEDY}")
    return 0


cdef int bind(void* pointer, const char* name) except -1:
    cdef void* address = dlsym(library, name)
    if address == NULL:
        raise MissingPackageError(f"scikit-sundae has no shared SUNDIALS library with {name.decode()}; {REMEDY}")
    (<void**> pointer)[0] = address
    return 0


cdef void** operations_of(void* solver, void* context) noexcept:
    """A solver's fields are its content, in later releases a slot for Python, its operations and its context.

    Returns NULL if they are not.
    """
    cdef void** fields = <void**> solver
    return <void**> (fields[1] if fields[2] == context else fields[2] if fields[3] == context else NULL)


cdef int find_solve_slot() except -1:
    """The place of `solve` among a linear solver's operations. Minor releases move it, so a dense solver tells.

    That solver also shows whether the rest is laid out as expected, and whether numbers are doubles.
    """
    cdef void* context = NULL
    cdef void* dense_solve = NULL
    cdef void* dense_type = NULL
    cdef void (*take_abs)(Vector, Vector) noexcept
    take_abs = NULL
    cdef double[4] values = [-1, -1, -1, -1]  # With room for two of a wider type.
    bind(&take_abs, "N_VAbs_Serial")
    bind(&dense_type, "SUNLinSolGetType_Dense")
    bind(&dense_solve, "SUNLinSolSolve_Dense")
    if api.SUNContext_Create(0, &context):
        raise MemoryError
    cdef Vector vector = api.N_VMake_Serial(2, values, context)
    cdef void* matrix = api.SUNDenseMatrix(2, 2, context)
    cdef void* dense = api.SUNLinSol_Dense(vector, matrix, context)
    cdef void** operations = operations_of(dense, context)
    slots = []
    if operations != NULL and operations[0] == dense_type:
        slots = [slot for slot in range(FEWEST_OPERATIONS) if operations[<int> slot] == dense_solve]
    take_abs(vector, vector)
    api.SUNLinSolFree(dense)
    api.SUNMatDestroy(matrix)
    api.N_VDestroy(vector)
    api.SUNContext_Free(&context)
    if not values[0] == values[1] == 1:
        raise MissingPackageError(f"scikit-sundae's SUNDIALS was not built for double precision; {REMEDY}")
    if len(slots) != 1:
        raise MissingPackageError(f"scikit-sundae's SUNDIALS has linear solvers of an unknown form; {REMEDY}")
    return slots[0]


cdef void* direct_solver(void* context, DirectSolve solve, void* owner) except NULL:
    """A linear solver that calls `solve`."""
    cdef void* solver = api.SUNLinSolNewEmpty(context)
    if solver == NULL:
        raise MemoryError
    (<void**> solver)[0] = owner
    operations_of(solver, context)[0] = <void*> direct_type
    operations_of(solver, context)[solve_slot] = <void*> solve
    return solver


cdef int direct_type(void* solver) noexcept nogil:
    return DIRECT


cdef void* owner_of(void* solver) noexcept nogil:
    return (<void**> solver)[0]


cdef void free_direct_solver(void* solver) noexcept nogil:
    if solver != NULL:
        (<void**> solver)[0] = NULL  # SUNDIALS would free the owner.
        api.SUNLinSolFree(solver)
