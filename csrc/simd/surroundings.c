/* An event's weight in a sum is the number of windows that have it in that part of their frames. Weighing each
 * event once makes the work independent of how many windows overlap, and of the number of event types. */
#include "surroundings.h"

#include <string.h>

#include "simd.h"
#include "windows.h"

/* Squared weights are smoothed in cells of this many events. */
enum { CELL = 8 };
/* With few columns, neighbours often share one and would wait for each other. So they take turns among banks. */
enum { BANKS = 4, FEW_COLUMNS = 64, BANKED_SUMS = 8 };

typedef float f32x4 __attribute__((vector_size(16), aligned(4), may_alias));
typedef float f32x8 __attribute__((vector_size(32), aligned(4), may_alias));
typedef int32_t i32x8 __attribute__((vector_size(32), aligned(4), may_alias));

#if defined(__clang__) || __GNUC__ >= 12
#define SHUFFLE(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define SHUFFLE(a, b, ...) __builtin_shuffle(a, b, (i32x8){__VA_ARGS__})
#endif

CRN_INLINE i32x8 at(const int32_t *values) { return *(const i32x8 *)values; }
CRN_INLINE f32x8 as_floats(i32x8 values) { return __builtin_convertvector(values, f32x8); }
CRN_INLINE float sum_of(f32x8 x) { return ((x[0] + x[4]) + (x[1] + x[5])) + ((x[2] + x[6]) + (x[3] + x[7])); }

static ptrdiff_t frame_length(const crn_frame *frame) { return frame->span + 4 * frame->reach; }

/* How many frames have started by each event of a run, and by each of a frame's length before it. */
static const int32_t *count_starts(const crn_surroundings *piece, const crn_frame *frame, const int64_t *starts,
                                   size_t n_starts, ptrdiff_t n_cells)
{
    int32_t *started = piece->started + frame_length(frame);
    uint8_t *is_start = (uint8_t *)piece->weights;
    memset(piece->started, 0, frame_length(frame) * sizeof *started);
    memset(is_start, 0, n_cells * CELL);
    const int64_t first = starts[0];
    for (size_t i = 0; i < n_starts; i++)
        is_start[starts[i] - first] = 1;
    int32_t sum = 0;
    for (ptrdiff_t t = 0; t < n_cells * CELL; t += CELL) {
        /* The product holds the running sums of the bytes. */
        uint64_t bytes;
        memcpy(&bytes, is_start + t, sizeof bytes);
        bytes *= 0x0101010101010101;
        const int32_t low = bytes, high = bytes >> 32;
        const i32x8 words = {low, low, low, low, high, high, high, high};
        *(i32x8 *)(started + t) = sum + (words >> (i32x8){0, 8, 16, 24, 0, 8, 16, 24} & 255);
        sum += bytes >> 56;
    }
    return started;
}

/* Writes the weights of the events in a run of overlapping frames. */
static crn_weights weigh(const crn_surroundings *piece, const crn_frame *frame, const int64_t *starts,
                         size_t n_starts, ptrdiff_t n_events)
{
    const ptrdiff_t reach = frame->reach, n_cells = (n_events + CELL - 1) / CELL;
    const int32_t *started = count_starts(piece, frame, starts, n_starts, n_cells);
    const int32_t *entered = started - 2 * reach - frame->offset, *left = entered - frame->length;
    const int32_t *passed = started - 2 * reach - frame->span;
    const float share = reach ? 0.5f * frame->length / reach : 0;
    float *restrict squares = piece->squares, *restrict weights = piece->weights;
    f32x8 fourths = {0};
    for (ptrdiff_t t = 0; t < n_cells * CELL; t += CELL) {
        const f32x8 count = as_floats(at(entered + t) - at(left + t));
        const f32x8 before = as_floats(at(started + t - reach) - at(started + t - 2 * reach));
        const f32x8 after = as_floats(at(passed + t) - at(passed + t - reach));
        const f32x8 far = as_floats(at(started + t) - at(started + t - reach) + at(passed + t - reach)
                                    - at(passed + t - 2 * reach));
        const f32x8 weight = count - share * (2 * (before + after) - far), square = weight * weight;
        squares[t / CELL] = sum_of(square);
        fourths += square * square;
        /* Each vector then holds the four weights of event k and of event k + 4. */
        const f32x8 near[2] = {SHUFFLE(before, after, 0, 8, 1, 9, 4, 12, 5, 13),
                               SHUFFLE(before, after, 2, 10, 3, 11, 6, 14, 7, 15)};
        const f32x8 rest[2] = {SHUFFLE(far, count, 0, 8, 1, 9, 4, 12, 5, 13),
                               SHUFFLE(far, count, 2, 10, 3, 11, 6, 14, 7, 15)};
        for (int k = 0; k < 2; k++) {
            ((f32x8 *)(weights + 4 * t))[2 * k] = SHUFFLE(near[k], rest[k], 0, 1, 8, 9, 4, 5, 12, 13);
            ((f32x8 *)(weights + 4 * t))[2 * k + 1] = SHUFFLE(near[k], rest[k], 2, 3, 10, 11, 6, 7, 14, 15);
        }
    }

    const ptrdiff_t half = (reach + CELL - 1) / CELL;
    const double scale = 1.0 / ((2 * half + 1) * CELL);
    double total = 0, around = 0;
    for (ptrdiff_t cell = 0; cell < half && cell < n_cells; cell++)
        around += squares[cell];
    for (ptrdiff_t cell = 0; cell < n_cells; cell++) {
        around += (cell + half < n_cells ? (double)squares[cell + half] : 0)
                  - (cell > half ? (double)squares[cell - half - 1] : 0);
        piece->smooth[cell] = around * scale;
        total += squares[cell];
    }
    return (crn_weights){n_starts, total, sum_of(fourths)};
}

