cdef int chosen_isa() noexcept nogil
