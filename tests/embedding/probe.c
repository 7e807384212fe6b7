/* Gives the whole C API to ctypes. */
#include <crnfast_api.h>

#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

int load(void) { return crnfast_import(); }
crnfast_handle *acquire(PyObject *simulator) { return crnfast_acquire(simulator); }
void release(crnfast_handle *handle) { crnfast_release(handle); }
double now(crnfast_handle *handle) { return crnfast_time(handle); }
int64_t n_species(crnfast_handle *handle) { return crnfast_n_species(handle); }
int64_t n_reactions(crnfast_handle *handle) { return crnfast_n_reactions(handle); }
void get_counts(crnfast_handle *handle, int64_t *counts) { crnfast_get_counts(handle, counts); }
int set_counts(crnfast_handle *handle, int64_t *counts) { return crnfast_set_counts(handle, counts); }
const char *status_name(int status) { return crnfast_status_name((crnfast_status)status); }

int step(crnfast_handle *handle, double t_end, int64_t max_events, uint32_t *events, double *times, int64_t *n)
{
    return crnfast_advance(handle, t_end, max_events, events, times, n);
}

static atomic_int finished;

static void *work(void *handle)
{
    int64_t n_fired = 0;
    for (int64_t n_left = 20000; n_left > 0; n_left -= n_fired)
        if (crnfast_advance(handle, INFINITY, n_left, NULL, NULL, &n_fired) != CRNFAST_PAUSED)
            break;
    finished = 1;
    return NULL;
}

/* Whether a thread that Python does not know can fire events while this one keeps the GIL. */
int works_while_gil_is_held(crnfast_handle *handle)
{
    pthread_t thread;
    finished = 0;
    if (pthread_create(&thread, NULL, work, handle))
        return 0;
    for (int i = 0; i < 10000 && !finished; i++)
        usleep(1000);
    int worked = finished;
    Py_BEGIN_ALLOW_THREADS
    pthread_join(thread, NULL);
    Py_END_ALLOW_THREADS
    return worked;
}
