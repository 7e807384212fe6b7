from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t

from crnfast.expr._tape cimport Tape
from crnfast.model._queue cimport Queue

# What `Agenda.act` returns, if not the event that it carried out.
cdef enum:
    NOTHING_DUE = -1
    FAILED = -2

# In the order of FAILURES.
cdef enum Failure:
    NO_FAILURE, BAD_TRIGGER, BAD_DELAY, BAD_PRIORITY, BAD_AMOUNT, BAD_COUNT, BAD_RATE, CASCADE, FULL, UNDECIDED


cdef struct Options:
    uint8_t fires_at_start, persistent, values_at_trigger, has_priority


cdef struct Action:
    void* tape  # Borrowed from the schedule.
    const int32_t* targets
    Py_ssize_t n_targets
    Options options


cdef struct Group:
    void* tape
    const int32_t* events
    Py_ssize_t n_events
    double next_look  # Before it, none of these triggers changes unless an amount or a parameter does.
    double span  # Where the search for that has got to.
    int64_t n_crawling


cdef class Agenda:
    cdef readonly object schedule
    cdef Tape evaluator
    cdef Action* actions
    cdef Group* groups  # The first has the triggers that read amounts.
    cdef Py_ssize_t n_groups, n_events, n_species, n_parameters
    cdef const int32_t[::1] rate_index
    cdef const double[::1] rate_factors

    # The run's values, which the engine sets these to point at. The inputs are the parameters, then their flags.
    cdef double* amounts
    cdef double* inputs
    cdef double* rates

    cdef uint8_t[::1] triggered
    cdef Queue queue
    cdef double next_due  # Infinite if none is waiting.
    cdef uint64_t random_state
    cdef bint set_parameters  # Whether the last event did, and so the rates too.

    cdef double last_time
    cdef int64_t n_in_a_row
    cdef Failure failed
    cdef Py_ssize_t culprit, item
    cdef double bad_value
    cdef double[::1] memory
    cdef double* scratch
    cdef double* values
    cdef double* highs

    # Starts a run. Then `recall` may take up where another left off.
    cdef void begin(self, uint64_t seed) noexcept nogil
    cdef int recall(self, const uint8_t* triggered, const double* queue, Py_ssize_t n_doubles) noexcept nogil
    # Must follow any change to the parameters or the time that is not the run's own.
    cdef void reconsider(self) noexcept nogil

    # Notes which triggers have changed, and carries out one event that is due. Call it until none is.
    cdef Py_ssize_t act(self, double time) noexcept nogil

    # Whether a trigger of amounts, at these, differs from what `act` last saw, or is NaN.
    cdef bint has_changed(self, const double* amounts, double time) noexcept nogil
    # The same for some amounts and time within these bounds. It may be true where there are none.
    cdef bint may_change(self, const double* low, const double* high, double first, double last) noexcept nogil
    # A later time before which no trigger changes if the amounts stay, or NaN on failure. Calls made
    # from one such time to the next meet the very time of each change.
    cdef double quiet_until(self, double time) noexcept nogil
    # The same for only the triggers that read no amounts.
    cdef double next_by_clock(self, double time) noexcept nogil

    cdef double uniform(self) noexcept nogil
    cdef Py_ssize_t fail(self, Failure failure, Py_ssize_t event, Py_ssize_t item, double value) noexcept nogil
