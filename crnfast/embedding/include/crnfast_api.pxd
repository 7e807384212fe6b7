# Steps a crnfast.Simulator from Cython. Call crnfast_import() first, at the top level of the module.

from libc.stdint cimport int64_t, uint32_t


cdef extern from "crnfast_api.h":
    enum:
        CRNFAST_API_MAJOR
        CRNFAST_API_MINOR
        CRNFAST_NO_LIMIT

    ctypedef struct crnfast_handle

    ctypedef enum crnfast_status:
        CRNFAST_OK
        CRNFAST_PAUSED
        CRNFAST_T_END
        CRNFAST_MAX_EVENTS
        CRNFAST_EXHAUSTED
        CRNFAST_BAD_T_END
        CRNFAST_BAD_MAX_EVENTS
        CRNFAST_BAD_COUNTS
        CRNFAST_COUNT_OVERFLOW
        CRNFAST_PROPENSITY_OVERFLOW
        CRNFAST_CLOCK_OVERFLOW
        CRNFAST_EXPLOSION
        CRNFAST_INTERNAL_ERROR
        CRNFAST_BAD_PROPENSITY
        CRNFAST_BAD_EVENT

    int crnfast_import() except -1
    crnfast_handle* crnfast_acquire(object simulator) except NULL
    void crnfast_release(crnfast_handle* handle)


cdef extern from "crnfast_api.h" nogil:
    crnfast_status crnfast_advance(
        crnfast_handle* handle, double t_end, int64_t max_events, uint32_t* events, double* times, int64_t* n_fired
    )
    double crnfast_time(const crnfast_handle* handle)
    int64_t crnfast_n_species(const crnfast_handle* handle)
    int64_t crnfast_n_reactions(const crnfast_handle* handle)
    void crnfast_get_counts(const crnfast_handle* handle, int64_t* counts)
    crnfast_status crnfast_set_counts(crnfast_handle* handle, const int64_t* counts)
    const char* crnfast_status_name(crnfast_status status)
