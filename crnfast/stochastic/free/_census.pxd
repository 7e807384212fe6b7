cimport cython
from libc.stdint cimport int32_t, int64_t

from crnfast.rules._canonical cimport Labeller
from crnfast.rules._species cimport SpeciesTable
from crnfast.rules._storage cimport Buffer, Catalogue
from crnfast.stochastic.free._mixture cimport Mixture


@cython.final
cdef class Census:
    cdef Mixture mixture
    cdef SpeciesTable seeds
    cdef int32_t n_seeds, _largest_seed
    cdef Labeller _labeller
    cdef Catalogue _copies, _forms
    cdef Buffer _form_of_copy, _molecules
    cdef Buffer surplus  # A molecule of each complex that the last count found too many.

    cdef int _begin(self) except -1
    cdef int32_t _identify(self) except -1 nogil
    cdef int32_t _seed_of(self, int32_t molecule) except -1 nogil
    cdef int count_seeds(self, int64_t* counts, const int64_t* most) except -1 nogil
    cdef list count_all(self, SpeciesTable table)
