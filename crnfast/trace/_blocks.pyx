"""Counts the keys of each block's windows, clusters them by count, and keeps the clusters' ranges."""

cimport cython
from libc.stdint cimport int64_t, uint32_t, uint64_t
from libc.stdlib cimport qsort

from crnfast.trace._coder cimport Coder
from crnfast.trace._windows cimport crn_windows, crn_windows_part, whole_windows

import math

import numpy as np

from crnfast.trace._key_table import KeyTable


cdef extern from *:
    int trailing_zeros "__builtin_ctzll"(unsigned long long) nogil


cdef enum:
    # Counts below this are sorted by tallying them.
    SMALL = 512
    # More codes than this are hashed to a table with several cells for each window of a block.
    MOST_DIRECT_CODES = 1 << 16
    CELLS_PER_WINDOW = 8
    CODES_AT_ONCE = 2048

cdef uint64_t MULTIPLIER = 0x9E3779B97F4A7C15


@cython.final
cdef class Ranges:
    """Takes each block's keys by falling count."""

    cdef int64_t[:, ::1] table
    cdef double threshold
    # The open cluster: its place in the block, and its number of keys and lowest, highest and total count.
    cdef Py_ssize_t place
    cdef int64_t[4] figures

    def __init__(self, threshold, longest_block):
        self.threshold = threshold
        # Clusters differ in their counts, which add up to the block's windows.
        table = np.zeros((math.isqrt(2 * longest_block) + 1, 9), np.int64)
        table[:, 1:5] = np.iinfo(np.int64).max
        self.table = table

    def add_block(self, counts, n_keys):
        for count, n_with in zip(counts, n_keys):
            self.add(count, n_with)
        self.end_block()

    def rows(self):
        """By cluster: the number of blocks that have it, the minima of its figures, and their maxima."""
        table = np.asarray(self.table)
        return table[table[:, 0] > 0]

    cdef inline void add(self, int64_t count, int64_t n_keys) noexcept nogil:
        cdef int64_t* figures = self.figures
        if figures[0] and <double> (figures[1] - count) / figures[1] > self.threshold:
            self.end_cluster()
        figures[0] += n_keys
        figures[1], figures[2] = count, max(figures[2], count)
        figures[3] += n_keys * count

    cdef void end_cluster(self) noexcept nogil:
        cdef int64_t* row = &self.table[self.place, 0]
        cdef int k
        row[0] += 1
        for k in range(4):
            row[1 + k], row[5 + k] = min(row[1 + k], self.figures[k]), max(row[5 + k], self.figures[k])
            self.figures[k] = 0
        self.place += 1

    cdef void end_block(self) noexcept nogil:
        if self.figures[0]:
            self.end_cluster()
        self.place = 0


