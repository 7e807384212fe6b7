"""Memory for run state. It holds no pointers, so saving a run is copying its bytes."""

from libc.stdint cimport uintptr_t
from libc.stdlib cimport calloc, free
from libc.string cimport memcpy

from crnfast.errors import FormatError, TooLargeError

cdef size_t CACHE_LINE = 64


cdef class Block:
    cdef void* allocation
    cdef char* start
    cdef size_t n_bytes

    def __dealloc__(self):
        free(self.allocation)


cdef class Arena:
    def __cinit__(self):
        self.blocks = []

    cdef void* claim(self, size_t n_bytes) except NULL:
        """Zeroed memory that starts on a cache line and lives as long as the arena."""
        cdef Block block = Block.__new__(Block)
        block.allocation = calloc(n_bytes + CACHE_LINE, 1)
        if block.allocation == NULL:
            raise TooLargeError("the model's tables do not fit in memory")
        block.start = <char*>block.allocation + (-<uintptr_t>block.allocation) % CACHE_LINE
        block.n_bytes = n_bytes
        self.blocks.append(block)
        return block.start

    cdef list save(self):
        cdef Block block
        return [block.start[:block.n_bytes] for block in self.blocks]

    cdef int restore(self, list saved) except -1:
        cdef Block block
        cdef bytes content
        if [len(content) for content in saved] != [block.n_bytes for block in self.blocks]:
            raise FormatError("this run was pickled by another release of crnfast; start a new one")
        for block, content in zip(self.blocks, saved):
            memcpy(block.start, <char*>content, block.n_bytes)
        return 0
