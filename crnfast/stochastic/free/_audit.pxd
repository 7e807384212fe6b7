from crnfast.stochastic.free._matches cimport Matches


cdef int audit(Matches matches) except -1
