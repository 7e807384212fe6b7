"""The order in which methods are tried on some conditions. Each takes only those that the last one left."""

from threading import Event
from typing import NamedTuple

import numpy as np

from crnfast.deterministic.steady._search import (
    DIVERGING,
    DOUBTFUL,
    INVALID,
    ROOT,
    STABLE,
    UNPROVEN,
    UNSETTLED,
    UPSTREAM,
    Search,
)
from crnfast.deterministic.steady.conditions import Conditions
from crnfast.deterministic.steady.spectrum import jacobian_entries, rightmost_eigenvalues
from crnfast.errors import Error
from crnfast.model.definition import Floats, Ints
from crnfast.model.values import Values

# Continuation's tolerances: for a first try, for a second where that ended in doubt, and for any root at all.
FIRST_TOLERANCE, SECOND_TOLERANCE, ROUGH_TOLERANCE = 3e-3, 3e-5, 3e-2
# Continuation factors at every step, and the integrator seldom or never, so past this it goes first.
MOST_FACTOR_WORK = 3e7


class Findings(NamedTuple):
    """A row for each condition. Only where the code says so is the state a root."""

    states: Floats
    outcomes: Ints
    iterations: Ints
    residuals: Floats


def search_for(
    conditions: Conditions,
    require_stable: bool,
    guesses: Floats | None,
    reasons: dict[int, str],
    ended: Event | None = None,
    history: list[float] | None = None,
) -> Search:
    """Gives each condition a final outcome, and in `reasons` any words that only this search can supply."""
    system = conditions.system
    search = Search(system.equations, conditions.values(), len(conditions))
    search.ended, search.history = ended, history
    if not require_stable:
        if not search.newton(None, guesses):
            return search
        left = _any_roots(conditions, search, guesses is not None)
    else:
        left = _destinations(conditions, search)
    for row in left.tolist():
        _settle(conditions, search, row, require_stable, reasons)
    return search


def _destinations(conditions: Conditions, search: Search) -> Ints:
    """Follows the dynamics to stable roots, and returns the rows that are left."""
    system, outcomes = conditions.system, search.outcomes
    rows = np.arange(len(outcomes), dtype=np.int32)
    if system.is_linear:
        # A stable root of linear equations attracts every state.
        search.newton(None, None, True)
        rows = rows[outcomes != STABLE]
    elif system.factor_work > MOST_FACTOR_WORK:
        outcomes[:] = INVALID  # So that their values are checked.
        return rows
    if not search.follow(rows, None, FIRST_TOLERANCE, _most_steps(conditions), True):
        return rows[:0]
    search.follow(rows[outcomes[rows] == DOUBTFUL], None, SECOND_TOLERANCE, 4 * _most_steps(conditions), True)
    if len(unproven := rows[outcomes[rows] == UNPROVEN]):
        values = _rows(search.values, unproven)
        entries = jacobian_entries(conditions.network, values, search.states[unproven])
        growth = rightmost_eigenvalues(conditions.network, entries).real
        outcomes[unproven[growth < 0]] = STABLE
    return rows[~np.isin(outcomes[rows], (STABLE, DIVERGING))]


def _any_roots(conditions: Conditions, search: Search, has_guesses: bool) -> Ints:
    """Goes on where Newton's method failed, or went against the flow, and returns the rows that are left."""
    outcomes = search.outcomes
    rows = np.arange(len(outcomes), dtype=np.int32)
    if has_guesses:
        outcomes[outcomes == UPSTREAM] = ROOT
        search.newton(rows[outcomes != ROOT])
    upstream = rows[outcomes == UPSTREAM]
    roots, residuals = search.states[upstream], search.residuals[upstream]
    if conditions.system.factor_work <= MOST_FACTOR_WORK:
        search.follow(rows[outcomes != ROOT], None, ROUGH_TOLERANCE, _most_steps(conditions), False)
        is_best = outcomes[upstream] != ROOT
        upstream, roots, residuals = upstream[is_best], roots[is_best], residuals[is_best]
    search.states[upstream], search.residuals[upstream], outcomes[upstream] = roots, residuals, ROOT
    search.newton(rows[outcomes == UNSETTLED], search.states.copy())
    outcomes[outcomes == UPSTREAM] = ROOT
    return rows[~np.isin(outcomes, (ROOT, DIVERGING))]


def _most_steps(conditions: Conditions) -> int:
    """A signal may take a few steps for each species that it passes."""
    system = conditions.system
    return 600 + int(min(10 * system.n_species, 1e9 / (system.factor_work + system.evaluation_work + 1)))


def _settle(
    conditions: Conditions, search: Search, row: int, require_stable: bool, reasons: dict[int, str]
) -> None:
    from crnfast.deterministic.steady.settling import Settling

    if search.outcomes[row] == INVALID:
        try:
            conditions.part(row).values()
        except Error as error:
            reasons[row], search.residuals[row] = str(error), np.nan
            return
    values = _rows(search.values, row)
    settling = Settling(
        conditions.network, conditions.system, values, require_stable, search.history, search.ended
    )
    with np.errstate(all="ignore"):
        search.outcomes[row] = settling.run()
    search.states[row], search.residuals[row] = settling.state, settling.residual
    search.iterations[row] += settling.iterations
    if settling.reason:
        reasons[row] = settling.reason


def _rows(values: Values, rows: int | Ints) -> Values:
    return Values(*(np.ascontiguousarray(np.atleast_2d(each)[rows]) for each in values))
