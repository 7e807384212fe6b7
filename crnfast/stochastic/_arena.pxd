cdef class Arena:
    cdef list blocks

    cdef void* claim(self, size_t n_bytes) except NULL
    cdef list save(self)
    cdef int restore(self, list saved) except -1
