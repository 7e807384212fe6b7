"""Looks ahead at the parts of laws that read only the time, for the times that a step must not pass.

An integrator sees a law only at the ends of its steps. So a step has to end wherever a switch jumps, and
on every pulse that would not show at the ends. Interval bounds tell where there can be neither.
"""

import numpy as np

from libc.math cimport INFINITY, NAN, fabs, fmax, fmin, isnan

from crnfast._runtime._arrays cimport doubles


cdef enum:
    # Where the bounds are too loose to rule a pulse out, the search ends after this many pieces.
    MOST_PIECES = 4096

# A pulse passes the values at both ends by more than these shares of their distance and of their size.
cdef double SHARE_OF_RANGE = 0.05, SHARE_OF_SIZE = 1e-7


cdef class Lookahead:
    def __init__(self, Tape tape, Py_ssize_t n_switches, parameters):
        cdef Py_ssize_t n = tape.n_outputs
        self.tape, self.n_switches = tape, n_switches
        self.arrays = parameters, np.empty(6 * n + tape.n_scratch + 2 * MOST_PIECES)
        self.parameters = doubles(parameters, 0)
        self.at_start = doubles(self.arrays[1], 0)
        self.values = self.at_start + n
        self.floor = self.values + n
        self.ceiling = self.floor + n
        self.low = self.ceiling + n
        self.high = self.low + n
        self.scratch = self.high + n
        self.queue = self.scratch + tape.n_scratch

    cdef Stretch next(self, double start, double end) noexcept nogil:
        """The stretch that begins at `start`, and ends at `end` if it can."""
        cdef double last, middle, found
        self.tape.evaluate(NULL, self.parameters, start, self.scratch, self.at_start)
        while True:
            last = end
            if self.has_switched(end):
                last = start
                middle = last + (end - last) / 2
                while last < middle < end:
                    if self.has_switched(middle):
                        end = middle
                    else:
                        last = middle
                    middle = last + (end - last) / 2
            found = self.excursion(start, last)
            if isnan(found):
                return Stretch(end, last)
            end = found

    cdef bint has_switched(self, double time) noexcept nogil:
        self.tape.evaluate(NULL, self.parameters, time, self.scratch, self.values)
        return differ(self.at_start, self.values, self.n_switches)

    cdef double excursion(self, double start, double end) noexcept nogil:
        """A time in between at which a switch differs or a pulse stands out, or NaN. Searches breadth first."""
        cdef Py_ssize_t i, taken = 0, n_pieces = 1
        cdef double a, b, middle, margin
        self.has_switched(end)
        for i in range(self.tape.n_outputs):
            a, b = self.at_start[i], self.values[i]
            margin = SHARE_OF_RANGE * fabs(a - b) + SHARE_OF_SIZE * fabs(a) if i >= self.n_switches else 0
            if margin < INFINITY and a == a:
                self.floor[i], self.ceiling[i] = fmin(a, b) - margin, fmax(a, b) + margin
            else:
                self.floor[i] = self.ceiling[i] = NAN
        self.queue[0], self.queue[1] = start, end
        while taken < n_pieces:
            a, b = self.queue[2 * taken], self.queue[2 * taken + 1]
            taken += 1
            middle = a + (b - a) / 2
            self.tape.enclose_over(NULL, NULL, self.parameters, a, b, self.scratch, self.low, self.high)
            if not a < middle < b or not self.strays(self.low, self.high):
                continue
            self.has_switched(middle)
            if self.strays(self.values, self.values):
                return middle
            if n_pieces + 2 <= MOST_PIECES:
                self.queue[2 * n_pieces], self.queue[2 * n_pieces + 1] = a, middle
                self.queue[2 * n_pieces + 2], self.queue[2 * n_pieces + 3] = middle, b
                n_pieces += 2
        return NAN

    cdef bint strays(self, const double* low, const double* high) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(self.tape.n_outputs):
            if not isnan(self.floor[i]) and not (self.floor[i] <= low[i] and high[i] <= self.ceiling[i]):
                return True
        return False
