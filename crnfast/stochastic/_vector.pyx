# distutils: sources = csrc/simd/vector_direct.c
"""The direct method in vector registers. Fastest on small networks whose counts are low.

It keeps a copy of every propensity's factors, and an event adds one prepared row to them.
"""

from libc.stdint cimport int32_t, int64_t

from crnfast.stochastic._arena cimport Arena
from crnfast.stochastic._compiled cimport CompiledNetwork
from crnfast.stochastic._laws cimport LawTable, crn_law_value, crn_laws
from crnfast.stochastic._method cimport Method, State
from crnfast.stochastic._ssa cimport crn_limits, crn_network, crn_stream

import numpy as np

from crnfast.errors import ArgumentError


cdef extern from "vector_direct.h" nogil:
    enum: CRN_VECTOR_MAX_REACTIONS
    enum: CRN_VECTOR_UNROLLED

    ctypedef struct crn_shape:
        int n_vectors, n_long, n_later

    ctypedef struct crn_refresh:
        int32_t law, slot

    ctypedef struct crn_vector:
        crn_shape shape
        const int32_t* reaction_at
        const double* rows
        const double* rates
        double* factors
        const crn_laws* laws
        const int32_t* refresh_start
        const crn_refresh* refreshes
        double* law_values

    crn_shape crn_vector_shape(int n_reactions, int n_long_reactions, int max_order)
    int crn_vector_width(crn_shape shape)
    int crn_vector_stride(crn_shape shape)
    int crn_vector_advance(
        int isa, const crn_vector* self, const crn_network* network, int64_t* counts, crn_stream* stream,
        crn_limits* limits
    )


# Lists of laws to look up are padded to one length, up to this, since a mispredicted loop costs more.
cdef Py_ssize_t MOST_PADDING = 3


cdef class Rows:
    """Where each reaction sits, and what it adds to the factors of all the others."""

    cdef Arena arena
    cdef crn_shape shape
    cdef Py_ssize_t width  # Of a row, in doubles.
    cdef int32_t[::1] slots  # For each reaction, 4 * vector + lane.
    cdef double* rows
    cdef int32_t[::1] refresh_start
    cdef int32_t[:, ::1] refreshes

    def __init__(self, CompiledNetwork compiled):
        cdef const crn_network* network = &compiled.network
        cdef Py_ssize_t fired, change, species, j, k, stride
        cdef double* row
        is_long = np.diff(compiled.arrays.reactant_start) > 1
        self.shape = crn_vector_shape(network.n_reactions, is_long.sum(), network.max_order)
        self.width = 4 * crn_vector_width(self.shape)
        stride = 4 * crn_vector_stride(self.shape)
        ranks = np.argsort(np.argsort(is_long, kind="stable"))
        self.slots = (ranks + 4 * self.shape.n_vectors - network.n_reactions).astype(np.int32)
        self.arena = Arena()
        self.rows = <double*>self.arena.claim(4 * self.shape.n_vectors * stride * sizeof(double))
        for fired in range(network.n_reactions):
            row = self.rows + self.place(fired) * stride
            for change in range(network.change_start[fired], network.change_start[fired + 1]):
                species = network.change_species[change]
                for j in compiled.dependents[compiled.dependent_start[species]:compiled.dependent_start[species + 1]]:
                    for k in range(network.factor_start[j], network.factor_start[j + 1]):
                        if network.factor_species[k] == species:
                            row[self.column(j, k - network.factor_start[j])] = network.change_amount[change]
        if compiled.laws is not None:
            self.list_refreshes(network, compiled.laws)

    cdef int list_refreshes(self, const crn_network* network, LawTable laws) except -1:
        cdef Py_ssize_t fired, change, species, law, k
        lists = [set() for _ in range(network.n_reactions)]
        for fired in range(network.n_reactions):
            for change in range(network.change_start[fired], network.change_start[fired + 1]):
                species = network.change_species[change]
                for law in laws.readers[laws.reader_start[species]:laws.reader_start[species + 1]]:
                    for k in range(laws.table.reaction_start[law], laws.table.reaction_start[law + 1]):
                        lists[fired].add((law, self.slots[laws.table.reactions[k]]))
        simplest = min([(laws.table.laws[law].n_inputs, law) for law in range(laws.table.n_laws)])[1]
        padding = [(simplest, 4 * self.shape.n_vectors)]
        least = min(max(map(len, lists)), MOST_PADDING) if laws.table.laws[simplest].limit else 0
        lists = [sorted(own) + padding * (least - len(own)) for own in lists]
        self.refresh_start = np.cumsum([0, *map(len, lists)], dtype=np.int32)
        self.refreshes = np.array([pair for own in [*lists, padding] for pair in own], np.int32)
        return 0

    cdef inline Py_ssize_t place(self, Py_ssize_t j) noexcept nogil:
        return self.slots[j] % 4 * self.shape.n_vectors + self.slots[j] // 4

    cdef inline Py_ssize_t column(self, Py_ssize_t j, Py_ssize_t factor) noexcept nogil:
        """Where in a row that factor of reaction j is."""
        cdef Py_ssize_t slot = self.slots[j], long_vector = slot // 4 - (self.shape.n_vectors - self.shape.n_long)
        if factor == 0:
            return slot
        return 4 * (self.shape.n_vectors + long_vector * self.shape.n_later + factor - 1) + slot % 4


