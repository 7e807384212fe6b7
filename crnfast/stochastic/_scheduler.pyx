"""Carries out a model's events in a stochastic run, and says how long the next can be left."""

from libc.float cimport DBL_MAX
from libc.math cimport INFINITY, floor, isnan, nextafter, rint
from libc.stdint cimport uint8_t
from libc.string cimport memcpy

from crnfast.model._agenda cimport BAD_COUNT, FAILED, NOTHING_DUE, Action
from crnfast.stochastic._compiled cimport CompiledNetwork
from crnfast.stochastic._stop cimport Condition

import numpy as np

from crnfast.stochastic._method import MAX_COUNT

# Events round amounts as `rounding.py` does. A run's last constant is the place of its rounding here.
ROUNDING_CODES = (None, "nearest", "random")
LARGEST_SILENT_CHANGE = 0.05

cdef double max_count = MAX_COUNT, largest_silent_change = LARGEST_SILENT_CHANGE


def triggers_of(CompiledNetwork compiled):
    return Condition(compiled.schedule.triggers, compiled)


def species_of_events(CompiledNetwork compiled):
    schedule = compiled.schedule
    read = [tape.species_read for tape in (schedule.triggers, *schedule.actions)]
    involved = np.unique(np.concatenate([*read, *schedule.targets]))
    return involved[involved < schedule.n_species]


cdef class Scheduler(Watch):
    """It watches for any change of a trigger, as a `Watch` does for its condition."""

    def __init__(self, State state):
        cdef Py_ssize_t n_reactions = state.network.n_reactions
        super().__init__(state.compiled.layout(triggers_of))
        self.state = state
        self.agenda = Agenda(state.compiled.schedule)
        self.involved = state.compiled.layout(species_of_events)
        self.amounts = np.zeros(state.network.n_species + 1)
        self.earlier_parameters = np.zeros(self.agenda.n_parameters + 1)
        self.agenda.amounts, self.agenda.rates = &self.amounts[0], state.rates
        self.agenda.inputs = state.rates + n_reactions
        self.multipliers = self.agenda.inputs + 2 * self.agenda.n_parameters
        self.rounding = self.multipliers + n_reactions

    cdef int start_with(self, bytes triggered, bytes queue) except -1:
        """Each run then begins from these. Without triggers, it begins afresh."""
        self.first_triggered, self.first_queue = triggered, queue
        self.first_triggered_data = <const char*>triggered if triggered else NULL
        self.first_queue_data, self.first_queue_size = queue, len(queue) // sizeof(double)
        return 0

    def parameters_now(self):
        return np.array([self.agenda.inputs[k] for k in range(self.agenda.n_parameters)])

    cdef void begin(self, uint64_t seed) noexcept nogil:
        self.agenda.begin(seed)
        if self.first_triggered_data != NULL:
            self.agenda.recall(
                <const uint8_t*>self.first_triggered_data, <const double*>self.first_queue_data, self.first_queue_size
            )

    cdef int attend(self, double time, Recorder recorder) except -1 nogil:
        """Carries out what is due, and returns the `Effect`. `recorder` may be None."""
        cdef Effect effect = UNCHANGED
        cdef Py_ssize_t event, k
        for k in range(self.involved.shape[0]):
            self.amounts[self.involved[k]] = self.state.counts[self.involved[k]]
        while True:
            if recorder is not None:
                memcpy(&self.earlier_parameters[0], self.agenda.inputs, self.agenda.n_parameters * sizeof(double))
            event = self.agenda.act(time)
            if event == NOTHING_DUE:
                break
            if event == FAILED or not make_whole(self, event):
                return BROKEN
            if recorder is not None:
                with gil:
                    note(self, event, time, recorder)
            take_up(self, event)
            effect = CHANGED
        self.time, self.next_stop = time, self.agenda.quiet_until(time)
        if isnan(self.next_stop):
            return BROKEN
        self.next_stop = min(self.next_stop, self.agenda.next_due)
        if effect == CHANGED and self.state.laws != NULL:
            self.state.compiled.laws.add_up(self.state.counts)
            self.state.take_parameters()
        return effect

    cdef bint is_false_throughout(self) noexcept nogil:
        cdef double last = min(nextafter(self.next_stop, -INFINITY), DBL_MAX)
        return not self.agenda.may_change(self.low, self.high, self.time, last)


cdef bint make_whole(Scheduler self, Py_ssize_t event) noexcept nogil:
    cdef const Action* action = &self.agenda.actions[event]
    cdef double amount, count
    cdef bint moves_far
    cdef Py_ssize_t k
    for k in range(action.n_targets):
        if action.targets[k] >= self.agenda.n_species:
            continue
        amount = self.amounts[action.targets[k]]
        count = rint(amount)
        if self.rounding[0] == 2:
            count = floor(amount) + (self.agenda.uniform() < amount - floor(amount))
        moves_far = not self.rounding[0] and abs(count - amount) > largest_silent_change * amount
        if amount < 0 or count >= max_count or moves_far:
            self.agenda.fail(BAD_COUNT, event, k, amount)
            return False
        self.amounts[action.targets[k]] = count
    return True


cdef void take_up(Scheduler self, Py_ssize_t event) noexcept nogil:
    cdef double* rates = self.state.rates
    cdef const Action* action = &self.agenda.actions[event]
    cdef Py_ssize_t k
    for k in range(action.n_targets):
        if action.targets[k] < self.agenda.n_species:
            self.state.counts[action.targets[k]] = <int64_t>self.amounts[action.targets[k]]
    for k in range(self.state.network.n_reactions if self.agenda.set_parameters else 0):
        rates[k] *= self.multipliers[k]


cdef int note(Scheduler self, Py_ssize_t event, double time, Recorder recorder) except -1:
    cdef const Action* action = &self.agenda.actions[event]
    cdef Py_ssize_t k, target
    species, parameters = {}, {}
    for k in range(action.n_targets):
        target = action.targets[k]
        if target < self.agenda.n_species and self.amounts[target] != self.state.counts[target]:
            species[target] = self.amounts[target] - self.state.counts[target]
    for k in range(self.agenda.n_parameters if self.agenda.set_parameters else 0):
        if self.agenda.inputs[k] != self.earlier_parameters[k]:
            parameters[k] = self.agenda.inputs[k]
    recorder.note_change(time, self.agenda.schedule.names[event], species, parameters)
    return 0
