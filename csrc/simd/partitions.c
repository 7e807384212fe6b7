/* Groups very many distinct keys without a large table, each visit to which would miss the cache.
 *
 * Each window becomes one word, which is dealt to a partition by the top bits of its scrambled code. A
 * partition is then small enough to group in cache. The word has the other bits of that code, and the
 * window's marks below them. If the code is only a hash, the window's index takes the place of its low bits. */
#include "same_key.h"

enum { AHEAD = 16, BATCH = 2048, WORDS_PER_CALL = 1 << 17, LINE_WORDS = 8 };

/* Inverses of each other. */
static const uint64_t SCRAMBLE = 0x9E3779B97F4A7C15, UNSCRAMBLE = 0xF1DE83E19937733D;

/* From the lowest bit: the marks, whether the window is known to have the key of the one before, the index. */
enum { MARKS = (1 << CRN_MARK_BITS) - 1, REPEAT = MARKS + 1, INDEX_SHIFT = CRN_MARK_BITS + 1 };
static const uint64_t BELOW_HASH = ((uint64_t)1 << (CRN_PLACE_BITS + INDEX_SHIFT)) - 1;

static inline __attribute__((always_inline)) void
deal(crn_partitions *partitions, const uint64_t *codes, const uint8_t *marks, size_t first, size_t count,
     const int by_window)
{
    uint64_t *restrict words = partitions->words;
    uint32_t *restrict ends = partitions->ends;
    /* One step changes a sum of distinct weights unless it leaves the key as it was. */
    const uint64_t repeat_bit = partitions->view != CRN_SEQUENCE && partitions->windows.stride == 1 ? REPEAT : 0;
    uint64_t before = ~codes[0];
    for (size_t i = 0; i < count; i++) {
        const uint64_t hash = codes[i] * SCRAMBLE, word = hash << CRN_PARTITION_BITS | (marks ? marks[i] : 0);
        const size_t partition = hash >> (64 - CRN_PARTITION_BITS);
        uint32_t end = ends[partition];
        const uint64_t repeat = codes[i] == before ? repeat_bit : 0;
        before = codes[i];
        words[end] = by_window ? (word & (~BELOW_HASH | MARKS)) | (first + i) << INDEX_SHIFT | repeat : word;
        __builtin_prefetch(words + end + 8, 1);
        if (__builtin_expect(++end % CRN_PAGE_WORDS == 0, 0)) {
            partitions->next_page[end / CRN_PAGE_WORDS - 1] = partitions->n_pages;
            partitions->pages[partition]++;
            end = partitions->n_pages++ * CRN_PAGE_WORDS;
        }
        ends[partition] = end;
    }
}

void CRN_SIMD(crn_partitions_deal)(crn_partitions *partitions, const uint64_t *codes, const uint8_t *marks,
                                   size_t first, size_t count)
{
    if (partitions->by_window)
        deal(partitions, codes, marks, first, count, 1);
    else
        deal(partitions, codes, marks, first, count, 0);
}

static inline size_t place_of(const crn_windows *windows, uint64_t word)
{
    return ((word & BELOW_HASH) >> INDEX_SHIFT) * windows->stride;
}

static int same_window(const crn_partitions *partitions, uint64_t word, uint64_t other)
{
    const crn_windows *windows = &partitions->windows;
    return crn_same_key(windows->events, windows->width, windows->length, partitions->view, partitions->tally,
                        place_of(windows, word), place_of(windows, other));
}

static inline void prefetch_window(const crn_windows *windows, uint64_t word)
{
    const char *start = (const char *)windows->events + place_of(windows, word) * windows->width;
    __builtin_prefetch(start);
    __builtin_prefetch(start + windows->length * windows->width - 1);
}

/* Copies out the next words of a partition, and notes where to resume if some are left. */
static size_t gather(crn_partitions *partitions, size_t partition, uint64_t *restrict words)
{
    const size_t end = partitions->ends[partition], last_page = end / CRN_PAGE_WORDS;
    const size_t resumed = partitions->resume_page;
    size_t count = 0, i = resumed ? 0 : crn_partition_start(partition);
    partitions->resume_page = 0;
    for (size_t page = resumed ? resumed : partition; page != last_page; page = partitions->next_page[page], i = 0) {
        if (count >= WORDS_PER_CALL) {
            partitions->resume_page = (uint32_t)page;
            return count;
        }
        const uint64_t *from = partitions->words + page * CRN_PAGE_WORDS;
        const uint64_t *coming = partitions->words + (size_t)partitions->next_page[page] * CRN_PAGE_WORDS;
        for (; i < CRN_PAGE_WORDS; i += LINE_WORDS, count += LINE_WORDS) {
            __builtin_prefetch(coming + i);
            memcpy(words + count, from + i, LINE_WORDS * sizeof *words);
        }
    }
    const size_t rest = end % CRN_PAGE_WORDS - i;
    memcpy(words + count, partitions->words + end - rest, rest * sizeof *words);
    return count + rest;
}

/* Gives each slot to the first word that wants it, and lists the others in `waiting`. The words are those
 * already listed there if `are_listed`, and otherwise all. */
