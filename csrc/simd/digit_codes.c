/* Short windows as numbers whose digits are event ids.
 *
 * A tile of windows is held as columns, one for each place in the window, so that every step is a plain
 * loop of fixed length over the tile, which the compiler vectorises. */
#include <string.h>

#include "windows.h"

enum { TILE = 128, MOST_DIGITS = 64 };

#define EACH(i) for (size_t i = 0; i < TILE; i++)

static void load_column(const crn_windows *windows, size_t start, size_t count, uint32_t *restrict column)
{
    const size_t stride = windows->stride;
    CRN_BY_WIDTH(windows->width, {
        const event_t *events = (const event_t *)windows->events + start;
        if (stride == 1 && count == TILE)
            EACH(i) column[i] = events[i];
        else
            EACH(i) column[i] = i < count ? events[i * stride] : 0;
    })
}

static inline void order_pair(uint32_t *restrict low, uint32_t *restrict high)
{
    EACH(i) {
        const uint32_t a = low[i], b = high[i];
        low[i] = a < b ? a : b;
        high[i] = a < b ? b : a;
    }
}

static void sort_columns(uint32_t columns[][TILE], size_t length)
{
    for (size_t next = 1; next < length; next++)
        for (size_t k = next; k > 0; k--)
            order_pair(columns[k - 1], columns[k]);
}

/* A set is written as its rising ids, with the last repeated to fill the window. */
static void pad_sorted_columns(uint32_t columns[][TILE], size_t length)
{
    for (size_t k = 0; k + 2 < length; k++)
        EACH(i) {
            const uint32_t id = columns[k][i], last = columns[length - 1][i];
            columns[k][i] = id == columns[k + 1][i] ? last : id;
        }
    sort_columns(columns, length - 1);
}

/* Horner's rule, in 32-bit lanes for as many digits at a time as they hold. */
static void join_digits(uint32_t columns[][TILE], size_t length, uint64_t base, uint64_t *restrict codes)
{
    for (size_t k = 0; k < length;) {
        const int is_first = k == 0;
        uint32_t *restrict part = columns[k++];
        uint64_t scale = base;
        for (; k < length && scale <= UINT32_MAX / base; k++, scale *= base) {
            const uint32_t *restrict digits = columns[k];
            EACH(i) part[i] = part[i] * (uint32_t)base + digits[i];
        }
        if (is_first)
            EACH(i) codes[i] = part[i];
        else
            EACH(i) codes[i] = codes[i] * scale + part[i];
    }
}

void CRN_SIMD(crn_digit_codes)(const crn_windows *windows, int view, uint64_t base, uint64_t *codes)
{
    _Alignas(64) uint32_t columns[MOST_DIGITS][TILE];
    uint64_t last_tile[TILE];
    const size_t length = windows->length;
    for (size_t first = 0; first < windows->count; first += TILE) {
        const size_t count = windows->count - first < TILE ? windows->count - first : TILE;
        for (size_t k = 0; k < length; k++)
            load_column(windows, first * windows->stride + k, count, columns[k]);
        if (view != CRN_SEQUENCE)
            sort_columns(columns, length);
        if (view == CRN_SET)
            pad_sorted_columns(columns, length);
        join_digits(columns, length, base, count == TILE ? codes + first : last_tile);
        if (count < TILE)
            memcpy(codes + first, last_tile, count * sizeof *codes);
    }
}
