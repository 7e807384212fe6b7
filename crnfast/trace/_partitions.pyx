# distutils: sources = csrc/simd/partitions.c
"""Groups all the windows of an array by key at once, which is quickest when most keys are distinct."""

from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport int32_t, uint8_t, uint32_t, uint64_t

from crnfast._runtime._cpu cimport chosen_isa
from crnfast.trace._coder cimport Coder
from crnfast.trace._windows cimport (
    CRN_PAGE_WORDS,
    CRN_PARTITION_BITS,
    CRN_PLACE_BITS,
    address,
    crn_partition_start,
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
SLOTS_PER_WORD, MOST_SLOT_BITS = 4, 18
# A word, and at worst its entry, its count, its place among the waiting and its marks.
BYTES_PER_WINDOW = 25

cdef enum:
    WINDOWS_PER_CHECK = 1 << 20


cdef class Partitions:
    """Room to group the windows of `events`, once: by `count` or by `unite`."""

    cdef crn_partitions state
    cdef Coder coder
    cdef size_t most_words
    cdef object events, coding
    # The arrays behind the pointers.
    cdef object _words, _next_page, _slots, _waiting, _tally

    def __init__(self, events, coding, stride):
        self.events, self.coding = events, coding
        self.coder = Coder(coding)
        self.state.windows = whole_windows(events, coding.n, stride)
        n_windows = self.state.windows.count
        what = f"grouping {n_windows:,} mostly distinct windows"
        require_memory(BYTES_PER_WINDOW * n_windows, what, FEWER_KEYS)
        self.state.view, self.state.by_window = self.coder.view, coding.n_codes is None
        self._tally = np.zeros(coding.n_types, np.uint32)
        self.state.tally = <uint32_t*> address(self._tally)
        self._next_page = np.zeros(n_windows // CRN_PAGE_WORDS + 2 * N_PARTITIONS + 1, np.uint32)
        self._words = np.empty(len(self._next_page) * CRN_PAGE_WORDS, np.uint64)
        self.state.next_page = <uint32_t*> address(self._next_page)
        self.state.words = <uint64_t*> address(self._words)
        self.state.n_pages = N_PARTITIONS
        for partition in range(N_PARTITIONS):
            self.state.ends[partition] = partition * CRN_PAGE_WORDS + crn_partition_start(partition)
            self.state.pages[partition] = 1

    def count(self):
        """The distinct keys of the windows, and their counts."""
        self.deal(NULL)
        entries = np.empty(self.state.windows.count, np.uint64)
        counts = np.empty(len(entries), np.int32)
        cdef uint64_t* first_entry = <uint64_t*> address(entries)
        cdef int32_t* first_count = <int32_t*> address(counts)
        for partition in range(N_PARTITIONS):
            self.group(partition, first_entry + self.state.n_keys, first_count + self.state.n_keys, NULL)
        entries.resize(self.state.n_keys, refcheck=False)
        counts.resize(self.state.n_keys, refcheck=False)
        store = self.events if self.state.by_window else self.events[:0].copy()
        return Keys(self.coding, entries, store), counts

    def unite(self, marks):
        """Takes a byte below 8 for each window, and overwrites the first with their union for each key."""
        cdef uint8_t* first_mark = <uint8_t*> address(marks)
        self.deal(first_mark)
        entries, counts = np.empty(self.most_words, np.uint64), np.empty(self.most_words, np.int32)
        cdef uint64_t* first_entry = <uint64_t*> address(entries)
        cdef int32_t* first_count = <int32_t*> address(counts)
        for partition in range(N_PARTITIONS):
            self.group(partition, first_entry, first_count, first_mark + self.state.n_keys)
        return marks[:self.state.n_keys]

    cdef int deal(self, const uint8_t* marks) except -1:
        cdef size_t first = 0, stop, per_block = self.coder.prepare(&self.state.windows)
        cdef crn_windows block
        cdef const uint64_t* codes
        while first < self.state.windows.count:
            stop = min(first + WINDOWS_PER_CHECK, self.state.windows.count)
            with nogil:
                while first < stop:
                    block = crn_windows_part(&self.state.windows, first, per_block)
                    codes = self.coder.code(&block)
                    crn_partitions_deal(
                        chosen_isa(), &self.state, codes, marks + first if marks else NULL, first, block.count
                    )
                    first += block.count
            PyErr_CheckSignals()
        self.most_words = CRN_PAGE_WORDS * max([self.state.pages[each] for each in range(N_PARTITIONS)])
        self._slots = np.empty(1 << self.slot_bits(self.most_words), np.uint32)
        self._waiting = np.empty(self.most_words, np.uint32)
        self.state.waiting = <uint32_t*> address(self._waiting)
        self.state.slots = <uint32_t*> address(self._slots)
        return 0

    cdef int group(self, size_t partition, uint64_t* entries, int32_t* counts, uint8_t* marks) except -1:
        cdef int slot_bits = self.slot_bits(self.state.pages[partition] * CRN_PAGE_WORDS)
        while True:
            with nogil:
                crn_partitions_group(chosen_isa(), &self.state, partition, slot_bits, entries, counts, marks)
            PyErr_CheckSignals()
            if not self.state.resume_page:
                return 0

    cdef int slot_bits(self, n_words) except -1:
        return min(MOST_SLOT_BITS, (SLOTS_PER_WORD * n_words - 1).bit_length())
