# distutils: sources = csrc/simd/variates.c
"""The one driver: it has a run's method fire events, and stops, samples and records."""

from libc.float cimport DBL_MAX
from libc.math cimport INFINITY, isnan
from libc.stdint cimport INT64_MAX, int64_t
from posix.time cimport CLOCK_MONOTONIC, clock_gettime, timespec

from crnfast._runtime._arrays cimport doubles
from crnfast.stochastic._run cimport Run
from crnfast.stochastic._sampler cimport Sampler
from crnfast.stochastic._ssa cimport (
    CRN_AT_TIME, CRN_BLOCK, CRN_EXHAUSTED, CRN_NOT_FINITE, crn_limits, crn_stream, crn_stream_next_block
)
from crnfast.stochastic._stop cimport Watch
from crnfast.trace._recorder cimport Recorder

cdef enum Outcome:
    UNFINISHED, T_END, MAX_EVENTS, STOP_WHEN, EXHAUSTED
    COUNT_OVERFLOW, PROPENSITY_OVERFLOW, CLOCK_OVERFLOW, EXPLOSION, UNDEFINED_CONDITION

OUTCOMES = (
    None, "t_end", "max_events", "stop_when", "exhausted",
    "count_overflow", "propensity_overflow", "clock_overflow", "explosion", "undefined_condition",
)

# The driver hands back to Python this often, for Ctrl-C and progress. Pauses do not change a run.
cdef double TURN_SECONDS = 0.05
cdef int STEPS_PER_LOOK_AT_CLOCK = 8

# A run explodes if it has fired this many events, each of its last doublings of that number took about
# no longer than the one before, and at that pace it would pass 2^53 events before its end.
cdef int64_t EXPLOSION_EVENTS = 2**28
cdef int EXPLOSION_DOUBLINGS = 4, DOUBLINGS_OUT_OF_REACH = 25
cdef double STEADY_PACE = 1.1


cdef struct Pace:
    int64_t next_doubling
    double time, duration  # Of the last doubling.
    int n_steady


