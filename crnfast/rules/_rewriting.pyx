"""Applies a rule's edits to copies of its reactants, and finds the complexes that result."""

from crnfast.errors import ModelError, UnsupportedError

cimport cython
from libc.stdint cimport int32_t

from crnfast.rules._graphs cimport NONE, NOWHERE, owner, touch

# A molecule's mark is one of these, or the number of its piece.
cdef enum:
    UNSEEN = -1
    DELETED = -2


@cython.final
cdef class Rewriter:
    def __cinit__(self):
        self._nodes, self._image, self._starts, self._integers = Buffer(), Buffer(), Buffer(), Buffer()

    cdef void clear(self) noexcept nogil:
        self._nodes.size = self._image.size = self._starts.size = self.n_nodes = 0

    cdef int add_reactant(self, Graph graph, const int32_t* match, int32_t n_steps) except -1 nogil:
        cdef Node* copy = <Node*>self._nodes.grow(graph.size * sizeof(Node))
        cdef int32_t* image = <int32_t*>self._image.grow(n_steps * sizeof(int32_t))
        cdef int32_t i, start = self.n_nodes
        for i in range(graph.size):
            copy[i] = graph.nodes[i]
            copy[i].link += start if copy[i].link != NONE else 0
        for i in range(n_steps):
            image[i] = start + match[i]
        self._starts.push(start)
        self.n_nodes += graph.size
        return 0

    cdef int apply(self, const Rule* rule) except -1 nogil:
        """Says whether the rule could make its edits."""
        cdef const int32_t* items = self.code + rule.new_nodes
        cdef int32_t i
        cdef Node* node
        self._starts.push(self.n_nodes)
        for i in range(items[0] // 2):
            node = <Node*>self._nodes.grow(sizeof(Node))
            node.slot, node.state, node.link = items[2 * i + 1], items[2 * i + 2], NONE
            self._image.push(self.n_nodes)
            self.n_nodes += 1
        self.nodes = <Node*>self._nodes.data
        self._marks = <int32_t*>self._integers.room((3 * <Py_ssize_t>self.n_nodes + 1) * sizeof(int32_t))
        self._found, self._pieces = self._marks + self.n_nodes, self._marks + 2 * self.n_nodes
        for i in range(self.n_nodes):
            self._marks[i] = UNSEEN
        items = self.code + rule.edits
        for i in range(items[0] // 4):
            if not self._edit(items + 4 * i + 1):
                return False
        return True

    cdef int _edit(self, const int32_t* edit) except -1 nogil:
        cdef const int32_t* image = <const int32_t*>self._image.data
        cdef const int32_t* starts = <const int32_t*>self._starts.data
        cdef Node* nodes = self.nodes
        cdef int32_t kind = edit[0], a = edit[1], b = edit[2], m, state
        cdef const int32_t* table = self.code + edit[3]
        if kind == SET_STATE:
            nodes[image[a]].state = b
        elif kind == BIND:
            if nodes[image[a]].link != NONE or nodes[image[b]].link != NONE:
                with gil:
                    raise UnsupportedError("it binds a site that is already bound; leave out that site's !?")
            nodes[image[a]].link, nodes[image[b]].link = image[b], image[a]
        elif kind == UNBIND:
            nodes[nodes[image[a]].link].link = NONE
            nodes[image[a]].link = NONE
        elif kind == MAP_STATE:
            state = table[nodes[image[b]].state]
            if state == OUT_OF_RANGE:
                return False
            if state == NO_SUCH_STATE:
                with gil:
                    raise ModelError("a tagged site would inherit a state that its type does not declare")
            nodes[image[a]].state = state
        elif kind == DELETE:
            self._delete(image[a])
        elif kind == MOVE_CONNECTED:
            self._move_connected(image[a], b, table)
        else:
            m = starts[a]
            while m < starts[a + 1]:
                if kind == DELETE_COMPLEX:
                    self._marks[m] = DELETED
                elif table[nodes[m].state] == NOWHERE:
                    with gil:
                        raise ModelError("it moves a complex to a surface that has no volume on one side")
                else:
                    nodes[m].state = table[nodes[m].state]
                m += self.slots[nodes[m].slot].size
        return True

    cdef void _move_connected(self, int32_t molecule, int32_t compartment, const int32_t* spared) noexcept nogil:
        cdef const int32_t* image = <const int32_t*>self._image.data
        cdef int32_t i
        self._n_found = 0
        self._gather(molecule, 0, True)
        for i in range(spared[0]):
            self._marks[image[spared[i + 1]]] = UNSEEN
        for i in range(self._n_found):
            if self._marks[self._found[i]] != UNSEEN:
                self.nodes[self._found[i]].state = compartment
                self._marks[self._found[i]] = UNSEEN

    cdef void _delete(self, int32_t molecule) noexcept nogil:
        cdef int32_t s
        self._marks[molecule] = DELETED
        for s in range(molecule + 1, molecule + self.slots[self.nodes[molecule].slot].size):
            if self.nodes[s].link != NONE:
                self.nodes[self.nodes[s].link].link = NONE

    cdef void _gather(self, int32_t molecule, int32_t mark, bint in_its_compartment) noexcept nogil:
        """Marks all that a molecule is connected to, and adds them to those found."""
        cdef const Node* nodes = self.nodes
        cdef int32_t s, m, other, done = self._n_found, n = done + 1
        self._found[done], self._marks[molecule] = molecule, mark
        while done < n:
            m = self._found[done]
            done += 1
            for s in range(m + 1, m + self.slots[nodes[m].slot].size):
                if nodes[s].link != NONE:
                    other = owner(self.slots, nodes, nodes[s].link)
                    if self._marks[other] == UNSEEN and not (
                        in_its_compartment and nodes[other].state != nodes[molecule].state
                    ):
                        self._found[n], self._marks[other] = other, mark
                        n += 1
        self._n_found = n

    cdef int32_t split(self, const Rule* rule) noexcept nogil:
        """Finds a piece for each product and then any fragments, and says how many pieces there are.

        It is NONE if products that the rule sets apart stay joined, or if there are fragments that it forbids.
        """
        cdef const int32_t* image = <const int32_t*>self._image.data
        cdef const int32_t* products = self.code + rule.products
        cdef const int32_t* places
        cdef int32_t p, i, m = 0
        self._n_found = self._pieces[0] = 0
        for p in range(products[0]):
            places = self.code + (<const Product*>(self.code + products[p + 1])).molecules
            for i in range(places[0]):
                m = image[places[i + 1]]
                if self._marks[m] == UNSEEN:
                    # A product in several parts has a mark for each, by which `is_whole` knows.
                    self._gather(m, self._n_found, False)
                elif self._marks[m] < self._pieces[p]:
                    return NONE
            self._pieces[p + 1] = self._n_found
        p, m = products[0], 0
        while m < self.n_nodes:
            if self._marks[m] == UNSEEN:
                if not rule.leaves_fragments:
                    return NONE
                self._gather(m, self._n_found, False)
                p += 1
                self._pieces[p] = self._n_found
            m += self.slots[self.nodes[m].slot].size
        return p

    cdef bint is_whole(self, const Product* product) noexcept nogil:
        cdef const int32_t* image = <const int32_t*>self._image.data
        cdef const int32_t* places = self.code + product.molecules
        cdef int32_t i
        for i in range(1, places[0]):
            if self._marks[image[places[i + 1]]] != self._marks[image[places[1]]]:
                return False
        return True

    cdef int32_t piece(self, int32_t index, const int32_t** molecules) noexcept nogil:
        """Points to the molecules of a piece, and says how many they are."""
        molecules[0] = self._found + self._pieces[index]
        return self._pieces[index + 1] - self._pieces[index]

    cdef int32_t locate(self, int32_t index, int32_t stated, int32_t fallback) except -2 nogil:
        """A piece's compartment: its surface, or else its one volume. Molecules that have none are put there.

        It is NONE if a bond spans compartments that do not touch.
        """
        cdef const int32_t* molecules
        cdef Node* nodes = self.nodes
        cdef int32_t i, m, s, here, home = NOWHERE, n = self.piece(index, &molecules)
        cdef bint fits = True
        for i in range(n):
            here = nodes[molecules[i]].state or stated
            if here and (not home or self.compartments[here].is_surface):
                home = here
        home = home or fallback
        for i in range(n):
            m = molecules[i]
            here = nodes[m].state = nodes[m].state or stated or home
            if here != home and not (self.compartments[home].is_surface and touch(self.compartments, here, home)):
                fits = False
        if not home or not fits or (stated and stated != home):
            with gil:
                raise ModelError(
                    "a complex has no compartment; give one, as in @C:A()" if not home
                    else "a complex's molecules must lie in one volume, or in a surface and the volumes beside it"
                    if not fits
                    else "a complex's molecules do not lie in the compartment that is given for it"
                )
        for i in range(n):
            m = molecules[i]
            for s in range(m + 1, m + self.slots[nodes[m].slot].size):
                if nodes[s].link != NONE:
                    here = nodes[owner(self.slots, nodes, nodes[s].link)].state
                    if not touch(self.compartments, nodes[m].state, here):
                        return NONE
        return home
