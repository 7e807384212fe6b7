"""The part of a trace's log-likelihood that comes from reactions with rate laws."""

from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport INFINITY, fabs, log
from libc.stdint cimport int32_t, uint32_t

from crnfast.expr._tape cimport Tape
from crnfast.inference._exposures cimport Structure

import numpy as np

cdef double TOLERANCE = 1e-10  # Of the integral of the total propensity over one piece of time.
cdef int MOST_HALVINGS = 50
cdef Py_ssize_t WORK_IN_TURN = 1 << 22


cdef class LawWalk:
    """`faulty` is a reaction whose law was negative or not finite, or else -1."""

    cdef readonly Py_ssize_t faulty
    cdef Structure network
    cdef Tape tape
    cdef const int32_t[::1] law_index
    cdef const double[::1] parameters, rates
    cdef Py_ssize_t[::1] reactions
    cdef double[::1] state, factors, scratch, laws, highs
    cdef Py_ssize_t work

    def __init__(self, Structure network, Tape tape, law_index, parameters, rates, state):
        self.network, self.tape, self.law_index, self.rates = network, tape, law_index, rates
        self.parameters, self.state = np.append(parameters, 0), np.append(state, 0)
        self.reactions = np.flatnonzero(law_index >= 0)
        self.factors, self.scratch = np.empty(len(self.reactions)), np.empty(tape.n_scratch + 1)
        self.laws, self.highs = np.empty((2, tape.n_outputs))
        self.faulty = -1

    def run(self, const uint32_t[::1] events, const double[::1] times, double t_start, double t_end):
        """The logarithms of the events' laws, less the integral of these reactions' propensities."""
        cdef Py_ssize_t i, k, r, n = len(events)
        cdef double time, last, result = 0
        with nogil:
            for i in range(n + 1):
                time = times[i] if i < n else t_end
                for k in range(self.reactions.shape[0]):
                    r = self.reactions[k]
                    self.factors[k] = self.rates[r] * self.network.monomial(r, &self.state[0])
                if self.tape.reads_time:
                    result -= self.integral(t_start, time, MOST_HALVINGS)
                last = self.total(time)
                if not self.tape.reads_time:
                    result -= last * (time - t_start)
                if i == n or self.faulty >= 0:
                    break
                r, t_start = events[i], time
                if self.law_index[r] >= 0:
                    # The law of an event that lacked its reactants may be anything.
                    result += log(self.laws[self.law_index[r]]) if self.laws[self.law_index[r]] > 0 else -INFINITY
                for k in range(self.network.change_start[r], self.network.change_start[r + 1]):
                    self.state[self.network.changed[k]] += self.network.amounts[k]
        return result

    cdef double total(self, double time) except? -1 nogil:
        cdef Py_ssize_t k
        cdef double law, result = 0
        self.work += self.reactions.shape[0] + self.tape.n_scratch
        if self.work > WORK_IN_TURN:
            self.work = 0
            with gil:
                PyErr_CheckSignals()
        self.tape.evaluate(&self.state[0], &self.parameters[0], time, &self.scratch[0], &self.laws[0])
        for k in range(self.reactions.shape[0]):
            if self.factors[k]:
                law = self.laws[self.law_index[self.reactions[k]]]
                if 0 <= law < INFINITY:
                    result += self.factors[k] * law
                else:
                    self.faulty = self.reactions[k]
        return result

    cdef double swing(self, double first, double last) noexcept nogil:
        """A bound on how much the total can vary between two times."""
        cdef Py_ssize_t k, law
        cdef double result = 0
        self.tape.enclose_over(
            &self.state[0], &self.state[0], &self.parameters[0], first, last, &self.scratch[0], &self.laws[0],
            &self.highs[0]
        )
        for k in range(self.reactions.shape[0]):
            if self.factors[k]:
                law = self.law_index[self.reactions[k]]
                result += self.factors[k] * (self.highs[law] - self.laws[law])
        return result

    cdef double integral(self, double first, double last, int halvings) except? -1 nogil:
        """Boole's rule, halved until Simpson's agrees and the bounds leave no room for an unseen pulse."""
        cdef double y[5]
        cdef double span = last - first, low = INFINITY, high = 0, swing = self.swing(first, last)
        cdef int i
        for i in range(5):
            y[i] = self.total(first + span * i / 4)
            low, high = min(low, y[i]), max(high, y[i])
        cdef double error = span * fabs(y[0] - 4 * y[1] + 6 * y[2] - 4 * y[3] + y[4]) / 180
        cdef bint unseen = swing > 8 * (high - low) and swing * span > 100 * TOLERANCE
        if halvings and self.faulty < 0 and (error > TOLERANCE * max(1, high * span) or unseen):
            span = first + span / 2
            return self.integral(first, span, halvings - 1) + self.integral(span, last, halvings - 1)
        return span * (7 * (y[0] + y[4]) + 32 * (y[1] + y[3]) + 12 * y[2]) / 90