cdef class Driver:
    """Takes a run to the first of its limits."""

    cdef Run run
    cdef Sampler sampler
    cdef Watch watch
    cdef Recorder recorder
    cdef double t_end
    cdef double record_from  # Infinite if the recorder has begun, or there is none.
    cdef double settled  # No event is still to come at or before this time.
    cdef int64_t max_events
    cdef readonly int64_t n_events
    cdef crn_limits limits
    cdef Pace pace
    cdef Outcome outcome

    def __init__(
        self, Run run, double t_end, max_events, Sampler sampler, Watch watch, Recorder recorder, double record_from
    ):
        self.run = run
        self.sampler = sampler
        self.watch = watch
        self.recorder = recorder
        self.t_end = t_end
        self.settled = run.position.time
        self.record_from = record_from if recorder is not None and record_from > run.position.time else INFINITY
        self.max_events = INT64_MAX if max_events is None else max_events
        self.pace = Pace(2**16 if max_events is None else INT64_MAX, run.position.time, 0, 0)
        self.limits.watched = run.state.compiled.unwatched if watch is None else &watch.condition.watched[0]
        self.limits.watched_events = INT64_MAX if watch is None else 0

    def take_turn(self):
        """Works for a moment, and returns why the run ended, or None if it has not."""
        cdef bint done
        with nogil:
            done = self.work()
        return OUTCOMES[self.outcome] if done else None

    def write_sample(self, row):
        """Writes the outputs for the run as it is now."""
        self.sampler.write(doubles(row, self.sampler.n_columns), self.run.state.counts, self.run.position.time)

    cdef bint work(self) except -1 nogil:
        cdef double deadline = 0
        cdef int64_t n_steps = 0
        while True:
            if not self.sampler.take(self.run.state.counts, self.settled):
                if self.outcome != UNFINISHED:
                    self.sampler.blank_the_rest()
                    self.begin_recording()
                    return True
                self.outcome = <Outcome>self.step()
                if self.outcome != UNFINISHED:
                    self.settled = self.run.position.time
            n_steps += 1
            if n_steps % STEPS_PER_LOOK_AT_CLOCK == 0:
                if deadline == 0:
                    deadline = seconds() + TURN_SECONDS
                elif seconds() > deadline:
                    return False

    cdef int step(self) except -1 nogil:
        """Fires events up to the next thing that needs attention."""
        cdef crn_stream* stream = self.run.state.stream
        cdef int status, first
        cdef double value
        if self.limits.watched_events == 0:
            value = self.watch.value(self.run.state.counts)
            if value != 0:
                return UNDEFINED_CONDITION if isnan(value) else STOP_WHEN
            self.limits.watched_events = self.watch.events_until_check(self.run.state.counts)
        if self.n_events == self.max_events:
            return MAX_EVENTS
        if self.n_events >= self.pace.next_doubling and self.explodes():
            return EXPLOSION
        if self.run.position.safe_events == 0:
            self.run.position.safe_events = self.run.state.events_before_overflow()
            if self.run.position.safe_events == 0:
                return COUNT_OVERFLOW
        if stream.n_used == CRN_BLOCK:
            self.run.method.review()
            crn_stream_next_block(stream, self.run.state.isa)

        self.limits.time = min(self.t_end, self.sampler.next_time(), self.record_from, DBL_MAX)
        self.limits.events = min(self.max_events - self.n_events, self.run.position.safe_events)
        first = stream.n_fired
        status = self.run.method.advance(&self.limits)
        if stream.n_fired > first:
            self.account(first, stream.n_fired - first)

        if status == CRN_AT_TIME:
            return self.reach_time_limit()
        if status == CRN_EXHAUSTED:
            if self.t_end < INFINITY:
                self.run.position.time = self.t_end
            return EXHAUSTED
        return PROPENSITY_OVERFLOW if status == CRN_NOT_FINITE else UNFINISHED

    cdef int account(self, int first, int n_events) except -1 nogil:
        cdef crn_stream* stream = self.run.state.stream
        self.n_events += n_events
        self.run.position.n_events += n_events
        self.run.position.safe_events -= n_events
        self.run.position.time = stream.times[first + n_events - 1]
        if self.recorder is not None and self.record_from == INFINITY:
            self.recorder.append(stream.events + first, stream.times + first, n_events)
        return 0

    cdef int reach_time_limit(self) except -1 nogil:
        cdef bint ends = self.limits.time == self.t_end
        # A rejection method may not have noticed yet that nothing can fire.
        if self.t_end == INFINITY and not self.run.state.can_fire():
            return EXHAUSTED
        if self.limits.time == DBL_MAX and not ends:
            return CLOCK_OVERFLOW
        self.settled = self.run.position.time = self.limits.time
        if self.limits.time == self.record_from:
            self.begin_recording()
        if ends:
            return T_END if self.run.state.can_fire() else EXHAUSTED
        return UNFINISHED

    cdef int begin_recording(self) except -1 nogil:
        if self.record_from < INFINITY:
            with gil:
                self.recorder.begin(min(self.record_from, self.run.position.time), self.run.counts())
            self.record_from = INFINITY
        return 0

    cdef bint explodes(self) noexcept nogil:
        cdef double time = self.run.position.time, duration = time - self.pace.time
        cdef int n_steady = self.pace.n_steady + 1 if duration <= STEADY_PACE * self.pace.duration else 0
        self.pace = Pace(2 * self.pace.next_doubling, time, duration, n_steady)
        return (
            self.n_events >= EXPLOSION_EVENTS
            and n_steady >= EXPLOSION_DOUBLINGS
            and self.t_end - time > DOUBLINGS_OUT_OF_REACH * duration
        )


cdef double seconds() noexcept nogil:
    cdef timespec now
    clock_gettime(CLOCK_MONOTONIC, &now)
    return now.tv_sec + 1e-9 * now.tv_nsec
