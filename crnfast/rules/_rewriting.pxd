# Compiled rules, and their application to matched reactants. Fields marked "list" give the position of one.

cimport cython
from libc.stdint cimport int32_t

from crnfast.rules._graphs cimport Compartment, Graph, Node, Slot
from crnfast.rules._storage cimport Buffer

# An edit is four integers: one of these, and then a, b and c. Nodes are given by their place in the image.
cpdef enum Edit:
    SET_STATE  # Node a takes the state or compartment b.
    MAP_STATE  # Site a takes the state that the table at c gives for that of site b.
    MOVE_COMPLEX  # The molecules of reactant a go where the table at c says.
    MOVE_CONNECTED  # Molecule a goes to b, with all that it holds in its compartment but those of list c.
    UNBIND  # Site a.
    DELETE  # Molecule a.
    DELETE_COMPLEX  # Reactant a.
    BIND  # Sites a and b.

# What a table of states may hold in place of one.
cpdef enum Unmapped:
    OUT_OF_RANGE = -1
    NO_SUCH_STATE = -2


ctypedef struct Filters:
    int32_t required  # List of plans, of which one must match.
    int32_t forbidden  # List of plans, of which none may.
    int32_t fixed  # The reaction leaves its amount as it is.


ctypedef struct Reactant:
    int32_t plan
    int32_t centre  # List of the steps that place what changes, rising.
    int32_t counted  # List of pairs: a plan that the rate counts, and the step of its root or NONE.
    Filters filters


ctypedef struct Product:
    int32_t molecules  # List of places.
    int32_t compartment
    Filters filters


ctypedef struct Rule:
    int32_t reactants  # List of records.
    int32_t new_nodes  # List of pairs: slot and state.
    int32_t edits  # List.
    int32_t products  # List of records.
    int32_t ordered
    int32_t leaves_fragments  # What a deleted molecule held may be left over as further products.


@cython.final
cdef class Rewriter:
    cdef const int32_t* code
    cdef const Slot* slots
    cdef const Compartment* compartments
    cdef Buffer _nodes, _image, _starts, _integers

    # The reactants side by side, and after `apply` the products.
    cdef Node* nodes
    cdef int32_t n_nodes
    cdef int32_t* _marks
    cdef int32_t* _found
    cdef int32_t* _pieces
    cdef int32_t _n_found

    cdef void clear(self) noexcept nogil
    cdef int add_reactant(self, Graph graph, const int32_t* match, int32_t n_steps) except -1 nogil
    cdef int apply(self, const Rule* rule) except -1 nogil
    cdef int _edit(self, const int32_t* edit) except -1 nogil
    cdef void _move_connected(self, int32_t molecule, int32_t compartment, const int32_t* spared) noexcept nogil
    cdef void _delete(self, int32_t molecule) noexcept nogil
    cdef void _gather(self, int32_t molecule, int32_t mark, bint in_its_compartment) noexcept nogil
    cdef int32_t split(self, const Rule* rule) noexcept nogil
    cdef bint is_whole(self, const Product* product) noexcept nogil
    cdef int32_t piece(self, int32_t index, const int32_t** molecules) noexcept nogil
    cdef int32_t locate(self, int32_t index, int32_t stated, int32_t fallback) except -2 nogil
