"""Finds the first time within an integrator's step at which a trigger changes, and has events carried out.

Interval bounds on the step's polynomial clear whole stretches, so a trigger that is true only briefly is found.
"""

import numpy as np

from libc.math cimport INFINITY, NAN, fabs, isnan, nextafter
from libc.stdint cimport uint8_t

from crnfast._runtime._arrays cimport doubles, integers
from crnfast.model._agenda cimport FAILED


cdef enum:
    N_COEFFICIENTS = 6  # BDF's order is at most 5.
    # Bounds cannot clear a trigger such as A > B while A equals B. After so many, the rest of the step is
    # only sampled, at this many points.
    MOST_BOUNDS = 1000
    N_SAMPLES = 64
    # Times pile up if an event's gaps have shrunk this many times in a row, by this factor in all,
    SHORTER_GAPS = 4
    SHRINKAGE = 1000000
    # or if this many events in a row have each come within an instant of the last.
    MOST_INSTANTS = 1000

cdef double INSTANT_SHARE = 1e-11, LEAST_INSTANT = 1e-200


cdef class Events:
    def __init__(self, schedule, state, inputs, rates, seed, memory):
        """Events change the three arrays in place."""
        self.agenda = Agenda(schedule)
        self.agenda.amounts = doubles(state, schedule.n_species)
        self.agenda.inputs = doubles(inputs, 2 * schedule.n_parameters)
        self.agenda.rates = doubles(rates, len(schedule.rate_index))
        self.agenda.begin(seed)
        if memory is not None and memory.events:
            queue = np.frombuffer(memory.queue)
            self.agenda.recall(<const uint8_t*> <bytes> memory.triggered, doubles(queue, 0), len(queue))

        watched = schedule.triggers.species_read
        self.watched, self.n_watched = integers(watched), len(watched)
        numbers = np.zeros(2 * len(state) + N_COEFFICIENTS * len(watched))
        rhythms = np.zeros(self.agenda.n_events * sizeof(Rhythm) // sizeof(double))
        self.arrays = state, inputs, rates, watched, numbers, rhythms
        self.low = doubles(numbers, 0)
        self.high = self.low + self.agenda.n_species
        self.polynomials = self.high + self.agenda.n_species
        self.rhythms = <Rhythm*> doubles(rhythms, 0)
        for event in range(self.agenda.n_events):
            self.rhythms[event] = Rhythm(-INFINITY, 0, 0, 0)
        self.last_time, self.piled_up = -INFINITY, -1

    cdef Py_ssize_t act(self, double time) noexcept nogil:
        """As `Agenda.act`."""
        cdef Py_ssize_t event = self.agenda.act(time)
        if event >= 0 and self.is_piling_up(event, time):
            self.piled_up = event
            return FAILED
        return event

    cdef bint is_piling_up(self, Py_ssize_t event, double time) noexcept nogil:
        """Past such a time, as when a bouncing ball comes to rest, the model says nothing."""
        cdef bint is_instant = time - self.last_time < INSTANT_SHARE * fabs(time) + LEAST_INSTANT
        if time > self.last_time:
            self.n_instants = self.n_instants + 1 if is_instant else 0
            self.last_time = time
        cdef Rhythm* rhythm = &self.rhythms[event]
        cdef double gap = time - rhythm.last_time
        if gap > 0:
            if gap < rhythm.gap < INFINITY:
                rhythm.n_shorter += 1
            else:
                rhythm.n_shorter, rhythm.first_gap = 0, gap
            rhythm.last_time, rhythm.gap = time, gap
        return self.n_instants >= MOST_INSTANTS or (
            rhythm.n_shorter >= SHORTER_GAPS and rhythm.gap * <double> SHRINKAGE < rhythm.first_gap
        )

    cdef double next_stop(self, double time) noexcept nogil:
        """The next time at which `act` must be called whatever the amounts do, or NaN on failure."""
        cdef double stop = INFINITY if self.n_watched else self.agenda.quiet_until(time)
        return stop if isnan(stop) else min(stop, self.agenda.next_due)

    cdef void anchor(self, const double* x) noexcept nogil:
        """Notes the amounts before a step.

        The polynomials start from exactly these. CVODE's own are written from the step's end, and their rounding
        could put an amount that has just crossed a threshold back over it.
        """
        cdef Py_ssize_t i
        for i in range(self.n_watched):
            self.polynomials[i * N_COEFFICIENTS] = x[self.watched[i]]

    cdef double first_change(self, System system, double start, double quiet, double end) noexcept nogil:
        """The first time after `quiet` and up to `end` with a changed trigger, or NaN.

        The last step began at `start` on the system's clock, and the system's state is that at `end`.
        """
        if not self.n_watched:
            return NAN
        cdef bint is_found = self.agenda.has_changed(system.state, end)
        cdef double width = end - quiet, coarse = width / <double> N_SAMPLES, factorial = 1, last
        cdef Py_ssize_t i, k, n_bounds = 0
        cdef int order = 0
        self.origin, self.start = system.origin, start
        system.api.CVodeGetLastOrder(system.cvode, &order)
        for k in range(1, N_COEFFICIENTS):
            factorial *= k
            if k <= order:
                system.api.CVodeGetDky(system.cvode, start, k, system.sample)
            for i in range(self.n_watched):
                self.polynomials[i * N_COEFFICIENTS + k] = system.between[self.watched[i]] / factorial * (k <= order)

        while quiet < end:
            last = min(max(quiet + width, nextafter(quiet, INFINITY)), end)
            if last < end and self.has_changed(last):
                end, is_found = last, True
            if last == nextafter(quiet, INFINITY):
                quiet, width = last, 2 * (last - quiet)
            elif is_found and last == end:
                width = (last - quiet) / 2
            elif n_bounds >= MOST_BOUNDS:
                quiet, width = last, coarse
            elif self.may_change(quiet, last):
                n_bounds, width = n_bounds + 1, (last - quiet) / 2
            else:
                quiet, width = last, 2 * width
        return end if is_found else NAN

    cdef void place(self, double time, double* x) noexcept nogil:
        """Sets the amounts that triggers read to their values at a time within the step."""
        cdef double elapsed = max(time - self.origin - self.start, 0)
        cdef Py_ssize_t i
        for i in range(self.n_watched):
            x[self.watched[i]] = value_at(self.polynomials + i * N_COEFFICIENTS, elapsed)

    cdef bint has_changed(self, double time) noexcept nogil:
        self.place(time, self.low)
        return self.agenda.has_changed(self.low, time)

    cdef bint may_change(self, double first, double last) noexcept nogil:
        cdef double a = max(first - self.origin - self.start, 0), b = max(last - self.origin - self.start, 0)
        cdef Py_ssize_t i
        for i in range(self.n_watched):
            bound(self.polynomials + i * N_COEFFICIENTS, a, b, &self.low[self.watched[i]], &self.high[self.watched[i]])
        return self.agenda.may_change(self.low, self.high, first, last)


cdef inline double value_at(const double* polynomial, double s) noexcept nogil:
    cdef double value = 0
    cdef Py_ssize_t k
    for k in reversed(range(N_COEFFICIENTS)):
        value = value * s + polynomial[k]
    return value


cdef inline void bound(const double* polynomial, double a, double b, double* low, double* high) noexcept nogil:
    """From the expansion about the middle, or from the two ends where that shows that the slope keeps its sign."""
    cdef double[N_COEFFICIENTS] about
    cdef double middle = (a + b) / 2, radius = (b - a) / 2, reach = 0, bend = 0
    cdef Py_ssize_t j, k
    for k in range(N_COEFFICIENTS):
        about[k] = polynomial[k]
    for j in range(N_COEFFICIENTS - 1):
        for k in reversed(range(j, N_COEFFICIENTS - 1)):
            about[k] += middle * about[k + 1]
    for k in reversed(range(2, N_COEFFICIENTS)):
        reach = (reach + fabs(about[k])) * radius
        bend = (bend + k * fabs(about[k])) * radius
    if bend <= fabs(about[1]):
        a, b = value_at(polynomial, a), value_at(polynomial, b)
        low[0], high[0] = min(a, b), max(a, b)
    else:
        reach = (reach + fabs(about[1])) * radius
        low[0], high[0] = about[0] - reach, about[0] + reach
