# distutils: depends = csrc/operations.h
"""Straight-line programs that evaluate expressions at a point, or bound them over a box."""

import numpy as np

from cpython.mem cimport PyMem_Free, PyMem_Malloc
from libc.math cimport INFINITY, NAN

from crnfast._runtime._arrays cimport doubles, integers


cdef extern from "operations.h" nogil:
    ctypedef struct crn_interval:
        double low, high

    enum: CRN_N_OPERATIONS
    const char** crn_operation_names
    const int* crn_operation_arities
    crn_interval crn_span(double a, double b)
    double crn_operation_value(int operation, double a, double b, double c)
    crn_interval crn_operation_bounds(int operation, crn_interval a, crn_interval b, crn_interval c)


# The opcodes that read inputs. Those from 0 up are the rows of the table of operations.
cpdef enum Load:
    CONSTANT = -1
    SPECIES = -2
    PARAMETER = -3
    TIME = -4
    WEIGHTED_SUM = -5  # Of terms a to b.


OPCODES = {crn_operation_names[i].decode(): i for i in range(CRN_N_OPERATIONS)}
ARITIES = {name: crn_operation_arities[opcode] for name, opcode in OPCODES.items()}


cdef class Tape:
    """Compiled expressions, made by `TapeBuilder`. Immutable, so threads can share one."""

    def __cinit__(self, instructions, constants, term_species, term_weights, outputs):
        code = np.array(instructions, np.int32).reshape(-1)
        self.arrays = (
            code,
            np.array(constants, np.float64),
            np.array(term_species, np.int32),
            np.array(term_weights, np.float64),
            np.array(outputs, np.int32),
        )
        self.instructions = <const Instruction*> integers(self.arrays[0])
        self.constants = doubles(self.arrays[1], 0)
        self.term_species = integers(self.arrays[2])
        self.term_weights = doubles(self.arrays[3], 0)
        self.outputs = integers(self.arrays[4])
        self.n_instructions = len(code) // 4
        self.n_outputs = len(outputs)
        self.n_scratch = 2 * self.n_instructions

        opcodes, operands = code[0::4], code[1::4]
        read = np.concatenate([operands[opcodes == <int> SPECIES], self.arrays[2]])
        self.species_read = np.flatnonzero(np.bincount(read)).astype(np.int32)
        self.species_read.flags.writeable = False
        self.reads_time = (opcodes == <int> TIME).any()
        self.n_species = read.max(initial=-1) + 1
        self.n_parameters = operands[opcodes == <int> PARAMETER].max(initial=-1) + 1

    def __reduce__(self):
        return Tape, self.arrays

    def __repr__(self):
        return f"<Tape: {self.n_outputs} outputs, {self.n_instructions} instructions>"

    def __call__(self, species, parameters, double time=0.0):
        """The outputs, from contiguous float64 arrays of amounts and parameter values."""
        cdef const double* x = doubles(species, self.n_species)
        cdef const double* p = doubles(parameters, self.n_parameters)
        out = np.empty(self.n_outputs)
        cdef double* y = doubles(out, 0)
        cdef double* scratch = allocate(self.n_scratch)
        self.evaluate(x, p, time, scratch, y)
        PyMem_Free(scratch)
        return out

    def each(self, species, const double[:, ::1] parameter_rows, double time=0.0):
        """A row of outputs for each row of parameter values."""
        cdef const double* x = doubles(species, self.n_species)
        cdef Py_ssize_t row, n_rows = parameter_rows.shape[0], width = parameter_rows.shape[1]
        out = np.empty((n_rows, self.n_outputs))
        cdef const double* p = doubles(np.asarray(parameter_rows), n_rows * self.n_parameters)
        cdef double* y = doubles(out, 0)
        cdef double* scratch = allocate(self.n_scratch)
        with nogil:
            for row in range(n_rows):
                self.evaluate(x, p + row * width, time, scratch, y + row * self.n_outputs)
        PyMem_Free(scratch)
        return out

    def bounds(self, low, high, parameters, double time=0.0):
        """The least and greatest outputs for any amounts from `low` to `high`; NaN if unknown."""
        cdef const double* x_low = doubles(low, self.n_species)
        cdef const double* x_high = doubles(high, self.n_species)
        cdef const double* p = doubles(parameters, self.n_parameters)
        out_low, out_high = np.empty(self.n_outputs), np.empty(self.n_outputs)
        cdef double* y_low = doubles(out_low, 0)
        cdef double* y_high = doubles(out_high, 0)
        cdef double* scratch = allocate(self.n_scratch)
        self.enclose(x_low, x_high, p, time, scratch, y_low, y_high)
        PyMem_Free(scratch)
        return out_low, out_high

    cdef void evaluate(
        self, const double* species, const double* parameters, double time, double* scratch, double* out
    ) noexcept nogil:
        cdef Py_ssize_t i
        cdef const Instruction* step
        for i in range(self.n_instructions):
            step = &self.instructions[i]
            if step.opcode >= 0:
                scratch[i] = crn_operation_value(
                    step.opcode, scratch[step.a], scratch[step.b], scratch[step.c]
                )
            elif step.opcode == SPECIES:
                scratch[i] = species[step.a]
            elif step.opcode == WEIGHTED_SUM:
                scratch[i] = weighted_sum(self, step, species, species)
            else:
                scratch[i] = scalar_input(self, step, parameters, time)
        for i in range(self.n_outputs):
            out[i] = scratch[self.outputs[i]]

    cdef void enclose(
        self, const double* low, const double* high, const double* parameters, double time,
        double* scratch, double* out_low, double* out_high
    ) noexcept nogil:
        cdef Py_ssize_t i
        cdef const Instruction* step
        cdef double least, most
        cdef crn_interval* registers = <crn_interval*> scratch
        for i in range(self.n_instructions):
            step = &self.instructions[i]
            if step.opcode >= 0:
                registers[i] = crn_operation_bounds(
                    step.opcode, registers[step.a], registers[step.b], registers[step.c]
                )
                continue
            if step.opcode == SPECIES:
                least, most = low[step.a], high[step.a]
            elif step.opcode == WEIGHTED_SUM:
                least, most = weighted_sum(self, step, low, high), weighted_sum(self, step, high, low)
                if least == -INFINITY and most == INFINITY:  # Opposite infinities may meet.
                    least = NAN
            else:
                least = most = scalar_input(self, step, parameters, time)
            registers[i] = crn_span(least, most)
        for i in range(self.n_outputs):
            out_low[i] = registers[self.outputs[i]].low
            out_high[i] = registers[self.outputs[i]].high


