/* tally.firings(simulator, t_end) advances a simulator, and returns how often each reaction fired. */
#include <crnfast_api.h>

enum { CAPACITY = 4096 };

static int count_firings(crnfast_handle *handle, double t_end, long long *firings)
{
    uint32_t events[CAPACITY];
    int64_t n_fired;
    crnfast_status status;
    do {
        Py_BEGIN_ALLOW_THREADS
        status = crnfast_advance(handle, t_end, CAPACITY, events, NULL, &n_fired);
        for (int64_t i = 0; i < n_fired; i++)
            firings[events[i]]++;
        Py_END_ALLOW_THREADS
        if (PyErr_CheckSignals() < 0)
            return -1;
    } while (status == CRNFAST_MAX_EVENTS || status == CRNFAST_PAUSED);
    if (status < 0) {
        PyErr_Format(PyExc_RuntimeError, "the run failed: %s", crnfast_status_name(status));
        return -1;
    }
    return 0;
}

static PyObject *to_list(const long long *values, Py_ssize_t n)
{
    PyObject *list = PyList_New(n);
    for (Py_ssize_t i = 0; list && i < n; i++) {
        PyObject *item = PyLong_FromLongLong(values[i]);
        if (!item || PyList_SetItem(list, i, item) < 0)
            Py_CLEAR(list);
    }
    return list;
}

static PyObject *firings(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    PyObject *simulator, *result = NULL;
    double t_end;
    if (!PyArg_ParseTuple(arguments, "Od", &simulator, &t_end))
        return NULL;
    crnfast_handle *handle = crnfast_acquire(simulator);
    if (!handle)
        return NULL;
    Py_ssize_t n_reactions = crnfast_n_reactions(handle);
    long long *counts = PyMem_Calloc(n_reactions, sizeof *counts);
    if (!counts)
        PyErr_NoMemory();
    else if (count_firings(handle, t_end, counts) == 0)
        result = to_list(counts, n_reactions);
    PyMem_Free(counts);
    crnfast_release(handle);
    return result;
}

static PyMethodDef methods[] = {{"firings", firings, METH_VARARGS, NULL}, {NULL, NULL, 0, NULL}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "tally", .m_methods = methods};

PyMODINIT_FUNC PyInit_tally(void)
{
    return crnfast_import() < 0 ? NULL : PyModule_Create(&definition);
}
