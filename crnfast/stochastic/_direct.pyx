"""Gillespie's direct method, kept plain as the reference for the others."""

from libc.math cimport isfinite

from crnfast.stochastic._method cimport Method, State
from crnfast.stochastic._ssa cimport (
    CRN_AT_TIME, CRN_EXHAUSTED, CRN_NOT_FINITE, CRN_PAUSED, crn_apply, crn_limits, crn_stream,
    crn_stream_record, crn_stream_wait
)


cdef class Direct(Method):
    cdef double* sums

    def __cinit__(self, State state):
        self.sums = <double*>self.arena.claim(state.network.n_reactions * sizeof(double))

    cdef int advance(self, crn_limits* limits) except -1 nogil:
        """Fires one event."""
        cdef crn_stream* stream = self.state.stream
        cdef double total = self.state.sum_propensities(self.sums), target
        cdef Py_ssize_t j
        if total == 0:
            return CRN_EXHAUSTED
        if not isfinite(total):
            return CRN_NOT_FINITE
        if not crn_stream_wait(stream, total, limits):
            return CRN_AT_TIME

        target = stream.variates.uniform[stream.n_used] * total
        stream.n_used += 1
        for j in range(self.state.network.n_reactions):
            if target < self.sums[j]:
                crn_apply(self.state.network, j, self.state.counts)
                crn_stream_record(stream, j, limits)
                break
        return CRN_PAUSED
