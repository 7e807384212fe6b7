/* The search for steady states, for one condition or for several in lanes. No lane's result depends on another's.
 *
 * Every species is an unknown, so that a rare one is never the difference of two large numbers. An independent
 * species has its rate equation, and a dependent one its conservation law. `matrix` is minus their Jacobian.
 */
#ifndef CRN_STEADY_H
#define CRN_STEADY_H

#include "sparse_lu.h"

typedef enum {
    CRN_RUNNING,
    CRN_RESTING,   /* Waits for Newton's method to finish it. */
    CRN_STABLE,    /* A root that passed the test of stability. */
    CRN_UNPROVEN,  /* A root that did not. */
    CRN_ROOT,      /* An isolated root. */
    CRN_UPSTREAM,  /* An isolated root that Newton's method reached against the flow. */
    CRN_SINGULAR,  /* A root that rounding error could move far. */
    CRN_DIVERGING,
    CRN_DOUBTFUL,  /* The steps' errors may have changed where they lead. */
    CRN_UNSETTLED,
    CRN_INVALID,
} crn_outcome;

/* How continuation makes sure that its errors did not lead it to another root. */
typedef enum { CRN_WATCH_NOTHING, CRN_WATCH_CALM, CRN_WATCH_DRIFT } crn_watch;

enum { CRN_NEWTON_VECTORS = 2, CRN_STEADY_VECTORS = CRN_NEWTON_VECTORS + 12 };

typedef struct crn_steady {
    int width;
    int patience; /* Newton's method gives up after this many iterations without progress. */
    const crn_lu_pattern *pattern;
    crn_sums balances; /* The equations, as sums over `terms`. */
    double *terms;     /* The fluxes, then `x`, then the totals by dependent species. */
    double *x, *balance, *gross; /* A state, its equations' values, and the sums of their terms' sizes. */
    double *matrix;
    double *vectors; /* Scratch for CRN_STEADY_VECTORS states. Newton's method uses only the first ones. */
    crn_lu lu;

    /* The model's side. The first two evaluate at `x`. */
    void *owner;
    void (*find_fluxes)(void *owner);
    void (*find_matrix)(void *owner);
    void (*record)(void *owner, double residual); /* NULL, or called for each iterate of the first lane. */
    int (*must_stop)(void *owner, int n_factorings, int n_solves); /* Is told of the work since the last call. */

    crn_outcome outcome[CRN_WIDE];
    int32_t iterations[CRN_WIDE];
    double residual[CRN_WIDE];
} crn_steady;

/* Finds the fluxes at `x`, `balance` and `gross`. */
CRN_DISPATCHED(void, crn_steady_balance, (self), crn_steady *self)

/* These move `x` in the running lanes, and give each an outcome. Newton's method may begin with `n_eased` implicit
 * steps of growing length and no control of error, which spiral in on a root that the dynamics circle. */
CRN_DISPATCHED(void, crn_steady_newton, (self, n_eased), crn_steady *self, int n_eased)
CRN_DISPATCHED(void, crn_steady_continue, (self, watch, tolerance, most_steps), crn_steady *self, crn_watch watch,
               double tolerance, int most_steps)

/* Marks each root as stable or unproven. Each of at most `most_shifts` shifts gets `n_solves` solves. */
CRN_DISPATCHED(void, crn_steady_certify, (self, most_shifts, n_solves), crn_steady *self, int most_shifts,
               int n_solves)

#endif
