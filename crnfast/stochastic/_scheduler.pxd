from libc.stdint cimport int32_t, int64_t, uint64_t

from crnfast.model._agenda cimport Agenda
from crnfast.stochastic._method cimport State
from crnfast.stochastic._stop cimport Watch
from crnfast.trace._recorder cimport Recorder

cdef enum Effect:
    UNCHANGED, CHANGED, BROKEN


cdef class Scheduler(Watch):
    cdef State state
    cdef Agenda agenda
    cdef const int32_t[::1] involved  # The species that events read or set.
    cdef double[::1] amounts, earlier_parameters
    cdef const double* multipliers
    cdef const double* rounding
    cdef bytes first_triggered, first_queue
    cdef const char* first_triggered_data
    cdef const char* first_queue_data
    cdef Py_ssize_t first_queue_size
    cdef double time, next_stop  # When it last attended, and when it must again.

    cdef void begin(self, uint64_t seed) noexcept nogil
    cdef int attend(self, double time, Recorder recorder) except -1 nogil
    cdef int start_with(self, bytes triggered, bytes queue) except -1
