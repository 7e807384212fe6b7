"""Rate laws as the SSA methods evaluate them: one at a time, and from memory where that can be done."""

from libc.math cimport sqrt
from libc.string cimport memcmp, memcpy, memset

from crnfast._runtime._arrays cimport integers
from crnfast.expr._tape cimport CRN_SPECIES, CRN_TIME, CRN_WEIGHTED_SUM, crn_instruction, crn_tape_value

import numpy as np


cdef extern from "operations.h":
    const int* crn_operation_arities


cdef Py_ssize_t MOST_ENTRIES = 2**17  # For all the laws of a run.
# By the number of inputs. The place values are odd, and spread the counts that a run visits over the entries.
cdef tuple ENTRIES = (1, 2**10, 2**12, 2**12)
cdef tuple LIMITS = (2**47, 2**47, 2**23, 2**15)
cdef tuple PLACE_VALUES = ((1, 0, 0), (1, 0, 0), (1, 2**23 + 67, 0), (1, 2**15 + 17, 2**31 + 273))

# Work, in the units of _auto.pyx.
cdef double MISS_COST = 20, STEP_COST = 3


cdef class LawTable:
    """What each law reads and which instructions it needs. `n_species` includes the sums."""

    def __init__(self, source, Py_ssize_t n_species):
        cdef Tape tape = source.tape
        cdef Py_ssize_t index
        self.source, self.n_species, self.n_parameters = source, n_species, source.n_parameters
        self.sum_start, self.sum_species, self.sum_weights = source.sums
        self.arena = Arena()
        cdef crn_law* laws = <crn_law*>self.arena.claim(tape.n_outputs * sizeof(crn_law))
        all_steps, all_inputs, readers = [], [], []
        for index in range(tape.n_outputs):
            steps, inputs = needs(&tape.code, tape.outputs[index])
            laws[index].output = tape.outputs[index]
            laws[index].reads_time = CRN_TIME in [tape.code.instructions[i].opcode for i in steps]
            laws[index].first_step, laws[index].n_steps = len(all_steps), len(steps)
            laws[index].first_input, laws[index].n_inputs = len(all_inputs), len(inputs)
            self.n_entries += plan_keys(&laws[index], inputs, n_species, self.n_entries, tape.n_outputs)
            all_steps += steps
            all_inputs += inputs
            readers += [index] * len(inputs)

        steps, inputs = np.array(all_steps, np.int32), np.array(all_inputs, np.int32)
        self.reader_start, self.readers = grouped(inputs, np.array(readers, np.int32), n_species)
        reactions = np.flatnonzero(source.law_of >= 0).astype(np.int32)
        reaction_start, reactions = grouped(source.law_of[reactions], reactions, tape.n_outputs)
        self.owners = steps, inputs, reaction_start, reactions
        self.table = crn_law_table(
            tape.code, laws, integers(inputs), integers(steps), integers(source.law_of), integers(reaction_start),
            integers(reactions), tape.n_outputs
        )

    cdef void add_up(self, int64_t* counts) noexcept nogil:
        """Sets the sums from the species."""
        cdef Py_ssize_t n_sums = self.sum_start.shape[0] - 1, index, k
        cdef double total
        for index in range(n_sums):
            total = 0
            for k in range(self.sum_start[index], self.sum_start[index + 1]):
                total += <double>self.sum_weights[k] * counts[self.sum_species[k]]
            counts[self.n_species - n_sums + index] = <int64_t>min(total, 2.0**62)

    cdef double cost(self, Py_ssize_t index, const int64_t* counts) noexcept nogil:
        """The likely work of a value after an input has changed. Real misses would depend on earlier runs."""
        cdef const crn_law* law = &self.table.laws[index]
        cdef double visited = 1  # If each input wanders as a Poisson count does.
        cdef Py_ssize_t k
        for k in range(min(law.n_inputs, CRN_KEY_INPUTS)):
            visited *= 1 + 3 * sqrt(counts[law.digits[k]])
        cdef double misses = min(visited / (law.entry_mask + 1), 1.0) if law.limit else 1
        return misses * (MISS_COST + STEP_COST * (law.n_steps + law.n_inputs))


