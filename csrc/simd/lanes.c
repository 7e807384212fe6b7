#include "lanes.h"

#if defined(__AVX512F__)
#define CRN_WIDTH 8
#elif defined(__AVX2__)
#define CRN_WIDTH 4
#else
#define CRN_WIDTH 2
#endif
#include "random.h"

enum { VECTORS = CRN_LANES / CRN_WIDTH };

/* Vector v of a row of lanes. */
#define REALS(row, v) ((reals *)(row))[v]
#define WORDS(row, v) ((words *)(row))[v]
#define EACH_VECTOR CRN_UNROLL for (int v = 0; v < n; v++)

typedef struct {
    reals uniform[CRN_LANE_STEPS][VECTORS], exponential[CRN_LANE_STEPS][VECTORS];
} variates;

/* A single run takes its variates from its four generators in turn, and so does a lane. */
static void draw(crn_lanes *self, variates *drawn, int v)
{
    reals exponents[CRN_LANE_STEPS];
    for (int generator = 0; generator < 4; generator++) {
        words state[4];
        CRN_UNROLL for (int k = 0; k < 4; k++) state[k] = WORDS(self->generators[1][generator][k], v);
        for (int step = generator; step < CRN_LANE_STEPS; step += 4)
            drawn->exponential[step][v] = reduce(next_positive(state), &exponents[step]);
        CRN_UNROLL for (int k = 0; k < 4; k++) WORDS(self->generators[1][generator][k], v) = state[k];
    }
    for (int generator = 0; generator < 4; generator++) {
        words state[4];
        CRN_UNROLL for (int k = 0; k < 4; k++) state[k] = WORDS(self->generators[0][generator][k], v);
        for (int step = generator; step < CRN_LANE_STEPS; step += 4) {
            drawn->uniform[step][v] = next_uniform(state);
            drawn->exponential[step][v] = minus_log(drawn->exponential[step][v], exponents[step]);
        }
        CRN_UNROLL for (int k = 0; k < 4; k++) WORDS(self->generators[0][generator][k], v) = state[k];
    }
}

/* Moves n vectors from `first` on. The order of the arithmetic is that of the direct method. */
CRN_INLINE void advance(crn_lanes *self, const crn_network *network, const variates *drawn, int first, const int n)
{
    const int lane = first * CRN_WIDTH, n_changes = self->n_changes;
    const long n_reactions = network->n_reactions;
    const int32_t *start = network->factor_start, *species = network->factor_species, *offset = network->factor_offset;
    const crn_lane_change *changes = self->changes;
    const double *rates = self->rates + lane;
    double *counts = self->counts + lane, *sums = self->sums + lane;

    EACH_VECTOR WORDS(self->stalled + lane, v) = (words){0};
    for (int step = 0; step < CRN_LANE_STEPS; step++) {
        reals total[VECTORS], target[VECTORS];
        words chosen[VECTORS];
        EACH_VECTOR total[v] = (reals){0};
        for (long j = 0, k = 0; j < n_reactions; j++) {
            const long end = start[j + 1];
            reals propensity[VECTORS];
            EACH_VECTOR propensity[v] = REALS(rates + j * CRN_LANES, v);
            if (k < end) {
                const double *owner = counts + (long)species[k] * CRN_LANES;
                while (++k < end) {
                    const double *factor = counts + (long)species[k] * CRN_LANES, less = offset[k];
                    EACH_VECTOR propensity[v] *= REALS(factor, v) - less;
                }
                EACH_VECTOR propensity[v] *= REALS(owner, v);
            }
            EACH_VECTOR REALS(sums + j * CRN_LANES, v) = total[v] += propensity[v];
        }

        EACH_VECTOR {
            target[v] = drawn->uniform[step][first + v] * total[v];
            chosen[v] = (words){0} + n_reactions;
        }
        for (long j = 0; j < n_reactions; j++)
            EACH_VECTOR chosen[v] += (words)(target[v] < REALS(sums + j * CRN_LANES, v));
        int64_t *events = self->events[step] + lane;
        EACH_VECTOR WORDS(events, v) = chosen[v];

        for (int i = 0; i < n * CRN_WIDTH; i++) {
            const crn_lane_change *change = changes + events[i] * n_changes;
            for (int k = 0; k < n_changes; k++)
                counts[change[k].offset + i] += change[k].amount;
        }
        EACH_VECTOR {
            REALS(self->elapsed + lane, v) += drawn->exponential[step][first + v] / total[v];
            REALS(self->times[step] + lane, v) = REALS(self->epoch + lane, v) + REALS(self->elapsed + lane, v);
            WORDS(self->stalled + lane, v) |= (n_reactions - 1 - chosen[v]) >> 63;
        }
    }
}

void CRN_SIMD(crn_lanes_advance)(crn_lanes *self, const crn_network *network, unsigned active)
{
    variates drawn;
    int needed[VECTORS], n_needed = 0;
    for (int v = 0; v < VECTORS; v++)
        if (active >> v * CRN_WIDTH & ((1u << CRN_WIDTH) - 1))
            needed[n_needed++] = v;
    /* Several vectors together hide each other's latency, but one alone is less work. */
    if (2 * n_needed > VECTORS) {
        for (int v = 0; v < VECTORS; v++)
            draw(self, &drawn, v);
        advance(self, network, &drawn, 0, VECTORS);
        return;
    }
    for (int i = 0; i < n_needed; i++) {
        draw(self, &drawn, needed[i]);
        advance(self, network, &drawn, needed[i], 1);
    }
}
