#include "sparse_lu.h"

#include "each_lane.h"

/* A pivot this much smaller than the entry that it came from is only rounding error. */
static const double LOST = 1e-14;
/* Its replacement, as a share of the row, and for a row of zeros. Newton's method corrects the error. */
static const double NUDGE = 1e-8, LEAST_NUDGE = 1e-100;

enum { SHORTEST_TAIL = 8 };

CRN_INLINE void subtract_row(int width, const crn_lu_pattern *pattern, ptrdiff_t k, const double *restrict multiple,
                             const double *restrict values, double *restrict row)
{
    const ptrdiff_t end = pattern->start[k + 1];
    const ptrdiff_t tail = width == 1 && end - pattern->tail[k] >= SHORTEST_TAIL ? pattern->tail[k] : end;
    for (ptrdiff_t q = pattern->diagonal[k] + 1; q < tail; q++) {
        const ptrdiff_t j = pattern->column[q];
        EACH_LANE row[AT(j)] -= multiple[lane] * values[AT(q)];
    }
    if (tail < end) {
        double *restrict run = row + pattern->column[tail];
        for (ptrdiff_t q = 0; q < end - tail; q++)
            run[q] -= multiple[0] * values[tail + q];
    }
}

/* The same for the four rows from k, in one pass over the columns that they share. Their multiples go to `lower`. */
CRN_INLINE void subtract_four_rows(int width, const crn_lu_pattern *pattern, ptrdiff_t k, double *lower,
                                   const double *values, double *restrict row)
{
    crn_per_lane m[4];
    const double *u[4];
    for (int r = 0; r < 4; r++) {
        const double *pivot = values + (ptrdiff_t)pattern->diagonal[k + r] * width;
        EACH_LANE lower[AT(r)] = m[r][lane] = row[AT(k + r)] * pivot[lane], row[AT(k + r)] = 0;
        for (int next = 1; next < 4 - r; next++)
            EACH_LANE row[AT(k + r + next)] -= m[r][lane] * pivot[AT(next)];
        u[r] = pivot + (4 - r) * width;
    }
#define LESS_FOUR(value, at) \
    (value - m[0][lane] * u[0][at] - m[1][lane] * u[1][at] - m[2][lane] * u[2][at] - m[3][lane] * u[3][at])
    const ptrdiff_t first = pattern->diagonal[k + 3] + 1, count = pattern->start[k + 4] - first;
    const ptrdiff_t tail = width == 1 ? pattern->tail[k + 3] - first : count;
    for (ptrdiff_t q = 0; q < tail; q++) {
        const ptrdiff_t j = pattern->column[first + q];
        EACH_LANE row[AT(j)] = LESS_FOUR(row[AT(j)], AT(q));
    }
    if (tail < count) {
        const int lane = 0;
        const ptrdiff_t offset = pattern->column[first + tail] - tail;
        for (ptrdiff_t q = tail; q < count; q++)
            row[offset + q] = LESS_FOUR(row[offset + q], q);
    }
#undef LESS_FOUR
}

static void nudge(int width, const crn_lu_pattern *pattern, ptrdiff_t i, const double *matrix, const double *entry,
                  crn_lu *self)
{
    for (int lane = 0; lane < width; lane++) {
        if (!(fabs(self->row[AT(i)]) <= LOST * fabs(entry[lane])))
            continue;
        double largest = 0;
        for (ptrdiff_t q = pattern->matrix_start[i]; q < pattern->matrix_start[i + 1]; q++)
            largest = larger(largest, fabs(matrix[AT(pattern->matrix_entry[q])]));
        self->row[AT(i)] = self->nudges[AT(pattern->order[i])] = larger(NUDGE * largest, LEAST_NUDGE);
        self->nudged[lane] = 1;
    }
}

