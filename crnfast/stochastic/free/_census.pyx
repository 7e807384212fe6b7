"""Sorts a mixture's complexes into species."""

cimport cython
from libc.stdint cimport uint32_t
from libc.string cimport memcmp, memset

from crnfast.rules._graphs cimport Graph, Node
from crnfast.rules._storage cimport pace
from crnfast.stochastic.free._mixture cimport header

cdef int32_t MOST_REMEMBERED = 1 << 14


@cython.final
cdef class Census:
    def __init__(self, Mixture mixture, SpeciesTable seeds):
        self.mixture, self.seeds, self.n_seeds = mixture, seeds, len(seeds)
        self._labeller, self._molecules, self.surplus = Labeller(), Buffer(), Buffer()
        self._labeller.slots = mixture.slots
        self._largest_seed = max([seeds.graph(i).size for i in range(self.n_seeds)], default=0)
        self._begin()

    cdef int _begin(self) except -1:
        cdef int32_t i
        self._copies, self._forms, self._form_of_copy = Catalogue(), Catalogue(), Buffer()
        for i in range(self.n_seeds):
            self._forms.add(self.seeds.graph(i).nodes, self.seeds.graph(i).size * sizeof(Node))
        return 0

    cdef int32_t _identify(self) except -1 nogil:
        """The number of the gathered complex's form. Most copies are ones that were met before."""
        self.mixture.copy()
        cdef Graph copy = self.mixture.copied
        cdef int32_t i, n = self.mixture.n_members, index = self._copies.add(copy.nodes, copy.size * sizeof(Node))
        cdef int32_t* molecules
        if index == self._form_of_copy.size // 4:
            molecules = <int32_t*>self._molecules.room(n * sizeof(int32_t))
            for i in range(n):
                molecules[i] = self.mixture.in_copy(self.mixture.members[i])
            copy.nodes = self._labeller.label(copy.nodes, copy.size, molecules, n)
            self._form_of_copy.push(self._forms.add(copy.nodes, copy.size * sizeof(Node)))
        return (<int32_t*>self._form_of_copy.data)[index]

    cdef int32_t _seed_of(self, int32_t molecule) except -1 nogil:
        """The seed species that its complex is, or else a higher number."""
        cdef int32_t i, size = 0
        self.mixture.gather(molecule)
        for i in range(self.mixture.n_members):
            size += self.mixture.slots[self.mixture.nodes[self.mixture.members[i]].slot].size
        if self._copies.count > MOST_REMEMBERED or self._copies.count != self._form_of_copy.size // 4:
            with gil:
                self._begin()
        return self._identify() if size <= self._largest_seed else self.n_seeds

    cdef int count_seeds(self, int64_t* counts, const int64_t* most) except -1 nogil:
        """With `most`, complexes past those numbers are surplus, and not counted."""
        cdef uint32_t first = self.mixture.begin_pass()
        cdef int32_t size, lone = 0, lone_size = 0, species = 0, molecule = self.mixture.after(0)
        memset(counts, 0, self.n_seeds * sizeof(int64_t))
        self.surplus.size = 0
        while molecule:
            if header(self.mixture.nodes, molecule).mark < first:
                size = self.mixture.slots[self.mixture.nodes[molecule].slot].size * sizeof(Node)
                # Lone molecules lie in long runs of equal ones.
                if not lone or memcmp(self.mixture.nodes + lone, self.mixture.nodes + molecule, min(size, lone_size)):
                    species = self._seed_of(molecule)
                    lone, lone_size = molecule if self.mixture.n_members == 1 else 0, size
                if species < self.n_seeds:
                    if most != NULL and counts[species] >= most[species]:
                        self.surplus.push(molecule)
                    else:
                        counts[species] += 1
            molecule = self.mixture.after(molecule)
        return 0

    cdef list count_all(self, SpeciesTable table):
        """Adds every species to a table that holds the seeds, and gives the amount of each."""
        cdef uint32_t first = self.mixture.begin_pass()
        cdef int32_t species, molecule = self.mixture.after(0)
        cdef list counts = [0] * self.n_seeds
        cdef int64_t work = 0
        cdef Graph form
        self._begin()
        while molecule:
            if header(self.mixture.nodes, molecule).mark < first:
                self.mixture.gather(molecule)
                species = self._identify()
                if species == len(counts):
                    form, form.nodes = self.mixture.copied, <const Node*>self._forms.item(species)
                    table.add(form)
                    counts.append(0)
                counts[species] += 1
                pace(&work, self.mixture.copied.size)
            molecule = self.mixture.after(molecule)
        self._begin()
        return counts
