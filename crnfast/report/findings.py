"""The statements that lead the page."""

import math
import re
from typing import Any

from crnfast.causal import Statement, discover
from crnfast.report.subject import Subject

SCANNED_EVENTS = 2 * 10**7
N_LEADING = 6
# A change by less than this share is listed, but does not lead.
SLIGHT = 0.05
# An effect is ranked by its size less this many standard errors, so that a few lucky cases do not lead.
STANDARD_ERRORS = 3
# Names that a program made up, such as _R2, say nothing until they are explained.
NUMBERED = re.compile(r"(_reverse_)?_?(R|r|Rule)?[0-9]+\w*")


def discoveries(subject: Subject) -> dict[str, Any]:
    sample = subject.sample(SCANNED_EVENTS)
    found = discover(
        sample.stretches,
        clusters=subject.clusters,
        by_rule=False,
        seed=subject.seed,
        threads=subject.threads,
    )
    ranked = sorted(found, key=_prominence, reverse=True)
    leading = [each for each in ranked if abs(each.ratio - 1) >= SLIGHT][:N_LEADING]
    named = dict.fromkeys(name for each in filter(is_single, leading) for name in each.cause + each.effect)
    glossary = {
        name: subject.meaning(subject.trace.names.index(name)) for name in named if NUMBERED.fullmatch(name)
    }
    return {
        "sample": sample,
        "found": found,
        "ranked": ranked,
        "leading": leading,
        "slight": SLIGHT,
        "glossary": glossary,
    }


def is_single(statement: Statement) -> bool:
    return len(statement.cause) == len(statement.effect) == 1


def _prominence(statement: Statement) -> tuple[bool, float]:
    """Single types come before clusters. Then the effect's size counts, as the Poisson deviance of one case.

    Significance would put common events first, however slight their dependence.
    """
    observed, expected = statement.observed, max(statement.expected, 1 / statement.support)
    deviance = (observed and observed * math.log(observed / expected)) - observed + expected
    return is_single(statement), math.sqrt(abs(deviance)) * (1 - STANDARD_ERRORS / abs(statement.z))
