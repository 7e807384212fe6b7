cimport cython
from cpython.object cimport PyObject
from libc.stdint cimport int32_t, uint32_t

from crnfast.rules._graphs cimport NONE, Node
from crnfast.rules._storage cimport Buffer
from crnfast.stochastic._arena cimport Arena
from crnfast.stochastic._sum_tree cimport Shape, tree_find
from crnfast.stochastic.free._formulas cimport Formulas
from crnfast.stochastic.free._mixture cimport Mixture
from crnfast.stochastic.free._probing cimport Prober
from crnfast.stochastic.free._records cimport Timing, Watch


# A root's cell holds the index of its entry, or 0. So entries count from 1.
ctypedef struct Entry:
    int32_t root
    int32_t ticket  # Which of the root's cells.


ctypedef struct Roll:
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


cdef inline int32_t draw(Matches self, int32_t w, double uniform, double* offset) noexcept nogil:
    """A root in proportion to its weight, and an offset into that weight. Rounding may leave it NONE."""
    cdef const Roll* roll = self.rolls + w
    cdef const Entry* entry
    cdef Py_ssize_t index
    offset[0] = uniform * self.totals[w]
    if self.shelves[w].tree == NULL:
        index = <Py_ssize_t>offset[0]
        entry = self.shelves[w].entries + index + 1
        offset[0] = offset[0] - index + entry.ticket
        return entry.root
    index = tree_find(self.shelves[w].tree, roll.shape, offset) - roll.shape.first_leaf
    return self.shelves[w].entries[index].root if 0 < index <= roll.n else NONE