@cython.final
cdef class Tally:
    """Counts one block after another. A cell's count is what it holds above `base`, so none needs clearing."""

    cdef uint32_t[::1] cells, repeated, n_with
    cdef uint64_t[::1] codes
    cdef uint32_t base, n_repeated
    cdef int shift

    def __init__(self, n_cells, longest_block):
        self.cells, self.codes = np.zeros(n_cells, np.uint32), np.empty(n_cells, np.uint64)
        self.shift = 65 - n_cells.bit_length()
        self.repeated, self.n_with = np.empty(longest_block + 1, np.uint32), np.zeros(SMALL, np.uint32)

    cdef void add_few(self, const uint32_t* numbers, size_t count) noexcept nogil:
        """With fewer cells than windows, it is quicker to `sweep` them all afterwards."""
        cdef uint32_t* cells = &self.cells[0]
        cdef size_t i
        for i in range(count):
            cells[numbers[i]] += 1

    cdef void sweep(self) noexcept nogil:
        cdef size_t cell, n_repeated = 0
        for cell in range(<size_t> self.cells.shape[0]):
            self.repeated[n_repeated] = cell
            n_repeated += self.cells[cell] > 1
        self.n_repeated = n_repeated

    cdef void add_numbers(self, const uint32_t* numbers, size_t count) noexcept nogil:
        cdef uint32_t* cells = &self.cells[0]
        cdef uint32_t held, base = self.base
        cdef uint64_t are_second
        cdef size_t i, size
        while count:
            size, are_second = min(count, <size_t> 64), 0
            for i in range(size):
                held = max(cells[numbers[i]], base)
                cells[numbers[i]] = held + 1
                are_second = 2 * are_second + (held == base + 1)
            self.list_repeated(numbers + size - 1, are_second)
            numbers, count = numbers + size, count - size

    cdef void add_codes(self, const uint64_t* codes, size_t count) noexcept nogil:
        cdef uint32_t* cells = &self.cells[0]
        cdef uint64_t* known = &self.codes[0]
        cdef uint32_t[64] numbers
        cdef uint32_t held, base = self.base
        cdef uint64_t code, are_second
        cdef size_t i, size, cell, mask = self.cells.shape[0] - 1, shift = self.shift
        while count:
            size, are_second = min(count, <size_t> 64), 0
            for i in range(size):
                code = codes[i]
                cell = (code * MULTIPLIER) >> shift
                while (cells[cell] > base) * (known[cell] ^ code):
                    cell = (cell + 1) & mask
                held = max(cells[cell], base)
                cells[cell], known[cell], numbers[i] = held + 1, code, cell
                are_second = 2 * are_second + (held == base + 1)
            self.list_repeated(&numbers[size - 1], are_second)
            codes, count = codes + size, count - size

    cdef inline void list_repeated(self, const uint32_t* last, uint64_t are_second) noexcept nogil:
        """Bit k is for the cell k before the `last`. Listing while counting would make each load wait."""
        cdef uint32_t* end = &self.repeated[self.n_repeated]
        while are_second:
            end[0] = (last - trailing_zeros(are_second))[0]
            end, are_second = end + 1, are_second & (are_second - 1)
        self.n_repeated = end - &self.repeated[0]

    cdef void end_block(self, Ranges ranges, uint32_t n_windows) noexcept nogil:
        cdef uint32_t* repeated = &self.repeated[0]
        cdef uint32_t* n_with = &self.n_with[0]
        cdef uint32_t count, most = 1, n_single = n_windows
        cdef size_t i, n_large = 0
        for i in range(self.n_repeated):
            count = self.cells[repeated[i]] - self.base
            n_single -= count
            if count < SMALL:
                n_with[count] += 1
                most = max(most, count)
            else:
                repeated[n_large] = count
                n_large += 1
        qsort(repeated, n_large, sizeof(uint32_t), falling)
        for i in range(n_large):
            ranges.add(repeated[i], 1)
        n_with[1] = n_single
        for i in range(most, 0, -1):
            if n_with[i]:
                ranges.add(i, n_with[i])
                n_with[i] = 0
        ranges.end_block()
        self.base, self.n_repeated = self.base + n_windows, 0


cdef int falling(const void* a, const void* b) noexcept nogil:
    cdef uint32_t first = (<const uint32_t*> a)[0], second = (<const uint32_t*> b)[0]
    return (first < second) - (first > second)


def add_blocks(Ranges ranges, events, coding, const int64_t[::1] edges):
    """Block b runs from `edges[b]` up to `edges[b + 1]`."""
    events = np.ascontiguousarray(events, coding.dtype)
    cdef crn_windows part, windows = whole_windows(events, coding.n, 1)
    cdef Coder coder = Coder(coding)
    coder.prepare(&windows)
    cdef const uint32_t[::1] numbers = None
    cdef uint32_t[CODES_AT_ONCE] narrow
    cdef bint is_numbered = coding.n_codes is None, is_direct = False
    longest = int(np.diff(edges).max())
    if is_numbered:
        table = KeyTable(coding, len(events))
        numbers, n_cells = table.number(events, 1), len(table)
    elif coding.n_codes <= MOST_DIRECT_CODES:
        is_direct, n_cells = True, coding.n_codes
    else:
        n_cells = 1 << (CELLS_PER_WINDOW * longest - 1).bit_length()
    cdef Tally tally = Tally(n_cells, longest)
    cdef bint has_few = is_direct and 2 * n_cells * edges.shape[0] < len(events)
    cdef Py_ssize_t block, first, stop
    with nogil:
        for block in range(edges.shape[0] - 1):
            first, stop = edges[block], edges[block + 1] - <Py_ssize_t> windows.length + 1
            while first < stop:
                part = crn_windows_part(&windows, first, min(<Py_ssize_t> CODES_AT_ONCE, stop - first))
                if is_numbered:
                    tally.add_numbers(&numbers[first], part.count)
                elif is_direct:
                    coder.code_narrow(&part, narrow)
                    if has_few:
                        tally.add_few(narrow, part.count)
                    else:
                        tally.add_numbers(narrow, part.count)
                else:
                    tally.add_codes(coder.code(&part), part.count)
                first += part.count
            if has_few:
                tally.sweep()
            tally.end_block(ranges, max(0, stop - edges[block]))
            if has_few:
                tally.cells[:], tally.base = 0, 0
