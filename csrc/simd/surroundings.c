/* An event's weight in a sum is the number of windows that have it in that part of their frames. Weighing each
 * event once makes the work independent of how many windows overlap, and of the number of event types. */
#include "surroundings.h"

#include <string.h>

#include "simd.h"
#include "windows.h"

/* Squared weights are smoothed in cells of this many events. */
enum { CELL = 8 };

static size_t frame_length(const crn_frame *frame) { return frame->span + 4 * frame->reach; }

/* Fills the scratch arrays for a run of overlapping frames that covers `n` events. */
static crn_weights weigh(const crn_surroundings *piece, const crn_frame *frame, const int64_t *starts,
                         size_t n_starts, ptrdiff_t n)
{
    const ptrdiff_t reach = frame->reach, span = frame->span, length = frame->length, lead = frame_length(frame);
    const ptrdiff_t n_cells = (n + CELL - 1) / CELL, padded = n_cells * CELL;
    /* How many frames have started by each event, and how many have it in their first `reach` events. */
    int32_t *restrict started = piece->started + lead + reach;
    float *restrict flank = piece->flank + lead, *restrict response = piece->response;
    float *restrict squares = piece->squares, *restrict smooth = piece->smooth;
    memset(piece->started, 0, (lead + reach + padded) * sizeof *started);
    for (size_t i = 0; i < n_starts; i++)
        started[starts[i] - starts[0]] = 1;
    int32_t sum = 0;
    for (ptrdiff_t t = 0; t < padded; t++)
        started[t] = sum += started[t];
    for (ptrdiff_t t = -lead; t < padded; t++)
        flank[t] = started[t] - started[t - reach];

    const int32_t *entered = started - 2 * reach - frame->offset;
    const float share = reach ? 0.5f * length / reach : 0;
    for (ptrdiff_t t = 0; t < padded; t++) {
        const int32_t count = entered[t] - entered[t - length];
        const float near = flank[t - reach] + flank[t - 2 * reach - span];
        const float far = flank[t] + flank[t - 3 * reach - span];
        const float weight = count - share * (2 * near - far);
        response[t] = count;
        squares[t] = weight * weight;
    }
    double fourths[CELL] = {0};
    for (ptrdiff_t cell = 0; cell < n_cells; cell++)
        for (ptrdiff_t k = 0; k < CELL; k++)
            fourths[k] += squares[cell * CELL + k] * squares[cell * CELL + k];
    for (ptrdiff_t cell = 0; cell < n_cells; cell++) {
        const float *s = squares + cell * CELL;
        smooth[cell] = ((s[0] + s[1]) + (s[2] + s[3])) + ((s[4] + s[5]) + (s[6] + s[7]));
    }
    memcpy(squares, smooth, n_cells * sizeof *squares);

    const ptrdiff_t half = (reach + CELL - 1) / CELL;
    const double scale = 1.0 / ((2 * half + 1) * CELL);
    double total = 0, around = 0;
    for (ptrdiff_t cell = 0; cell < half && cell < n_cells; cell++)
        around += squares[cell];
    for (ptrdiff_t cell = 0; cell < n_cells; cell++) {
        around += (cell + half < n_cells ? (double)squares[cell + half] : 0)
                  - (cell > half ? (double)squares[cell - half - 1] : 0);
        smooth[cell] = around * scale;
        total += squares[cell];
    }
    crn_weights weights = {n_starts, total, 0};
    for (ptrdiff_t k = 0; k < CELL; k++)
        weights.sum_of_fourths += fourths[k];
    return weights;
}

static void add_run(const crn_surroundings *piece, const crn_frame *frame, size_t first, ptrdiff_t n,
                    double *restrict sums)
{
    const ptrdiff_t reach = frame->reach, span = frame->span;
    const float *flank = piece->flank + frame_length(frame), *smooth = piece->smooth, *response = piece->response;
    const float *before = flank - reach, *after = flank - 2 * reach - span, *last = flank - 3 * reach - span;
    const uint32_t *columns = piece->columns;
    CRN_BY_WIDTH(piece->width, {
        const event_t *events = (const event_t *)piece->events + first;
        for (ptrdiff_t start = 0; start < n; start += CELL) {
            float weights[CELL][4];
            for (ptrdiff_t k = 0; k < CELL; k++) {
                weights[k][CRN_NEAR_BEFORE] = before[start + k];
                weights[k][CRN_NEAR_AFTER] = after[start + k];
                weights[k][CRN_FAR] = flank[start + k] + last[start + k];
                weights[k][CRN_VARIANCE] = smooth[start / CELL];
            }
            for (ptrdiff_t k = 0; k < CELL && start + k < n; k++) {
                const float *w = weights[k];
                *(f64x4 *)(sums + CRN_SUMS * (size_t)columns[events[start + k]]) += (f64x4){w[0], w[1], w[2], w[3]};
            }
        }
        for (ptrdiff_t t = 2 * reach; t < n - 2 * reach; t++)
            sums[CRN_SUMS * (size_t)columns[events[t]] + CRN_OBSERVED] += response[t];
    })
}

void CRN_SIMD(crn_add_surroundings)(const crn_surroundings *piece, const crn_frame *frame, const int64_t *starts,
                                    size_t n_starts, double *sums, crn_weights *weights)
{
    const int64_t length = frame_length(frame);
    crn_weights run = {0};
    for (size_t first = 0, stop; first < n_starts; first = stop) {
        for (stop = first + 1; stop < n_starts && starts[stop] - starts[stop - 1] < length;)
            stop++;
        const ptrdiff_t n = starts[stop - 1] - starts[first] + length;
        /* All lone frames have the same weights. */
        if (stop - first > 1 || run.n_windows != 1)
            run = weigh(piece, frame, starts + first, stop - first, n);
        add_run(piece, frame, starts[first], n, sums);
        weights->n_windows += run.n_windows;
        weights->sum_of_squares += run.sum_of_squares;
        weights->sum_of_fourths += run.sum_of_fourths;
    }
}
