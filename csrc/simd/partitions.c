/* Groups very many distinct keys without a large table, each visit to which would miss the cache.
 *
 * Each window becomes one word, which is dealt to a partition by the hash of its key. A partition is then
 * small enough to group in cache. The word is the code if that is exact; otherwise its high bits are from the
 * hash and its low bits are the window's index. */
#include "same_key.h"

enum { AHEAD = 8 };

static const size_t NEW = SIZE_MAX;
static const uint64_t ODD = 0x9E3779B97F4A7C15, INDEX = ((uint64_t)1 << CRN_PLACE_BITS) - 1;

void CRN_SIMD(crn_partitions_deal)(crn_partitions *partitions, const uint64_t *codes, size_t first, size_t count)
{
    uint64_t *restrict words = partitions->words;
    uint32_t *restrict ends = partitions->ends;
    const int by_window = partitions->by_window;
    for (size_t i = 0; i < count; i++) {
        const uint64_t hash = codes[i] * ODD;
        const size_t partition = hash >> (64 - CRN_PARTITION_BITS);
        uint32_t end = ends[partition];
        words[end] = by_window ? (hash << CRN_PARTITION_BITS & ~INDEX) | (first + i) : codes[i];
        __builtin_prefetch(words + end + 8, 1);
        if (__builtin_expect(++end % CRN_PAGE_WORDS == 0, 0)) {
            partitions->next_page[end / CRN_PAGE_WORDS - 1] = partitions->n_pages;
            partitions->pages[partition]++;
            end = partitions->n_pages++ * CRN_PAGE_WORDS;
        }
        ends[partition] = end;
    }
}

static inline const char *window_of(const crn_windows *windows, uint64_t word)
{
    return (const char *)windows->events + (word & INDEX) * windows->stride * windows->width;
}

static int same_window(const crn_partitions *partitions, uint64_t word, uint64_t other)
{
    const crn_windows *windows = &partitions->windows;
    return crn_same_key(windows->events, windows->width, windows->length, partitions->view, partitions->tally,
                        (word & INDEX) * windows->stride, (other & INDEX) * windows->stride);
}

/* The keys of one partition. A slot holds a key's number from 1, counted over all partitions, so the slots
 * of earlier ones are free. */
typedef struct {
    uint32_t *slots;
    int slot_bits;
    size_t earlier, n_keys;
    uint64_t *entries;
    int64_t *counts;
} groups;

static inline size_t home(const groups *found, uint64_t word, const int by_window)
{
    return (by_window ? word : word * ODD << CRN_PARTITION_BITS) >> (64 - found->slot_bits);
}

/* Counts a word. Returns its key's index, or NEW. Windows are compared only if `to_prove` is given. */
static inline __attribute__((always_inline)) size_t
count_word(groups *found, uint64_t word, const int by_window, const crn_partitions *to_prove)
{
    for (size_t slot = home(found, word, by_window);; slot = (slot + 1) % ((size_t)1 << found->slot_bits)) {
        if (__builtin_expect(found->slots[slot] <= found->earlier, 1)) {
            found->entries[found->n_keys] = word;
            found->counts[found->n_keys++] = 1;
            found->slots[slot] = (uint32_t)(found->earlier + found->n_keys);
            return NEW;
        }
        const size_t key = found->slots[slot] - found->earlier - 1;
        const uint64_t known = found->entries[key];
        if ((known ^ word) <= (by_window ? INDEX : 0) && (!to_prove || same_window(to_prove, known, word))) {
            found->counts[key]++;
            return key;
        }
    }
}

/* Checks words that were counted on their hash alone, and moves those that belong to another key. */
static void prove_repeats(const crn_partitions *partitions, groups *found, const uint64_t *words,
                          const uint32_t *keys, size_t count, uint32_t *firsts)
{
    const crn_windows *windows = &partitions->windows;
    for (size_t i = 0; i < count + AHEAD; i++) {
        if (i < count) {
            const char *pair[] = {window_of(windows, words[i]), window_of(windows, found->entries[keys[i]])};
            for (int k = 0; k < 2; k++) {
                __builtin_prefetch(pair[k]);
                __builtin_prefetch(pair[k] + windows->length * windows->width - 1);
            }
            if (firsts)
                __builtin_prefetch(firsts + (words[i] & INDEX), 1);
        }
        if (i < AHEAD)
            continue;
        const uint64_t word = words[i - AHEAD];
        size_t key = keys[i - AHEAD];
        if (!same_window(partitions, found->entries[key], word)) {
            found->counts[key]--;
            key = count_word(found, word, 1, partitions);
        }
        if (firsts && key != NEW)
            firsts[word & INDEX] = found->entries[key] & INDEX;
    }
}

static inline __attribute__((always_inline)) void
group(crn_partitions *partitions, size_t partition, int slot_bits, uint64_t *entries, int64_t *counts,
      uint32_t *firsts, const int by_window)
{
    groups found = {partitions->slots, slot_bits, partitions->n_keys, 0, entries, counts};
    const size_t end = partitions->ends[partition], last_page = end / CRN_PAGE_WORDS;
    uint64_t repeats[2 * CRN_PAGE_WORDS];
    uint32_t keys[2 * CRN_PAGE_WORDS];
    size_t n_repeats = 0;
    for (size_t page = partition;; page = partitions->next_page[page]) {
        const uint64_t *words = partitions->words + page * CRN_PAGE_WORDS;
        const uint64_t *coming = partitions->words + (size_t)partitions->next_page[page] * CRN_PAGE_WORDS;
        const size_t count = page == last_page ? end % CRN_PAGE_WORDS : CRN_PAGE_WORDS;
        for (size_t i = 0; i < count; i++) {
            __builtin_prefetch(coming + i);
            /* Past the page's last word this fetches some other slot, which does no harm. */
            __builtin_prefetch(found.slots + home(&found, words[i + AHEAD], by_window), 1);
            const size_t key = count_word(&found, words[i], by_window, NULL);
            if (by_window && key != NEW) {
                repeats[n_repeats] = words[i];
                keys[n_repeats++] = (uint32_t)key;
            }
        }
        if (by_window && (n_repeats >= CRN_PAGE_WORDS || page == last_page)) {
            groups proved = found; /* A copy, so that `found` can stay in registers. */
            prove_repeats(partitions, &proved, repeats, keys, n_repeats, firsts);
            found.n_keys = proved.n_keys;
            n_repeats = 0;
        }
        if (page == last_page)
            break;
    }
    const uint32_t stride = (uint32_t)partitions->windows.stride;
    for (size_t key = 0; by_window && key < found.n_keys; key++)
        entries[key] = (entries[key] & INDEX) * stride;
    partitions->n_keys += found.n_keys;
}

void CRN_SIMD(crn_partitions_group)(crn_partitions *partitions, size_t partition, int slot_bits,
                                    uint64_t *entries, int64_t *counts, uint32_t *firsts)
{
    if (partitions->by_window)
        group(partitions, partition, slot_bits, entries, counts, firsts, 1);
    else
        group(partitions, partition, slot_bits, entries, counts, firsts, 0);
}