cdef inline double scalar_input(
    Tape tape, const Instruction* step, const double* parameters, double time
) noexcept nogil:
    if step.opcode == CONSTANT:
        return tape.constants[step.a]
    return parameters[step.a] if step.opcode == PARAMETER else time


cdef inline double weighted_sum(
    Tape tape, const Instruction* step, const double* if_positive, const double* if_negative
) noexcept nogil:
    """Values and bounds share this one order of summation, which makes the bounds hold to the last bit."""
    cdef double[4] partial = [0, 0, 0, 0]  # Independent sums hide the latency of addition.
    cdef Py_ssize_t j, k = step.a
    while k + 4 <= step.b:
        for j in range(4):
            partial[j] += term(tape, k + j, if_positive, if_negative)
        k += 4
    cdef double total = (partial[0] + partial[1]) + (partial[2] + partial[3])
    for j in range(k, step.b):
        total += term(tape, j, if_positive, if_negative)
    return total


cdef inline double term(
    Tape tape, Py_ssize_t k, const double* if_positive, const double* if_negative
) noexcept nogil:
    cdef double weight = tape.term_weights[k]
    return weight * (if_negative if weight < 0 else if_positive)[tape.term_species[k]]


cdef double* allocate(Py_ssize_t count) except NULL:
    cdef double* memory = <double*> PyMem_Malloc(count * sizeof(double))
    if memory == NULL:
        raise MemoryError
    return memory