static inline __attribute__((always_inline)) size_t
claim_slots(const uint64_t *words, size_t count, uint32_t *restrict slots, int shift, uint32_t *restrict waiting,
            const int are_listed)
{
#pragma GCC unroll 4
    for (size_t k = count; k-- > 0;) {
        const uint32_t i = are_listed ? waiting[k] : (uint32_t)k;
        slots[words[i] >> shift] = i;
    }
    size_t n_waiting = 0;
#pragma GCC unroll 4
    for (size_t k = 0; k < count; k++) {
        const uint32_t i = are_listed ? waiting[k] : (uint32_t)k;
        waiting[n_waiting] = i;
        n_waiting += slots[words[i] >> shift] != i;
    }
    return n_waiting;
}

/* Hands a word's count and marks to the holder of its slot, if they have the same key. */
static inline void join(uint64_t *words, int32_t *counts, uint32_t i, uint32_t holder, uint64_t is_same)
{
    words[holder] |= words[i] & MARKS & -is_same;
    const int32_t handed = counts[i] & -is_same;
    counts[holder] += handed;
    counts[i] -= handed;
}

/* Joins the waiting words that can be, and returns how many still wait. */
static inline __attribute__((always_inline)) size_t
join_holders(const crn_partitions *partitions, uint64_t *words, int32_t *counts, size_t count, int shift,
             const int by_window)
{
    const uint32_t *slots = partitions->slots;
    uint32_t *waiting = partitions->waiting, doubtful[BATCH], holders[BATCH];
    size_t n_waiting = 0;
    for (size_t k = 0; k < count;) {
        size_t n_doubtful = 0;
        for (const size_t stop = count - k < BATCH ? count : k + BATCH; k < stop; k++) {
            const uint32_t i = waiting[k], holder = slots[words[i] >> shift];
            const uint64_t word = words[i], held = words[holder];
            const int is_alike = (word ^ held) <= (by_window ? BELOW_HASH : MARKS);
            const int is_next = (word >> INDEX_SHIFT) - (held >> INDEX_SHIFT) == 1;
            const int is_same = by_window ? is_alike & is_next & !!(word & REPEAT) : is_alike;
            join(words, counts, i, holder, is_same);
            waiting[n_waiting] = i;
            n_waiting += !is_alike;
            if (by_window) {
                doubtful[n_doubtful] = i;
                holders[n_doubtful] = holder;
                n_doubtful += is_alike & !is_same;
            }
        }
        for (size_t d = 0; by_window && d < n_doubtful + AHEAD; d++) {
            if (d < n_doubtful) {
                prefetch_window(&partitions->windows, words[doubtful[d]]);
                prefetch_window(&partitions->windows, words[holders[d]]);
            }
            if (d < AHEAD)
                continue;
            const uint32_t i = doubtful[d - AHEAD], holder = holders[d - AHEAD];
            if (same_window(partitions, words[holder], words[i]))
                join(words, counts, i, holder, 1);
            else
                waiting[n_waiting++] = i;
        }
    }
    return n_waiting;
}

/* Probing a table would branch on whether each key is new, which cannot be predicted. Rounds of plain loops
 * do not, and never read a slot that they have not written. Each round settles one key for each slot. */
void CRN_SIMD(crn_partitions_group)(crn_partitions *partitions, size_t partition, int slot_bits,
                                    uint64_t *restrict entries, int32_t *restrict counts, uint8_t *restrict marks)
{
    const size_t n_held = partitions->n_held, count = n_held + gather(partitions, partition, entries + n_held);
    const int shift = 64 - slot_bits;
    for (size_t i = n_held; i < count; i++)
        counts[i] = 1;
    size_t n_waiting = claim_slots(entries, count, partitions->slots, shift, partitions->waiting, 0);
    while (n_waiting) {
        n_waiting = partitions->by_window ? join_holders(partitions, entries, counts, n_waiting, shift, 1)
                                          : join_holders(partitions, entries, counts, n_waiting, shift, 0);
        n_waiting = claim_slots(entries, n_waiting, partitions->slots, shift, partitions->waiting, 1);
    }

    size_t n_keys = 0;
    if (partitions->resume_page) {
        for (size_t i = 0; i < count; i++) {
            entries[n_keys] = entries[i];
            counts[n_keys] = counts[i];
            n_keys += counts[i] != 0;
        }
        partitions->n_held = (uint32_t)n_keys;
        return;
    }
    if (marks) {
#pragma GCC unroll 4
        for (size_t i = 0; i < count; i++) {
            marks[n_keys] = entries[i] & MARKS;
            n_keys += counts[i] != 0;
        }
    } else {
        const crn_windows windows = partitions->windows;
        const uint64_t top = (uint64_t)partition << (64 - CRN_PARTITION_BITS);
        const int by_window = partitions->by_window;
#pragma GCC unroll 4
        for (size_t i = 0; i < count; i++) {
            const uint64_t word = entries[i];
            const int32_t times = counts[i];
            entries[n_keys] = by_window ? place_of(&windows, word) : (top | word >> CRN_PARTITION_BITS) * UNSCRAMBLE;
            counts[n_keys] = times;
            n_keys += times != 0;
        }
    }
    partitions->n_keys += n_keys;
    partitions->n_held = 0;
}
