# distutils: sources = csrc/simd/dense_counts.c csrc/simd/digit_codes.c csrc/simd/rolling_codes.c
"""Turns windows into the codes that keys.py describes, a block at a time."""

from libc.stdint cimport int64_t, uint8_t, uint16_t
from libc.string cimport memcpy

from crnfast._runtime._cpu cimport chosen_isa
from crnfast.trace._windows cimport (
    CRN_MOST_CODES,
    address,
    crn_count_bytes,
    crn_count_grams,
    crn_digit_codes,
    crn_rolling_codes,
    crn_windows_part,
    whole_windows,
)

import numpy as np

from crnfast._runtime.memory import require_memory
from crnfast.trace.keys import VIEWS


cdef class Coder:
    def __init__(self, coding):
        self.view = VIEWS.index(coding.view)
        self.by_digits = coding.method == "digits"
        self.base = coding.n_types
        self.empty_code = coding.empty_code
        self._weights = coding.weights
        if self._weights is not None:
            self._tally = np.zeros(coding.n_types, np.uint32)
            self.weights = <const uint64_t*> address(self._weights)
            self.tally = <uint32_t*> address(self._tally)

    cdef size_t prepare(self, const crn_windows* windows) except 0:
        """Makes room for the codes of a block of these windows, and returns how many a block may have."""
        # Starting to roll costs a window's length, so a block spans at least that many starts.
        cdef size_t starts = max(<size_t> CRN_MOST_CODES, windows.length)
        if self._codes is None:
            room = starts + windows.length
            require_memory(8 * room, f"a window of {windows.length:,} events", "use shorter windows")
            self._codes = np.empty(room, np.uint64)
            self.codes = <uint64_t*> address(self._codes)
        return starts if self.by_digits else (starts - 1) // windows.stride + 1

    cdef const uint64_t* code(self, const crn_windows* block) noexcept nogil:
        if self.by_digits:
            crn_digit_codes(chosen_isa(), block, self.view, self.base, self.codes)
        else:
            crn_rolling_codes(
                chosen_isa(), block, self.view, self.weights, self.empty_code, self.tally, self.codes
            )
        return self.codes


def count_in_bytes(Coder coder, events, length, stride, uint8_t[::1] cells):
    """Adds 1 to the cell at each whole window's code. Returns the code each time that a cell wraps to 0."""
    cdef crn_windows block, windows = whole_windows(events, length, stride)
    result = np.empty(windows.count, np.uint32)
    cdef uint32_t* carries = <uint32_t*> address(result)
    cdef size_t first = 0, n_carries = 0, per_block = coder.prepare(&windows)
    with nogil:
        while first < windows.count:
            block = crn_windows_part(&windows, first, per_block)
            n_carries += crn_count_bytes(
                chosen_isa(), coder.code(&block), block.count, &cells[0], carries + n_carries
            )
            first += block.count
    return result[:n_carries].copy()


def nonzero_cells(const uint8_t[::1] cells):
    """`np.flatnonzero`, several times faster: it skips empty words and does not branch within the others."""
    result = np.empty(np.count_nonzero(cells) + 1, np.int64)
    cdef int64_t* found = <int64_t*> address(result)
    cdef Py_ssize_t i, word, n_found = 0, n_words = cells.shape[0] // 8
    cdef uint64_t eight
    with nogil:
        for word in range(n_words):
            memcpy(&eight, &cells[8 * word], 8)
            if eight:
                for i in range(8):
                    found[n_found] = 8 * word + i
                    n_found += cells[8 * word + i] != 0
        for i in range(8 * n_words, cells.shape[0]):
            found[n_found] = i
            n_found += cells[i] != 0
    return result[:n_found]


def count_grams(events, length, stride, uint16_t base, uint32_t[::1] counts):
    """Counts each whole window of one-byte events at the index that its ids spell in `base`, below 2^16."""
    cdef crn_windows windows = whole_windows(events, length, stride)
    with nogil:
        crn_count_grams(chosen_isa(), &windows, base, &counts[0])