CRN_INLINE void add_event(double *sums, const float *cell, int k, double variance)
{
    const f32x4 w = ((const f32x4 *)cell)[k % 4 * 2 + k / 4];
#ifdef __AVX2__
    *(f64x4 *)sums += _mm256_cvtps_pd(w); /* GCC would convert each half by itself. */
#else
    *(f64x4 *)sums += __builtin_convertvector(w, f64x4);
#endif
    sums[CRN_VARIANCE] += variance;
}

/* A column's sums are `pitch` apart, and a bank's `bank` apart. */
CRN_INLINE void add_run(const crn_surroundings *piece, size_t first, ptrdiff_t n_events, double *restrict sums,
                        size_t pitch, size_t bank)
{
    const uint32_t *columns = piece->columns;
    CRN_BY_WIDTH(piece->width, {
        const event_t *events = (const event_t *)piece->events + first;
        for (ptrdiff_t t = 0; t < n_events; t += CELL) {
            const float *cell = piece->weights + 4 * t;
            const double variance = piece->smooth[t / CELL];
            if (t + CELL <= n_events) {
                CRN_UNROLL
                for (int k = 0; k < CELL; k++)
                    add_event(sums + pitch * columns[events[t + k]] + k % BANKS * bank, cell, k, variance);
            } else
                for (int k = 0; t + k < n_events; k++)
                    add_event(sums + pitch * columns[events[t + k]], cell, k, variance);
        }
    })
}

void CRN_SIMD(crn_add_surroundings)(const crn_surroundings *piece, const crn_frame *frame, const int64_t *starts,
                                    size_t n_starts, double *sums, crn_weights *weights)
{
    const int64_t length = frame_length(frame);
    const int is_banked = piece->n_columns <= FEW_COLUMNS && n_starts * length > 64 * piece->n_columns;
    _Alignas(64) double banks[FEW_COLUMNS][BANKS][BANKED_SUMS];
    if (is_banked)
        memset(banks, 0, piece->n_columns * sizeof *banks);
    /* Reading a large row in order is much quicker than missing the cache at random. */
    else if (n_starts * length > piece->n_columns / 4)
        for (size_t i = 0; i < CRN_SUMS * piece->n_columns; i += 64 / sizeof *sums)
            __builtin_prefetch(sums + i, 1, 2);
    crn_weights run = {0};
    for (size_t first = 0, stop; first < n_starts; first = stop) {
        for (stop = first + 1; stop < n_starts && starts[stop] - starts[stop - 1] < length;)
            stop += stop + CELL < n_starts && starts[stop + CELL] - starts[stop] < length ? CELL : 1;
        const ptrdiff_t n_events = starts[stop - 1] - starts[first] + length;
        /* All lone frames have the same weights. */
        if (stop - first > 1 || run.n_windows != 1)
            run = weigh(piece, frame, starts + first, stop - first, n_events);
        if (is_banked)
            add_run(piece, starts[first], n_events, (double *)banks, BANKS * BANKED_SUMS, BANKED_SUMS);
        else
            add_run(piece, starts[first], n_events, sums, CRN_SUMS, 0);
        weights->n_windows += run.n_windows;
        weights->sum_of_squares += run.sum_of_squares;
        weights->sum_of_fourths += run.sum_of_fourths;
    }
    for (size_t column = 0; is_banked && column < piece->n_columns; column++)
        for (size_t bank = 0; bank < BANKS; bank++)
            for (size_t k = 0; k < CRN_SUMS; k++)
                sums[CRN_SUMS * column + k] += banks[column][bank][k];
}
