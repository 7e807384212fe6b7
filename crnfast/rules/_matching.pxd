# Finds a pattern in a graph, by backtracking over the steps of its plan. Each step places one node.
# All the state of a search is in its image: the node that each step has placed.

from libc.stdint cimport int32_t, int64_t

from crnfast.rules._graphs cimport NONE, Graph, Node, Slot, owner
from crnfast.rules._storage cimport pace

cpdef enum Seek:
    SCAN  # Any molecule of the graph.
    SITE  # A site of the molecule at `source`. If there is an `other` step, it comes after that one's.
    FIRST_SITE  # The first of its sites of a kind that fits.
    ACROSS  # The site bound to the one at `source`. If there is an `other` step, that is its molecule.
    OWNER  # The molecule of the site at `source`.

cpdef enum Bond:
    FREE
    BOUND
    EITHER


ctypedef struct Step:
    int32_t seek
    int32_t kind
    int32_t state  # 0 allows any.
    int32_t bond
    int32_t source
    int32_t other
    int32_t rival  # The latest earlier step of the same kind, which must have placed another node.


# Its steps follow it.
ctypedef struct Plan:
    int32_t n_steps
    int32_t compartment
    int32_t once


ctypedef struct Search:
    const Slot* slots
    const Plan* plan
    Graph graph
    int32_t root  # The only molecule to try for the first step, or NONE.
    int32_t* image
    int64_t* work


cdef int first_match(const Search* search) except -1 nogil
cdef int next_match(const Search* search, int32_t step) except -1 nogil
cdef int64_t count_matches(const Search* search) except -1 nogil
