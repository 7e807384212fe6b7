# distutils: sources = csrc/simd/partitions.c
"""Groups all the windows of an array by key at once, which is quickest when most keys are distinct."""

from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport int64_t, uint32_t, uint64_t

from crnfast._runtime._cpu cimport chosen_isa
from crnfast.trace._coder cimport Coder
from crnfast.trace._windows cimport (
    CRN_PAGE_WORDS,
    CRN_PARTITION_BITS,
    CRN_PLACE_BITS,
    address,
    crn_partitions,
    crn_partitions_deal,
    crn_partitions_group,
    crn_windows,
    crn_windows_part,
    whole_windows,
)

import numpy as np

from crnfast._runtime.memory import require_memory
from crnfast.trace.keys import FEWER_KEYS, Keys

MOST_EVENTS = 1 << CRN_PLACE_BITS
N_PARTITIONS = 1 << CRN_PARTITION_BITS
# So that few words find their slot taken by another key.
SLOTS_PER_WORD = 4

cdef enum:
    WINDOWS_PER_CHECK = 1 << 20


def count_at_once(events, coding, stride):
    """The distinct keys of the windows, and their counts."""
    cdef Partitions partitions = Partitions(events, coding, stride, coding.n_codes is None, bytes_after=16)
    entries = np.empty(partitions.state.windows.count, np.uint64)
    counts = np.empty(len(entries), np.int64)
    cdef uint64_t* first_entry = <uint64_t*> address(entries)
    cdef int64_t* first_count = <int64_t*> address(counts)
    cdef size_t n_keys
    for partition in range(N_PARTITIONS):
        n_keys = partitions.state.n_keys
        partitions.group(partition, first_entry + n_keys, first_count + n_keys, NULL)
    entries.resize(partitions.state.n_keys, refcheck=False)
    counts.resize(partitions.state.n_keys, refcheck=False)
    return Keys(coding, entries, events if coding.n_codes is None else events[:0].copy()), counts


def first_equals(events, coding):
    """For each sliding window, the start of the first one with the same key."""
    cdef Partitions partitions = Partitions(events, coding, 1, True, bytes_after=8)
    firsts = np.arange(partitions.state.windows.count, dtype=np.uint32)
    entries, counts = np.empty(partitions.most_words, np.uint64), np.empty(partitions.most_words, np.int64)
    for partition in range(N_PARTITIONS):
        partitions.group(
            partition, <uint64_t*> address(entries), <int64_t*> address(counts), <uint32_t*> address(firsts)
        )
    return firsts


cdef class Partitions:
    cdef crn_partitions state
    cdef Coder coder
    cdef size_t most_words
    # The arrays behind the pointers.
    cdef object _words, _next_page, _slots, _tally

    def __init__(self, events, coding, stride, by_window, bytes_after):
        """Deals out the windows. The caller will need `bytes_after` more for each."""
        self.coder = Coder(coding)
        self.state.windows = whole_windows(events, coding.n, stride)
        n_windows = self.state.windows.count
        what = f"grouping {n_windows:,} mostly distinct windows"
        require_memory((8 + bytes_after) * n_windows, what, FEWER_KEYS)
        self.state.view, self.state.by_window = self.coder.view, by_window
        self._tally = np.zeros(coding.n_types, np.uint32)
        self.state.tally = <uint32_t*> address(self._tally)
        self._next_page = np.zeros(n_windows // CRN_PAGE_WORDS + N_PARTITIONS + 1, np.uint32)
        self._words = np.empty(len(self._next_page) * CRN_PAGE_WORDS, np.uint64)
        self.state.next_page = <uint32_t*> address(self._next_page)
        self.state.words = <uint64_t*> address(self._words)
        self.state.n_pages = N_PARTITIONS
        for partition in range(N_PARTITIONS):
            self.state.ends[partition] = partition * CRN_PAGE_WORDS
            self.state.pages[partition] = 1
        self.deal()
        self.most_words = CRN_PAGE_WORDS * max([self.state.pages[each] for each in range(N_PARTITIONS)])
        self._slots = np.zeros(1 << self.slot_bits(self.most_words), np.uint32)
        self.state.slots = <uint32_t*> address(self._slots)

    cdef int deal(self) except -1:
        cdef size_t first = 0, stop, per_block = self.coder.prepare(&self.state.windows)
        cdef crn_windows block
        cdef const uint64_t* codes
        while first < self.state.windows.count:
            stop = min(first + WINDOWS_PER_CHECK, self.state.windows.count)
            with nogil:
                while first < stop:
                    block = crn_windows_part(&self.state.windows, first, per_block)
                    codes = self.coder.code(&block)
                    crn_partitions_deal(chosen_isa(), &self.state, codes, first, block.count)
                    first += block.count
            PyErr_CheckSignals()
        return 0

    cdef int group(self, size_t partition, uint64_t* entries, int64_t* counts, uint32_t* firsts) except -1:
        cdef int slot_bits = self.slot_bits(self.state.pages[partition] * CRN_PAGE_WORDS)
        with nogil:
            crn_partitions_group(chosen_isa(), &self.state, partition, slot_bits, entries, counts, firsts)
        return PyErr_CheckSignals()

    cdef int slot_bits(self, n_words) except -1:
        return (SLOTS_PER_WORD * n_words - 1).bit_length()
