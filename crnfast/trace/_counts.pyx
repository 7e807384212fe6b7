"""Counts and relabels event ids. Every id must be below the length of the table."""

from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t
from libc.string cimport memset

ctypedef fused event_id:
    uint8_t
    uint16_t
    uint32_t

ctypedef fused label:
    uint8_t
    uint16_t
    uint32_t

# With few types, neighbours often share a counter and would wait for each other. So they take turns
# among several tables, padded to fall in different cache sets.
cdef enum:
    TABLES = 8
    FEW_TYPES = 512
    PADDED = FEW_TYPES + 8


def add_counts(const event_id[::1] events, int64_t[::1] counts):
    cdef int64_t[TABLES][PADDED] tables
    cdef Py_ssize_t i, table, done = 0, n = events.shape[0], n_types = counts.shape[0]
    with nogil:
        if n_types <= FEW_TYPES and n >= TABLES * FEW_TYPES:
            memset(tables, 0, sizeof(tables))
            while done + TABLES <= n:
                for table in range(TABLES):
                    tables[table][events[done + table]] += 1
                done += TABLES
            for table in range(TABLES):
                for i in range(n_types):
                    counts[i] += tables[table][i]
        for i in range(done, n):
            counts[events[i]] += 1


def relabel(const event_id[::1] events, const label[::1] labels, label[::1] out):
    cdef Py_ssize_t i
    with nogil:
        for i in range(events.shape[0]):
            out[i] = labels[events[i]]
