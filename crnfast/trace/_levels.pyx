"""The counts that occur among the keys of each block's windows."""

from libc.stdint cimport int64_t, uint32_t
from libc.stdlib cimport qsort

import numpy as np

cdef enum:
    # Counts below this are sorted by tallying them.
    SMALL = 512


cdef int falling(const void* a, const void* b) noexcept nogil:
    cdef uint32_t first = (<const uint32_t*> a)[0], second = (<const uint32_t*> b)[0]
    return (first < second) - (first > second)


def block_levels(const uint32_t[::1] numbers, Py_ssize_t n_numbers, const int64_t[::1] edges, Py_ssize_t length):
    """Rows of a block, a count and a number of keys with it, by rising block and falling count.

    `numbers` has the key of the window at each event. Block b runs from `edges[b]` up to `edges[b + 1]`.
    """
    result = np.empty((numbers.shape[0], 3), np.int64)
    cdef int64_t[:, ::1] levels = result
    cdef uint32_t[::1] tally_array = np.zeros(n_numbers, np.uint32)
    cdef uint32_t[::1] seen_array = np.empty(numbers.shape[0] + 1, np.uint32)
    cdef uint32_t* tally = &tally_array[0]
    cdef uint32_t* seen = &seen_array[0]
    cdef uint32_t[::1] n_with = np.zeros(SMALL, np.uint32)
    cdef Py_ssize_t block, i, start, stop, n_seen, n_large, n_levels = 0
    cdef uint32_t key, count, most
    with nogil:
        for block in range(edges.shape[0] - 1):
            start, stop = edges[block], edges[block + 1] - length + 1
            n_seen = n_large = most = 0
            if n_numbers < (stop - start) // 2:
                for i in range(start, stop):
                    tally[numbers[i]] += 1
                for key in range(n_numbers):
                    seen[n_seen] = key
                    n_seen += tally[key] != 0
            else:
                for i in range(start, stop):
                    key = numbers[i]
                    count = tally[key]
                    tally[key] = count + 1
                    seen[n_seen] = key
                    n_seen += count == 0
            for i in range(n_seen):
                key = seen[i]
                count = tally[key]
                tally[key] = 0
                if count < SMALL:
                    n_with[count] += 1
                    most = max(most, count)
                else:
                    seen[n_large] = count
                    n_large += 1
            qsort(seen, n_large, sizeof(uint32_t), falling)
            for i in range(n_large):
                levels[n_levels, 0], levels[n_levels, 1], levels[n_levels, 2] = block, seen[i], 1
                n_levels += 1
            for i in range(most, 0, -1):
                if n_with[i]:
                    levels[n_levels, 0], levels[n_levels, 1], levels[n_levels, 2] = block, i, n_with[i]
                    n_levels += 1
                    n_with[i] = 0
    return result[:n_levels]