cdef class Vector(Method):
    cdef Rows layout
    cdef crn_vector kernel

    def __cinit__(self, State state):
        if state.network.n_reactions > CRN_VECTOR_MAX_REACTIONS:
            raise ArgumentError(
                f"the method 'vector' takes up to {CRN_VECTOR_MAX_REACTIONS} reactions, and the model has "
                f"{state.network.n_reactions}; use the method 'auto'"
            )
        self.layout = state.compiled.layout(Rows)
        cdef Py_ssize_t n_places = 4 * self.layout.shape.n_vectors
        self.kernel.shape = self.layout.shape
        self.kernel.rows = self.layout.rows
        self.kernel.reaction_at = <int32_t*>self.arena.claim((n_places + 1) * sizeof(int32_t))
        self.kernel.rates = <double*>self.arena.claim((n_places + self.layout.width) * sizeof(double))
        self.kernel.factors = <double*>self.kernel.rates + n_places
        if state.laws != NULL:
            self.kernel.laws = state.laws
            self.kernel.refresh_start = &self.layout.refresh_start[0]
            self.kernel.refreshes = <crn_refresh*>&self.layout.refreshes[0, 0]
            self.kernel.law_values = <double*>self.arena.claim((n_places + 1) * sizeof(double))

    cdef void changed(self) noexcept nogil:
        cdef const crn_network* network = self.state.network
        cdef int32_t* reaction_at = <int32_t*>self.kernel.reaction_at
        cdef const crn_laws* laws = self.state.laws
        cdef Py_ssize_t j, k
        for k in range(4 * self.kernel.shape.n_vectors + 1):
            reaction_at[k] = -1
        for k in range(self.layout.width):
            self.kernel.factors[k] = 1
        for j in range(network.n_reactions):
            (<double*>self.kernel.rates)[self.layout.slots[j]] = self.state.rates[j]
            if self.state.rates[j] > 0:
                reaction_at[self.layout.place(j)] = j
            for k in range(network.factor_start[j], network.factor_start[j + 1]):
                self.kernel.factors[self.layout.column(j, k - network.factor_start[j])] = (
                    self.state.counts[network.factor_species[k]] - network.factor_offset[k]
                )
            if laws != NULL:
                self.kernel.law_values[self.layout.slots[j]] = (
                    1 if laws.table.law_of[j] < 0 else crn_law_value(laws, laws.table.law_of[j], self.state.counts)
                )

    cdef int advance(self, crn_limits* limits) noexcept nogil:
        return crn_vector_advance(
            self.state.isa, &self.kernel, self.state.network, self.state.counts, self.state.stream, limits
        )

    cdef double predicted(self) noexcept nogil:
        cdef bint unrolled = self.kernel.shape.n_vectors <= CRN_VECTOR_UNROLLED
        cdef const crn_stream* stream = self.state.stream
        cdef double per_event = (12 if unrolled else 16) + 0.38 * self.layout.width
        cdef Py_ssize_t n_sampled = min(stream.n_fired, 4) if self.state.laws != NULL else 0, i, j, k
        for i in range(stream.n_fired - n_sampled, stream.n_fired):
            j = stream.events[i]
            per_event += (4.0 + self.kernel.shape.n_vectors) / n_sampled
            for k in range(self.kernel.refresh_start[j], self.kernel.refresh_start[j + 1]):
                per_event += self.state.compiled.laws.cost(self.kernel.refreshes[k].law, self.state.counts) / n_sampled
        return stream.n_fired * per_event