CRN_INLINE void factor(int width, const crn_lu_pattern *pattern, const double *matrix, const double *shift,
                       crn_lu *self)
{
    double *values = self->values, *row = self->row;
    crn_per_lane sign, n_negative, least, entry, multiple;
    EACH_LANE sign[lane] = 1, n_negative[lane] = 0, least[lane] = INFINITY, self->nudged[lane] = 0;
    memset(self->nudges, 0, sizeof(double) * pattern->n * width);
    for (ptrdiff_t i = 0; i < pattern->n; i++) {
        for (ptrdiff_t q = pattern->matrix_start[i]; q < pattern->matrix_start[i + 1]; q++) {
            const ptrdiff_t j = pattern->matrix_column[q], given = pattern->matrix_entry[q];
            EACH_LANE row[AT(j)] = matrix[AT(given)];
        }
        const double shifted = pattern->shifted[pattern->order[i]];
        const double count = shifted ? 0.5 : -0.5 * pattern->n;
        EACH_LANE entry[lane] = row[AT(i)] += shifted * shift[lane];

        const ptrdiff_t diagonal = pattern->diagonal[i];
        for (ptrdiff_t q = pattern->start[i]; q < diagonal; q++) {
            const ptrdiff_t k = pattern->column[q], pivot = pattern->diagonal[k];
            if (pattern->leads[k] && q + 3 < diagonal && pattern->column[q + 3] == k + 3) {
                subtract_four_rows(width, pattern, k, values + q * width, values, row);
                q += 3;
                continue;
            }
            EACH_LANE values[AT(q)] = multiple[lane] = row[AT(k)] * values[AT(pivot)], row[AT(k)] = 0;
            subtract_row(width, pattern, k, multiple, values, row);
        }

        int64_t any_lost = 0;
        EACH_LANE any_lost |= -(int64_t)(fabs(row[AT(i)]) <= LOST * fabs(entry[lane]));
        if (any_lost)
            nudge(width, pattern, i, matrix, entry, self);
        EACH_LANE {
            const double side = copysign(1, row[AT(i)]);
            sign[lane] *= side, n_negative[lane] += count * (1 - side);
            least[lane] = smaller(least[lane], entry[lane]);
            values[AT(diagonal)] = 1 / row[AT(i)], row[AT(i)] = 0;
        }
        for (ptrdiff_t q = diagonal + 1; q < pattern->start[i + 1]; q++) {
            const ptrdiff_t j = pattern->column[q];
            EACH_LANE values[AT(q)] = row[AT(j)], row[AT(j)] = 0;
        }
    }
    EACH_LANE self->sign[lane] = sign[lane], self->n_negative[lane] = n_negative[lane], self->least_entry[lane] = least[lane];
}

CRN_INLINE void subtract_products(int width, const int32_t *column, ptrdiff_t q, ptrdiff_t end,
                                  const double *restrict values, const double *restrict x, double *restrict sum)
{
    /* Adding in pairs halves the chain of additions that wait for each other. */
    for (; q + 1 < end; q += 2) {
        const ptrdiff_t j = column[q], k = column[q + 1];
        EACH_LANE sum[lane] -= values[AT(q)] * x[AT(j)] + values[AT(q + 1)] * x[AT(k)];
    }
    if (q < end) {
        const ptrdiff_t j = column[q];
        EACH_LANE sum[lane] -= values[AT(q)] * x[AT(j)];
    }
}

CRN_INLINE void solve(int width, const crn_lu_pattern *pattern, const crn_lu *self, const double *b, double *x)
{
    const double *values = self->values;
    double *sweep = self->sweep;
    crn_per_lane sum;
    for (ptrdiff_t i = 0; i < pattern->n; i++) {
        const ptrdiff_t place = pattern->order[i];
        EACH_LANE sum[lane] = b[AT(place)];
        subtract_products(width, pattern->column, pattern->start[i], pattern->diagonal[i], values, sweep, sum);
        EACH_LANE sweep[AT(i)] = sum[lane];
    }
    for (ptrdiff_t i = pattern->n - 1; i >= 0; i--) {
        const ptrdiff_t place = pattern->order[i], diagonal = pattern->diagonal[i];
        EACH_LANE sum[lane] = sweep[AT(i)];
        subtract_products(width, pattern->column, diagonal + 1, pattern->start[i + 1], values, sweep, sum);
        EACH_LANE x[AT(place)] = sweep[AT(i)] = sum[lane] * values[AT(diagonal)];
    }
}

void CRN_SIMD(crn_lu_factor)(const crn_lu_pattern *pattern, int width, const double *matrix, const double *shift,
                             crn_lu *self)
{
    AT_EITHER_WIDTH(width, factor, pattern, matrix, shift, self);
}

void CRN_SIMD(crn_lu_solve)(const crn_lu_pattern *pattern, int width, const crn_lu *self, const double *b, double *x)
{
    AT_EITHER_WIDTH(width, solve, pattern, self, b, x);
}
