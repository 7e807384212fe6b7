"""Carries out a model's events by SBML's rules, for every engine."""

from libc.float cimport DBL_MAX
from libc.math cimport INFINITY, NAN, isfinite, isnan, nextafter
from libc.stdlib cimport calloc, free, realloc
from libc.string cimport memcpy, memmove

from crnfast._runtime._arrays cimport integers

import numpy as np

from crnfast.model.schedule import ASSIGNED


cdef extern from "variates.h" nogil:
    double crn_next_uniform(uint64_t* state)


FAILURES = (
    "", "bad_trigger", "bad_delay", "bad_priority", "bad_amount", "bad_count", "bad_rate", "cascade", "full",
    "undecided",
)

cdef int64_t MOST_IN_A_ROW = 100_000, MOST_QUEUED = 1_000_000
# A search for a change of trigger pauses after this many bounds, and fails after this many pauses in a row
# that each got no further than this share of the time.
cdef int BOUNDS_PER_SEARCH = 256, MOST_CRAWLS = 4096
cdef double CRAWL = 1e-10
cdef double assigned = ASSIGNED


cdef class Agenda:
    """One run's triggers, and its events that are waiting."""

    def __cinit__(self, schedule):
        cdef Py_ssize_t event
        self.schedule = schedule
        self.triggers, self.moments, self.evaluator = schedule.triggers, schedule.moments, schedule.evaluator
        self.n_events = len(schedule.names)
        self.n_species, self.n_parameters = schedule.n_species, schedule.n_parameters
        self.rate_index, self.rate_factors = schedule.rate_index, schedule.rate_factors
        self.actions = <Action*>calloc(self.n_events, sizeof(Action))
        if self.actions == NULL:
            raise MemoryError
        cdef const uint8_t[:, ::1] flags = schedule.options
        cdef const Options* options = <const Options*>&flags[0, 0]
        for event, (tape, targets) in enumerate(zip(schedule.actions, schedule.targets)):
            self.actions[event].tape, self.actions[event].options = <void*>tape, options[event]
            self.actions[event].targets, self.actions[event].n_targets = integers(targets), len(targets)
        self.row_width = 2 + max(map(len, schedule.targets))
        self.triggered = np.zeros(self.n_events, np.uint8)
        tapes = self.triggers, self.moments, self.evaluator, *schedule.actions
        cdef Py_ssize_t n_outputs = max([tape.n_outputs for tape in tapes])
        self.memory = np.zeros(2 * n_outputs + max([tape.n_scratch for tape in tapes]))
        self.values = &self.memory[0]
        self.highs = self.values + n_outputs
        self.scratch = self.highs + n_outputs

    def __dealloc__(self):
        free(self.actions)
        free(self.queue)

    @property
    def failure(self):
        return FAILURES[<int>self.failed], self.culprit, self.item, self.bad_value

    def remembered(self):
        """The triggers and the queue, as `recall` takes them."""
        return bytes(self.triggered), (<char*>self.queue)[:self.n_queued * self.row_width * sizeof(double)]

    cdef void begin(self, uint64_t seed) noexcept nogil:
        cdef Py_ssize_t event
        for event in range(self.n_events):
            self.triggered[event] = not self.actions[event].options.fires_at_start
        self.n_queued = self.n_in_a_row = self.n_crawls = 0
        self.next_due, self.last_time, self.span = INFINITY, NAN, INFINITY
        self.random_state, self.failed = seed, NO_FAILURE

    cdef int recall(self, const uint8_t* triggered, const double* queue, Py_ssize_t n_doubles) noexcept nogil:
        cdef Py_ssize_t _
        memcpy(&self.triggered[0], triggered, self.n_events)
        self.n_queued = 0
        for _ in range(n_doubles // self.row_width):
            if new_row(self) == NULL:
                return self.fail(FULL, 0, 0, self.n_queued)
        if n_doubles:
            memcpy(self.queue, queue, n_doubles * sizeof(double))
        find_next_due(self)
        return 0

    cdef Py_ssize_t act(self, double time) noexcept nogil:
        cdef Py_ssize_t row, event
        if self.failed != NO_FAILURE or note_triggers(self, time) == FAILED:
            return FAILED
        if self.next_due > time:
            return NOTHING_DUE
        row = first_in_line(self, time)
        if row == FAILED:
            return FAILED
        event = <Py_ssize_t>self.queue[row * self.row_width + 1]
        self.n_in_a_row = self.n_in_a_row + 1 if time == self.last_time else 1
        self.last_time = time
        if self.n_in_a_row >= MOST_IN_A_ROW:
            return self.fail(CASCADE, event, 0, self.n_in_a_row)
        if self.actions[event].options.values_at_trigger:
            memcpy(self.values, self.queue + row * self.row_width, self.row_width * sizeof(double))
        else:
            evaluate(self, event, time)
        drop(self, row)
        find_next_due(self)
        return assign(self, event)

    cdef bint has_changed(self, const double* amounts, double time) noexcept nogil:
        self.triggers.evaluate(amounts, self.inputs, time, self.scratch, self.values)
        return first_doubtful(self, self.values, self.values) >= 0

    cdef bint may_change(self, const double* low, const double* high, double first, double last) noexcept nogil:
        self.triggers.enclose_over(low, high, self.inputs, first, last, self.scratch, self.values, self.highs)
        return first_doubtful(self, self.values, self.highs) >= 0

    cdef double quiet_until(self, double time) noexcept nogil:
        """Halves a stretch until bounds clear it or it is one step of floating point, and doubles it again.

        Stretches end just before any moment that a trigger names, which mostly spares the halving.
        """
        cdef double quiet = time, span = self.span, moment, following, last
        cdef Py_ssize_t _
        if not self.triggers.reads_time:
            return INFINITY
        moment = next_moment(self, time)
        for _ in range(BOUNDS_PER_SEARCH):
            following = nextafter(quiet, INFINITY)
            if quiet >= moment:
                moment = next_moment(self, quiet)
            last = min(quiet + span, nextafter(moment, -INFINITY), DBL_MAX)
            if following == INFINITY or last <= following and self.has_changed(self.amounts, following):
                self.span, self.n_crawls = INFINITY, 0
                return following
            if last <= following:
                quiet, span = following, max(span, 2 * (following - quiet))
            elif not self.may_change(self.amounts, self.amounts, following, last):
                quiet, span = last, 2 * span
            else:
                self.culprit = first_doubtful(self, self.values, self.highs)
                span = min(last - quiet, 16 * max(abs(quiet), 1.0)) / 2
                if self.has_changed(self.amounts, following):
                    span = 0
        self.span = span
        self.n_crawls = self.n_crawls + 1 if quiet - time <= CRAWL * abs(time) else 0
        if self.n_crawls >= MOST_CRAWLS:
            self.fail(UNDECIDED, self.culprit, 0, 0)
            return NAN
        return nextafter(quiet, INFINITY)

    cdef double uniform(self) noexcept nogil:
        return crn_next_uniform(&self.random_state)

    cdef Py_ssize_t fail(self, Failure failure, Py_ssize_t event, Py_ssize_t item, double value) noexcept nogil:
        self.failed, self.culprit, self.item, self.bad_value = failure, event, item, value
        return FAILED


cdef Py_ssize_t first_doubtful(Agenda self, const double* low, const double* high) noexcept nogil:
    """The first trigger that these bounds do not hold to its last value, or -1."""
    cdef Py_ssize_t event
    for event in range(self.n_events):
        if not (low[event] > 0 or high[event] < 0 if self.triggered[event] else low[event] == 0 == high[event]):
            return event
    return -1


cdef double next_moment(Agenda self, double time) noexcept nogil:
    cdef double moment = INFINITY
    cdef Py_ssize_t k
    self.moments.evaluate(self.amounts, self.inputs, time, self.scratch, self.values)
    for k in range(self.moments.n_outputs):
        if time < self.values[k] < moment:
            moment = self.values[k]
    return moment


cdef inline void evaluate(Agenda self, Py_ssize_t event, double time) noexcept nogil:
    (<Tape>self.actions[event].tape).evaluate(self.amounts, self.inputs, time, self.scratch, self.values)


cdef Py_ssize_t note_triggers(Agenda self, double time) noexcept nogil:
    cdef Py_ssize_t event, row
    cdef double* queued
    self.triggers.evaluate(self.amounts, self.inputs, time, self.scratch, self.highs)
    for event in range(self.n_events):
        if isnan(self.highs[event]):
            return self.fail(BAD_TRIGGER, event, 0, NAN)
        if self.triggered[event] == (self.highs[event] != 0):
            continue
        self.triggered[event] = not self.triggered[event]
        if self.triggered[event]:
            evaluate(self, event, time)
            if not self.values[0] >= 0:
                return self.fail(BAD_DELAY, event, 0, self.values[0])
            queued = new_row(self)
            if queued == NULL:
                return self.fail(FULL, event, 0, self.n_queued)
            memcpy(queued, self.values, self.row_width * sizeof(double))
            queued[0], queued[1] = time + self.values[0], event
            self.next_due = min(self.next_due, queued[0])
        elif not self.actions[event].options.persistent:
            for row in reversed(range(self.n_queued)):
                if self.queue[row * self.row_width + 1] == event:
                    drop(self, row)
            find_next_due(self)
    return 0


cdef Py_ssize_t first_in_line(Agenda self, double time) noexcept nogil:
    """The row of the event to carry out, among those that are due."""
    cdef Py_ssize_t row, event, first = -1, n_tied = 0
    cdef double highest = -INFINITY
    for row in range(self.n_queued):
        if self.queue[row * self.row_width] > time:
            continue
        event = <Py_ssize_t>self.queue[row * self.row_width + 1]
        if not self.actions[event].options.has_priority:
            first = row if first < 0 else first
            continue
        evaluate(self, event, time)
        if isnan(self.values[1]):
            return self.fail(BAD_PRIORITY, event, 0, NAN)
        if self.values[1] >= highest:
            n_tied = n_tied + 1 if self.values[1] == highest else 1
            highest = self.values[1]
            if n_tied == 1 or self.uniform() * n_tied < 1:
                first = row
    return first


cdef Py_ssize_t assign(Agenda self, Py_ssize_t event) noexcept nogil:
    """Sets an event's targets to `values`, and whatever is derived from them."""
    cdef const Action* action = &self.actions[event]
    cdef Py_ssize_t k, parameter
    self.set_parameters = False
    for k in range(action.n_targets):
        parameter = action.targets[k] - self.n_species
        if parameter >= 0:
            self.inputs[parameter], self.inputs[self.n_parameters + parameter] = self.values[2 + k], assigned
            self.set_parameters = True
        elif isfinite(self.values[2 + k]):
            self.amounts[action.targets[k]] = self.values[2 + k]
        else:
            return self.fail(BAD_AMOUNT, event, k, self.values[2 + k])
    if self.set_parameters:
        self.evaluator.evaluate(NULL, self.inputs, 0, self.scratch, self.values)
        memcpy(self.inputs, self.values, self.n_parameters * sizeof(double))
        for k in range(self.rate_index.shape[0]):
            self.rates[k] = self.values[self.n_parameters + self.rate_index[k]] * self.rate_factors[k]
            if not 0 <= self.rates[k] < INFINITY:
                return self.fail(BAD_RATE, event, k, self.rates[k])
    return event


cdef double* new_row(Agenda self) noexcept nogil:
    cdef double* larger
    if self.n_queued == self.capacity:
        if self.n_queued >= MOST_QUEUED:
            return NULL
        larger = <double*>realloc(self.queue, min(2 * self.capacity + 8, MOST_QUEUED) * self.row_width * sizeof(double))
        if larger == NULL:
            return NULL
        self.queue, self.capacity = larger, min(2 * self.capacity + 8, MOST_QUEUED)
    self.n_queued += 1
    return self.queue + (self.n_queued - 1) * self.row_width


cdef void drop(Agenda self, Py_ssize_t row) noexcept nogil:
    cdef double* own = self.queue + row * self.row_width
    self.n_queued -= 1
    memmove(own, own + self.row_width, (self.n_queued - row) * self.row_width * sizeof(double))


cdef void find_next_due(Agenda self) noexcept nogil:
    cdef Py_ssize_t row
    self.next_due = INFINITY
    for row in range(self.n_queued):
        self.next_due = min(self.next_due, self.queue[row * self.row_width])
