"""The statements that lead the page."""

import math
from typing import Any

from crnfast.causal import Statement, discover
from crnfast.report.subject import Subject

N_LEADING = 6
# A change by less than this share is listed, but does not lead.
SLIGHT = 0.05
# An effect is ranked by its size less this many standard errors, so that a few lucky cases do not lead.
STANDARD_ERRORS = 3


def discoveries(subject: Subject) -> dict[str, Any]:
    found = discover(subject.trace, by_rule=False, seed=subject.shuffle_seed, threads=subject.threads)
    ranked = sorted(found, key=_prominence, reverse=True)
    marked = [each for each in ranked if abs(each.ratio - 1) >= SLIGHT]
    return {"found": found, "ranked": ranked, "leading": marked[:N_LEADING], "slight": SLIGHT}


def _prominence(statement: Statement) -> tuple[bool, float]:
    """Single types come before clusters. Then the effect's size counts, as the Poisson deviance of one case.

    Significance would put common events first, however slight their dependence.
    """
    observed, expected = statement.observed, max(statement.expected, 1 / statement.support)
    deviance = (observed and observed * math.log(observed / expected)) - observed + expected
    is_single = len(statement.cause) == len(statement.effect) == 1
    return is_single, math.sqrt(abs(deviance)) * (1 - STANDARD_ERRORS / abs(statement.z))
