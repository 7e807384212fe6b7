/* Steps a crnfast.Simulator from C or C++. Include this before any standard header, as with Python.h.
 *
 * With the GIL:
 *   int crnfast_import(void);
 *   crnfast_handle *crnfast_acquire(PyObject *simulator);
 *   void crnfast_release(crnfast_handle *handle);
 *
 * With or without the GIL, from one thread at a time for each handle:
 *   crnfast_status crnfast_advance(crnfast_handle *handle, double t_end, int64_t max_events,
 *                                  uint32_t *events, double *times, int64_t *n_fired);
 *   double crnfast_time(const crnfast_handle *handle);
 *   int64_t crnfast_n_species(const crnfast_handle *handle);
 *   int64_t crnfast_n_reactions(const crnfast_handle *handle);
 *   void crnfast_get_counts(const crnfast_handle *handle, int64_t *counts);
 *   crnfast_status crnfast_set_counts(crnfast_handle *handle, const int64_t *counts);
 *   const char *crnfast_status_name(crnfast_status status);
 *
 * crnfast's docs/embedding.md describes each.
 */
#ifndef CRNFAST_API_H
#define CRNFAST_API_H

#include <Python.h>
#include <stdint.h>

/* An addition raises the minor version. Any other change raises the major one. */
#define CRNFAST_API_MAJOR 1
#define CRNFAST_API_MINOR 1

/* As max_events, when there are no buffers to fill. */
#define CRNFAST_NO_LIMIT (-1)

typedef struct crnfast_handle crnfast_handle;

/* Failures are negative. */
typedef enum {
    CRNFAST_OK = 0,
    CRNFAST_PAUSED = 1, /* no limit is met yet: check for signals, and call again */
    CRNFAST_T_END = 2,
    CRNFAST_MAX_EVENTS = 3,
    CRNFAST_EXHAUSTED = 4, /* no reaction can fire */
    CRNFAST_BAD_T_END = -1,
    CRNFAST_BAD_MAX_EVENTS = -2,
    CRNFAST_BAD_COUNTS = -3,
    CRNFAST_COUNT_OVERFLOW = -4,
    CRNFAST_PROPENSITY_OVERFLOW = -5,
    CRNFAST_CLOCK_OVERFLOW = -6,
    CRNFAST_EXPLOSION = -7,
    CRNFAST_INTERNAL_ERROR = -8,
    CRNFAST_BAD_PROPENSITY = -9,
    CRNFAST_BAD_EVENT = -10
} crnfast_status;

#ifndef CRNFAST_IMPLEMENTS_API

/* Cython writes this file, from the `cdef api` functions of _handle.pyx. */
#include "crnfast_functions.h"

/* Call this once in each source file, before the other functions. Returns 0, or -1 with an exception set. */
static inline int crnfast_import(void)
{
    PyObject *module = PyImport_ImportModule("crnfast.embedding._handle");
    if (!module)
        return -1;
    PyObject *accepted = PyObject_CallMethod(module, "require_version", "ii", CRNFAST_API_MAJOR, CRNFAST_API_MINOR);
    Py_DECREF(module);
    if (!accepted)
        return -1;
    Py_DECREF(accepted);
    return import_crnfast__embedding___handle();
}

#endif
#endif
