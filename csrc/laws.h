/* Rate laws at whole counts. A run meets the same counts again and again, so values are remembered. */
#ifndef CRN_LAWS_H
#define CRN_LAWS_H

#include "ssa.h"
#include "tape.h"

enum { CRN_KEY_INPUTS = 3, CRN_KEY_BITS = 48 };

typedef struct {
    /* A key holds the first inputs as digits, if all are below `limit`. Its low bits pick an entry. */
    int64_t place_values[CRN_KEY_INPUTS], limit;
    int32_t digits[CRN_KEY_INPUTS], first_entry, entry_mask;
    int32_t first_input, n_inputs, first_step, n_steps, output, reads_time;
} crn_law;

typedef struct {
    crn_tape tape;
    const crn_law *laws;
    const int32_t *inputs, *steps; /* the species that each law reads, and the instructions that it needs */
    const int32_t *law_of;         /* by reaction; -1 for none */
    const int32_t *reaction_start, *reactions; /* by law */
    int32_t n_laws;
} crn_law_table;

typedef struct {
    uint64_t key;
    double value;
} crn_law_entry;

/* One run's working memory. None of it changes a result, so it is never saved. */
typedef struct {
    crn_law_table table;
    crn_law_entry *entries;
    uint64_t era; /* the high bits of the keys that were stored under the present parameters and times */
    double *amounts, *registers;
    crn_interval *intervals; /* the registers of bounds */
    crn_interval times;      /* a law that reads the time stands for its upper bound over these */
} crn_laws;

/* NaN stands for every value that cannot be a propensity. */
static inline double crn_checked_law(double value) { return value >= 0 && value <= DBL_MAX ? value : NAN; }

/* Bounds for any amounts from `low` to `high`. */
static inline crn_interval crn_law_bounds(const crn_laws *self, const crn_law *law, const double *low, const double *high,
                                          crn_interval times)
{
    const int32_t *steps = self->table.steps + law->first_step;
    for (int k = 0; k < law->n_steps; k++)
        self->intervals[steps[k]] = crn_tape_bounds(&self->table.tape, steps[k], low, high, 0, times, self->intervals);
    return self->intervals[law->output];
}

static inline void crn_law_read(const crn_laws *self, const crn_law *law, const int64_t *counts)
{
    const int32_t *inputs = self->table.inputs + law->first_input;
    for (int k = 0; k < law->n_inputs; k++)
        self->amounts[inputs[k]] = (double)counts[inputs[k]];
}

static inline crn_interval crn_law_over(const crn_laws *self, int32_t index, const int64_t *counts, crn_interval times)
{
    crn_law_read(self, &self->table.laws[index], counts);
    return crn_law_bounds(self, &self->table.laws[index], self->amounts, self->amounts, times);
}

static inline double crn_law_at(const crn_laws *self, int32_t index, const int64_t *counts, double time)
{
    const crn_law *law = &self->table.laws[index];
    const int32_t *steps = self->table.steps + law->first_step;
    crn_law_read(self, law, counts);
    for (int k = 0; k < law->n_steps; k++)
        self->registers[steps[k]] = crn_tape_value(&self->table.tape, steps[k], self->amounts, 0, time, self->registers);
    return crn_checked_law(self->registers[law->output]);
}

static __attribute__((noinline, unused)) double crn_law_afresh(const crn_laws *self, const crn_law *law,
                                                               const int64_t *counts)
{
    const int32_t index = (int32_t)(law - self->table.laws);
    return law->reads_time ? crn_checked_law(crn_law_over(self, index, counts, self->times).high)
                           : crn_law_at(self, index, counts, 0);
}

/* The value in an entry, which is filled first unless it has this key. Keys here include the era. */
static inline double crn_law_recall(const crn_laws *self, const crn_law *law, crn_law_entry *entry, uint64_t key,
                                    const int64_t *counts)
{
    if (CRN_RARELY(entry->key != key))
        *entry = (crn_law_entry){key, crn_law_afresh(self, law, counts)};
    return entry->value;
}

/* Linear in the counts, so that an event adds a constant to it. */
static inline uint64_t crn_law_key(const crn_law *law, const int64_t *counts)
{
    const uint64_t a = counts[law->digits[0]], b = counts[law->digits[1]], c = counts[law->digits[2]];
    return a + (b * law->place_values[1] + c * law->place_values[2]);
}

/* Whether the key stands for these counts alone, even if each moves by `margin`. */
static inline int crn_law_has_key(const crn_law *law, const int64_t *counts, int64_t margin)
{
    return (counts[law->digits[0]] | counts[law->digits[1]] | counts[law->digits[2]]) + margin < law->limit;
}

static inline double crn_law_value(const crn_laws *self, int32_t index, const int64_t *counts)
{
    const crn_law *law = &self->table.laws[index];
    if (CRN_RARELY(!crn_law_has_key(law, counts, 0)))
        return crn_law_afresh(self, law, counts);
    const uint64_t key = crn_law_key(law, counts);
    return crn_law_recall(self, law, self->entries + law->first_entry + (key & law->entry_mask), key + self->era, counts);
}

/* Whether `point` is below `scale` times a law, which is known to be at least `low`. That often settles it,
 * but a law of one input is nearly always remembered, and a look-up costs less than a mispredicted branch. */
static inline int crn_law_exceeds(const crn_laws *self, int32_t index, const int64_t *counts, double scale, double low,
                                  double point)
{
    if (self->table.laws[index].n_inputs > 1 && point < scale * low)
        return 1;
    return point < scale * crn_law_value(self, index, counts);
}

/* A law does not matter, and may be undefined, where the mass-action part of a propensity is 0. */
static inline double crn_times_law(double mass_action, double law) { return mass_action != 0 ? mass_action * law : 0; }

#endif
