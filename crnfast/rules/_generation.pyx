"""Network generation. Each round applies every rule to the species that the last round found."""

import numpy as np

from crnfast.errors import TooLargeError

cimport cython
from cpython.ref cimport PyObject
from libc.stdint cimport INT32_MAX, int32_t, int64_t
from libc.string cimport memcpy

from crnfast._runtime._arrays cimport integers
from crnfast.rules._graphs cimport NONE, NOWHERE, Compartment, Graph, touch
from crnfast.rules._matching cimport Plan, Search, Step, count_matches, first_match, next_match
from crnfast.rules._rewriting cimport Filters, Product, Reactant, Rewriter, Rule
from crnfast.rules._species cimport SpeciesTable
from crnfast.rules._storage cimport Buffer, Catalogue, pace


# One reactant of the rule in hand. A match is its species, its image, and then what the rate counts in it.
ctypedef struct Choice:
    const Reactant* reactant
    PyObject* matches
    int32_t n_steps, width
    Py_ssize_t first, current, end  # Positions among the matches' integers.


# That a species holds a type of molecule.
ctypedef struct Holding:
    int32_t slot, species
    int32_t next  # The next that holds this type, or NONE.


@cython.final
cdef class Generator:
    """A reaction is a shape and a variant, and counts the matches that lead to it.

    A shape is the complements of the reactants' ids and then the products' ids. A variant is the rule's
    number and then all that its rate counts.
    """

    cdef SpeciesTable _species
    cdef Rewriter _rewriter
    cdef const int32_t* _code
    cdef list _matches
    cdef Buffer _rules, _holdings, _first_holdings
    cdef Catalogue _shapes, _variants, _reactions, _centres
    cdef Buffer _counts, _choices, _shape, _variant, _tally, _match
    cdef object _max_stoich
    cdef const int32_t* _most  # For each slot, or NULL.
    cdef int64_t _max_agg, _max_species, _max_size, _size
    cdef bint _probing, _found
    cdef int32_t _n_done, _n_rounds
    cdef readonly int32_t rule
    cdef readonly bint hit_max_agg, hit_max_stoich

    def __init__(self, SpeciesTable species, rules, max_agg, max_stoich, max_species, max_size):
        self._species, self._rewriter, self._code = species, species.rewriter, species.code
        self._rules, self._holdings, self._first_holdings = Buffer(), Buffer(), Buffer()
        for rule in rules:
            self._rules.push(rule)
        for _ in range(species.n_slots):
            self._first_holdings.push(NONE)
        self._matches = [
            [Buffer() for _ in range(self._code[(<const Rule*>(self._code + <int32_t>rule)).reactants])]
            for rule in rules
        ]
        self._shapes, self._variants, self._reactions = Catalogue(), Catalogue(), Catalogue()
        self._centres = Catalogue()
        self._counts, self._choices, self._shape = Buffer(), Buffer(), Buffer()
        self._variant, self._tally, self._match = Buffer(), Buffer(), Buffer()
        self._max_agg, self._max_species, self._max_size = max_agg, max_species, max_size
        if max_stoich is not None:
            self._max_stoich, self._most = max_stoich, integers(max_stoich)
            self._tally.room(len(max_stoich) * sizeof(int32_t))

    def run(self, int64_t max_iter):
        """Says whether the network is complete after at most `max_iter` rounds."""
        cdef int32_t end
        while self._n_done < self._species.forms.count or not self._n_rounds:
            # One round more, which adds nothing, shows whether the limit left anything out.
            self._probing = self._n_rounds == max_iter
            end = self._species.forms.count
            self._list_holdings(end)
            for self.rule in range(self._rules.size // 4):
                self._expand(<const Rule*>(self._code + (<int32_t*>self._rules.data)[self.rule]))
            self._forget_holdings()
            if self._probing:
                return not self._found
            self._n_done = end
            self._n_rounds += 1
        return True

    def results(self):
        """The shapes and the variants, each as starts and items, then each reaction's two and its count."""
        pairs = self._reactions.arrays()[1].reshape(-1, 2)
        return self._shapes.arrays(), self._variants.arrays(), *pairs.T, self._counts.array(np.int64)

    cdef int _list_holdings(self, int32_t end) except -1:
        """Lists the new species by the types that they hold, so that a rule looks only at those it could fit."""
        cdef int32_t* firsts = <int32_t*>self._first_holdings.data
        cdef int32_t species, slot, m, n = 0
        cdef Graph graph
        for species in range(end - 1, self._n_done - 1, -1):
            graph, m = self._species.graph(species), 0
            while m < graph.size:
                slot = graph.nodes[m].slot
                if firsts[slot] == NONE or (<Holding*>self._holdings.data)[firsts[slot]].species != species:
                    (<Holding*>self._holdings.grow(sizeof(Holding)))[0] = Holding(slot, species, firsts[slot])
                    firsts[slot] = n
                    n += 1
                m += self._species.slots[slot].size
        return 0

    cdef void _forget_holdings(self) noexcept:
        cdef size_t i
        for i in range(self._holdings.size // sizeof(Holding)):
            (<int32_t*>self._first_holdings.data)[(<Holding*>self._holdings.data)[i].slot] = NONE
        self._holdings.size = 0

    cdef int32_t _first_holding(self, const Reactant* reactant) noexcept nogil:
        cdef const Step* first = <const Step*>(<const Plan*>(self._code + reactant.plan) + 1)
        return (<int32_t*>self._first_holdings.data)[first.kind]

    cdef int _expand(self, const Rule* rule) except -1:
        cdef const Holding* holdings = <const Holding*>self._holdings.data
        cdef int32_t i, r, at, n = self._code[rule.reactants]
        pace(&self._species.work, 1)
        for r in range(n):
            if self._first_holding(<const Reactant*>(self._code + self._code[rule.reactants + 1 + r])) != NONE:
                break
        else:
            if n:
                return 0
        cdef Choice* choices = <Choice*>self._choices.room(n * sizeof(Choice))
        cdef Choice* choice
        for r in range(n):
            choice = choices + r
            choice.reactant = <const Reactant*>(self._code + self._code[rule.reactants + 1 + r])
            matches = self._matches[self.rule][r]
            choice.matches = <PyObject*>matches
            choice.n_steps = (<const Plan*>(self._code + choice.reactant.plan)).n_steps
            choice.width = 1 + choice.n_steps + self._code[choice.reactant.counted] // 2
            choice.first, choice.end = 0, (<Buffer>matches).size // 4
        with nogil:
            if n == 0 and self._n_rounds == 0:
                self._react(rule, choices, 0)
            # Every combination that holds a new match is met once: when the first of those is new.
            for i in range(n):
                choice = choices + n - 1 - i
                choice.first = choice.end
                at = self._first_holding(choice.reactant)
                while at != NONE:
                    self._find(choice, holdings[at].species)
                    at = holdings[at].next
                    if n == 1:  # Nothing will need these again.
                        self._combine(rule, choices, n)
                        choice.end = (<Buffer>choice.matches).size = 0
                self._combine(rule, choices, n)
                choice.first = 0
        return 0

    cdef int _find(self, Choice* choice, int32_t species) except -1 nogil:
        """Adds a reactant's matches in a species. Those that agree on the centre count as one."""
        cdef const Reactant* reactant = choice.reactant
        cdef const int32_t* centre = self._code + reactant.centre
        cdef Graph graph = self._species.graph(species)
        cdef Search search
        cdef int32_t i, n_found = 0
        cdef int32_t* match
        self._species.prepare(&search, reactant.plan, graph, NONE)
        search.image = <int32_t*>self._match.room(2 * choice.n_steps * sizeof(int32_t))
        cdef int32_t* changed = search.image + choice.n_steps
        pace(search.work, graph.size)
        cdef bint found = first_match(&search) and self._passes(&reactant.filters, graph)
        if found:
            self._centres.clear()
        while found:
            for i in range(centre[0]):
                changed[i] = search.image[centre[i + 1]]
            if self._centres.add(changed, centre[0] * sizeof(int32_t)) == n_found:
                n_found += 1
                match = <int32_t*>(<Buffer>choice.matches).grow(choice.width * sizeof(int32_t))
                match[0] = species
                memcpy(match + 1, search.image, choice.n_steps * sizeof(int32_t))
                self._count(self._code + reactant.counted, graph, search.image, match + 1 + choice.n_steps)
                choice.end += choice.width
                self._spend(choice.width // 2)
            found = centre[0] and next_match(&search, centre[centre[0]])
        return 0

    cdef int _count(self, const int32_t* pairs, Graph graph, const int32_t* image, int32_t* counts) except -1 nogil:
        cdef Search search
        cdef int32_t i, step
        for i in range(pairs[0] // 2):
            step = pairs[2 * i + 2]
            self._species.prepare(&search, pairs[2 * i + 1], graph, NONE if step == NONE else image[step])
            counts[i] = <int32_t>min(count_matches(&search), <int64_t>INT32_MAX)
        return 0

    cdef int _passes(self, const Filters* filters, Graph graph) except -1 nogil:
        if filters.required and not self._holds(filters.required, graph):
            return False
        return not (filters.forbidden and self._holds(filters.forbidden, graph))

    cdef int _holds(self, int32_t plans, Graph graph) except -1 nogil:
        cdef Search search
        cdef int32_t i
        for i in range(self._code[plans]):
            self._species.prepare(&search, self._code[plans + 1 + i], graph, NONE)
            if first_match(&search):
                return True
        return False

    cdef int _combine(self, const Rule* rule, Choice* choices, int32_t n) except -1 nogil:
        cdef int32_t r
        for r in range(n):
            choices[r].current = choices[r].first
            if choices[r].first == choices[r].end:
                return 0
        while not self._found:
            self._react(rule, choices, n)
            r = n - 1
            choices[r].current += choices[r].width
            while choices[r].current == choices[r].end:
                if r == 0:
                    return 0
                choices[r].current = choices[r].first
                r -= 1
                choices[r].current += choices[r].width
        return 0

    cdef int _react(self, const Rule* rule, const Choice* choices, int32_t n) except -1 nogil:
        """Adds the reaction, if any, that the current matches give."""
        cdef const int32_t* match
        cdef int32_t r, n_pieces, site = NOWHERE
        pace(&self._species.work, 1)
        if self._species.has_compartments:
            site = self._meeting_place(choices, n)
            if site == NONE:
                return 0
        self._rewriter.clear()
        self._shape.size = 0
        for r in range(n):
            match = _current(choices + r)
            self._rewriter.add_reactant(self._species.graph(match[0]), match + 1, choices[r].n_steps)
            self._shape.push(~match[0])
        pace(&self._species.work, self._rewriter.n_nodes)
        self._spend(self._rewriter.n_nodes)
        if not self._rewriter.apply(rule):
            return 0
        n_pieces = self._rewriter.split(rule)
        if n_pieces == NONE:
            return 0
        for r in range(n_pieces):
            if not self._add_product(rule, r, site):
                return 0
        for r in range(n):
            if choices[r].reactant.filters.fixed:
                self._shape.push(_current(choices + r)[0])
        self._found = self._probing
        return 0 if self._probing else self._record(rule, choices, n)

    cdef int32_t _meeting_place(self, const Choice* choices, int32_t n) noexcept nogil:
        """Reactants meet if they lie in at most one volume and one surface beside it. Otherwise it is NONE."""
        cdef const Compartment* compartments = self._rewriter.compartments
        cdef int32_t r, here
        cdef int32_t[2] found = [NOWHERE, NOWHERE]
        for r in range(n):
            here = self._species.graph(_current(choices + r)[0]).compartment
            if found[compartments[here].is_surface] not in (NOWHERE, here):
                return NONE
            found[compartments[here].is_surface] = here
        if found[0] and found[1] and not touch(compartments, found[0], found[1]):
            return NONE
        return found[1] or found[0]

    cdef int _add_product(self, const Rule* rule, int32_t piece, int32_t site) except -1 nogil:
        """Says whether the rule and the bounds allow this piece."""
        cdef const Product* product = NULL
        cdef int32_t species, n_known, home = NOWHERE
        cdef Graph form
        if piece < self._code[rule.products]:
            product = <const Product*>(self._code + self._code[rule.products + 1 + piece])
            if not self._rewriter.is_whole(product):
                return False
        if not self._within_bounds(piece):
            self._size -= self._rewriter.n_nodes  # A bounded network may turn away most pairs.
            return False
        if self._species.has_compartments:
            home = self._rewriter.locate(piece, product.compartment if product else NOWHERE, site)
            if home == NONE:
                return False
        self._species.form_of(piece, home, &form)
        self._spend(self._species.labeller.searched)
        if product and not self._passes(&product.filters, form):
            return False
        if not self._probing:
            n_known = self._species.forms.count
            species = self._species.add(form)
            self._spend(form.size if species == n_known else 0)
            if species >= self._max_species:
                with gil:
                    raise TooLargeError("max_species")
            if not (product and product.filters.fixed):
                self._shape.push(species)
        return True

    cdef int _spend(self, int64_t n_nodes) except -1 nogil:
        self._size += n_nodes
        if self._size > self._max_size:
            with gil:
                raise TooLargeError("max_size")
        return 0

    cdef bint _within_bounds(self, int32_t piece) noexcept nogil:
        cdef const int32_t* molecules
        cdef int32_t* tally = <int32_t*>self._tally.data
        cdef int32_t i, slot, n = self._rewriter.piece(piece, &molecules)
        if n > self._max_agg:
            self.hit_max_agg = True
            return False
        if self._most:
            for i in range(n):
                tally[self._rewriter.nodes[molecules[i]].slot] = 0
            for i in range(n):
                slot = self._rewriter.nodes[molecules[i]].slot
                tally[slot] += 1
                if tally[slot] > self._most[slot]:
                    self.hit_max_stoich = True
                    return False
        return True

    cdef int _record(self, const Rule* rule, const Choice* choices, int32_t n) except -1 nogil:
        cdef int32_t* shape = <int32_t*>self._shape.data
        cdef int32_t r, i, n_products = self._shape.size // 4 - n
        if not rule.ordered:
            _sort(shape, n, -1)
            _sort(shape + n, n_products, 1)
        r = 0
        while r < n and n == n_products and shape[r] == ~shape[n + r]:
            r += 1
        if r == n == n_products:  # Nothing changes.
            return 0
        self._variant.size = 0
        self._variant.push(self.rule)
        for r in range(n):
            for i in range(1 + choices[r].n_steps, choices[r].width):
                self._variant.push(_current(choices + r)[i])
        cdef int32_t[2] pair
        pair[0] = self._shapes.add(shape, self._shape.size)
        pair[1] = self._variants.add(self._variant.data, self._variant.size)
        r = self._reactions.add(pair, sizeof(pair))
        if r * sizeof(int64_t) == <size_t>self._counts.size:
            (<int64_t*>self._counts.grow(sizeof(int64_t)))[0] = 0
            self._spend(REACTION_SIZE)
        (<int64_t*>self._counts.data)[r] += 1
        return 0


# Apart from its molecules, a reaction takes about as much time and memory as this many nodes.
cdef enum:
    REACTION_SIZE = 10


cdef inline const int32_t* _current(const Choice* choice) noexcept nogil:
    return <const int32_t*>(<Buffer>choice.matches).data + choice.current


cdef inline void _sort(int32_t* items, int32_t n, int32_t direction) noexcept nogil:
    cdef int32_t i, j
    for i in range(1, n):
        j = i
        while j and direction * items[j] < direction * items[j - 1]:
            items[j], items[j - 1] = items[j - 1], items[j]
            j -= 1
