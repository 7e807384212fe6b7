# Site graphs. A graph is an array of nodes: each molecule's own node, followed by one for each of its sites.

from libc.stdint cimport int32_t, uint16_t

cdef enum:
    NONE = -1
    NOWHERE = 0


ctypedef struct Node:
    uint16_t slot
    uint16_t state  # A site's state or a molecule's compartment, from 1. It is 0 if there is none.
    int32_t link  # The node that a site is bound to, or NONE.


# What all the nodes of a molecule type, or of one of its sites, have in common.
ctypedef struct Slot:
    int32_t offset  # From the molecule's node.
    int32_t size  # The number of nodes in the molecule.
    int32_t kind  # The first slot among the molecule's sites of this name.
    int32_t n_alike  # The number of those.


ctypedef struct Compartment:
    int32_t is_surface
    int32_t outside


ctypedef struct Graph:
    const Node* nodes
    int32_t size
    int32_t compartment


cdef inline int32_t owner(const Slot* slots, const Node* nodes, int32_t site) noexcept nogil:
    return site - slots[nodes[site].slot].offset


cdef inline bint touch(const Compartment* compartments, int32_t a, int32_t b) noexcept nogil:
    """Whether two compartments are the same or adjacent."""
    return a == b or compartments[a].outside == b or compartments[b].outside == a
