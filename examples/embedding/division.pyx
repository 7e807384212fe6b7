"""A cell that divides at fixed intervals, and keeps half of each species."""

cimport crnfast_api as crn
from cpython.exc cimport PyErr_CheckSignals
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from libc.stdint cimport int64_t

crn.crnfast_import()


def grow(simulator, double period, int n_divisions):
    cdef crn.crnfast_handle* cell = crn.crnfast_acquire(simulator)
    cdef int64_t* counts = <int64_t*>PyMem_Malloc(crn.crnfast_n_species(cell) * sizeof(int64_t))
    try:
        if counts == NULL:
            raise MemoryError
        for _ in range(n_divisions):
            advance(cell, crn.crnfast_time(cell) + period)
            check(halve(cell, counts))
    finally:
        PyMem_Free(counts)
        crn.crnfast_release(cell)


cdef int advance(crn.crnfast_handle* cell, double t_end) except -1:
    cdef crn.crnfast_status status = crn.CRNFAST_PAUSED
    while status == crn.CRNFAST_PAUSED:
        with nogil:
            status = crn.crnfast_advance(cell, t_end, crn.CRNFAST_NO_LIMIT, NULL, NULL, NULL)
        PyErr_CheckSignals()
    return check(status)


cdef crn.crnfast_status halve(crn.crnfast_handle* cell, int64_t* counts) noexcept nogil:
    cdef int64_t species
    crn.crnfast_get_counts(cell, counts)
    for species in range(crn.crnfast_n_species(cell)):
        counts[species] //= 2
    return crn.crnfast_set_counts(cell, counts)


cdef int check(crn.crnfast_status status) except -1:
    if status < 0:
        raise RuntimeError(f"the run failed: {crn.crnfast_status_name(status).decode()}")
    return 0