cdef tuple needs(const crn_tape* tape, int32_t output):
    """The instructions that vary and lead to a register, and the species that they read."""
    cdef const crn_instruction* step
    cdef Py_ssize_t k
    steps, inputs, pending = set(), set(), [output]
    while pending:
        register = pending.pop()
        if register < tape.n_invariant or register in steps:
            continue
        steps.add(register)
        step = &tape.instructions[<Py_ssize_t>register]
        if step.opcode == CRN_SPECIES:
            inputs.add(step.a)
        elif step.opcode == CRN_WEIGHTED_SUM:
            for k in range(step.a, step.b):
                inputs.add(tape.term_species[k])
        elif step.opcode >= 0:
            pending += (step.a, step.b, step.c)[:crn_operation_arities[step.opcode]]
    return sorted(steps), sorted(inputs)


cdef Py_ssize_t plan_keys(crn_law* law, list inputs, Py_ssize_t one, Py_ssize_t first, Py_ssize_t n_laws) except -1:
    """Returns how many entries the law has. One of too many inputs has none, and its limit stays 0."""
    cdef Py_ssize_t k, size
    for k in range(CRN_KEY_INPUTS):
        law.digits[k] = inputs[k] if k < len(inputs) else one
    if len(inputs) > CRN_KEY_INPUTS:
        return 0
    size = ENTRIES[len(inputs)]
    while size > 1 and size * n_laws > MOST_ENTRIES:
        size //= 2
    law.place_values, law.limit = PLACE_VALUES[len(inputs)], LIMITS[len(inputs)]
    law.first_entry, law.entry_mask = first, size - 1
    return size


def grouped(keys, values, n_keys):
    """Where each key's values start, and the values in the order of their keys."""
    start = np.cumsum(np.bincount(keys + 1, minlength=n_keys + 1), dtype=np.int32)
    return start, values[np.argsort(keys, kind="stable")]


cdef class LawMemory:
    """One run's registers and remembered values."""

    def __cinit__(self, LawTable shared):
        self.shared = shared
        self.arena = Arena()
        self.laws.table = shared.table
        self.laws.entries = <crn_law_entry*>self.arena.claim(shared.n_entries * sizeof(crn_law_entry))
        self.laws.amounts = <double*>self.arena.claim(shared.n_species * sizeof(double))
        self.laws.registers = <double*>self.arena.claim(shared.table.tape.n_instructions * sizeof(double))
        self.laws.intervals = <crn_interval*>self.arena.claim(shared.table.tape.n_instructions * sizeof(crn_interval))
        self.parameters = <double*>self.arena.claim(shared.n_parameters * sizeof(double))

    cdef void take_parameters(self, const double* parameters) noexcept nogil:
        cdef const crn_tape* tape = &self.laws.table.tape
        cdef size_t n_bytes = self.shared.n_parameters * sizeof(double)
        cdef Py_ssize_t i
        if self.laws.era and memcmp(self.parameters, parameters, n_bytes) == 0:
            return
        memcpy(self.parameters, parameters, n_bytes)
        for i in range(tape.n_invariant):
            self.laws.registers[i] = crn_tape_value(tape, i, NULL, parameters, 0, self.laws.registers)
            self.laws.intervals[i] = crn_interval(self.laws.registers[i], self.laws.registers[i])
        self.forget()

    cdef void take_times(self, crn_interval times) noexcept nogil:
        self.laws.times = times
        self.forget()

    cdef void forget(self) noexcept nogil:
        self.laws.era += <uint64_t>1 << CRN_KEY_BITS
        if self.laws.era == 0:
            memset(self.laws.entries, 0, self.shared.n_entries * sizeof(crn_law_entry))
            self.laws.era = <uint64_t>1 << CRN_KEY_BITS
