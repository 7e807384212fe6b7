cimport cython
from cpython.object cimport PyObject
from libc.stdint cimport INT32_MAX, int32_t, uint32_t, uint64_t

from crnfast.rules._graphs cimport NONE, Node
from crnfast.rules._storage cimport Buffer
from crnfast.stochastic._arena cimport Arena
from crnfast.stochastic._ssa cimport crn_next_uniform
from crnfast.stochastic._sum_tree cimport Shape, tree_find
from crnfast.stochastic.free._formulas cimport Formulas
from crnfast.stochastic.free._mixture cimport Mixture
from crnfast.stochastic.free._probing cimport Prober
from crnfast.stochastic.free._records cimport Timing, Type, Watch


cdef extern from * nogil:
    int __builtin_clz(unsigned int)
    void __builtin_prefetch(const void*)

# A mixture of up to this many nodes stays in the processor's nearer caches.
cdef enum:
    CACHED_NODES = 1 << 15


# A root's cell holds the index of its entry, or 0. So entries count from 1.
ctypedef struct Entry:
    int32_t root
    int32_t ticket  # Which of the root's cells.


ctypedef struct Roll:
    uint64_t random_state  # Of its own draws.
    int32_t n, capacity
    Shape shape  # Of the tree of weights, whose leaves go with the entries.
    bint is_changed
    bint is_tight


# Where a roll's memory is now.
ctypedef struct Shelf:
    Entry* entries
    double* tree
    PyObject* entry_buffer
    PyObject* tree_buffer


@cython.final
cdef class Matches:
    cdef Mixture mixture
    cdef Prober prober
    cdef Formulas formulas
    cdef const int32_t* code
    cdef const Watch* watches
    cdef double* totals
    cdef Arena arena, _scratch
    cdef list _buffers
    cdef Roll* rolls
    cdef Shelf* shelves
    cdef Buffer _stale, _open, _tight
    cdef int32_t* changed  # The watches whose totals may have changed, until the caller empties it.
    cdef int32_t n_changed
    cdef unsigned int noted  # The flags that a change to a molecule sets.

    cdef int _enlarge(self, int32_t w) except -1 nogil
    cdef int _set_weight(self, int32_t w, int32_t root, double weight) except -1 nogil
    cdef int recount(self, int32_t w, int32_t root) except -1 nogil
    cdef int _reach(self, int32_t w, int32_t action, int32_t at, const int32_t* hop, int32_t n_hops) except -1 nogil
    cdef int pull(self, int32_t triggers, const int32_t* image) except -1 nogil
    cdef int refresh_around(self, int32_t molecule, Timing timing) except -1 nogil
    cdef int refresh_tight(self, int32_t molecule) except -1 nogil
    cdef int tighten(self, int32_t w) except -1 nogil
    cdef int reweigh(self, int32_t w) except -1 nogil
    cdef int note(self, int32_t molecule, bint is_new) except -1 nogil
    cdef int imitate(self, int32_t molecule, int32_t twin) except -1 nogil
    cdef int remove(self, int32_t molecule) except -1 nogil
    cdef int _count_complex(self, double sign) except -1 nogil
    cdef int settle_wide(self) except -1 nogil
    cdef int settle_lazy(self) except -1 nogil
    cdef list save(self)
    cdef int restore(self, list saved) except -1


cdef inline int32_t* cells_of(Node* nodes, int32_t root, const Watch* watch) noexcept nogil:
    return <int32_t*>(nodes + root) + watch.cell


cdef inline int32_t draw(Matches self, int32_t w, double* offset) noexcept nogil:
    """A root in proportion to its weight, and an offset into that weight. Rounding may leave it NONE."""
    cdef Roll* roll = self.rolls + w
    cdef const Entry* entries = self.shelves[w].entries
    cdef Py_ssize_t index
    if self.shelves[w].tree != NULL:
        offset[0] = crn_next_uniform(&roll.random_state) * self.totals[w]
        index = tree_find(self.shelves[w].tree, roll.shape, offset) - roll.shape.first_leaf
        return entries[index].root if 0 < index <= roll.n else NONE
    # A span that seldom changes makes later draws foreseeable, so their memory can be fetched ahead.
    cdef double span = ((roll.n - 1) | (<unsigned int>INT32_MAX >> __builtin_clz(roll.n)) >> 5) + 1
    while True:
        offset[0] = crn_next_uniform(&roll.random_state) * span
        index = <Py_ssize_t>offset[0]
        if index < roll.n:
            break
    if self.mixture.stock.end > CACHED_NODES:
        _fetch_ahead(self, w, span)
    offset[0] = offset[0] - index + entries[index + 1].ticket
    return entries[index + 1].root


cdef inline void _fetch_ahead(Matches self, int32_t w, double span) noexcept nogil:
    """Asks for the partners of the next draw's root, the root of the one after, and the entry of the third."""
    cdef const Entry* entries = self.shelves[w].entries + 1
    cdef const Node* nodes = self.mixture.nodes
    cdef const Type* own = self.mixture.types + self.watches[w].probe.slot
    cdef uint64_t random_state = self.rolls[w].random_state
    cdef int32_t s, last = self.rolls[w].n - 1
    cdef int32_t root = entries[min(<int32_t>(crn_next_uniform(&random_state) * span), last)].root
    for s in range(root + 1, root + min(self.mixture.slots[self.watches[w].probe.slot].size, 5)):
        __builtin_prefetch(nodes + nodes[s].link - 2)
        __builtin_prefetch(nodes + nodes[s].link + 5)
    root = entries[min(<int32_t>(crn_next_uniform(&random_state) * span), last)].root
    __builtin_prefetch(nodes + root - 1)
    __builtin_prefetch(nodes + root + own.stride - 2)
    __builtin_prefetch(entries + <int32_t>(crn_next_uniform(&random_state) * span))
