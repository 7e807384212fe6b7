"""Puts the leading statements to the test on the model: does one more event of the cause change the effect?

Forcing is the experiment that matches "after X". Unlike blocking, it also leaves a stable model stable.
"""

from contextlib import suppress
from functools import cache
from typing import Any, Literal, NamedTuple

from crnfast.causal import Intervention, Statement, intervene
from crnfast.errors import ArgumentError, Error
from crnfast.report.subject import Run, Subject
from crnfast.results import Result
from crnfast.stochastic import simulate

# In events: how late in the run the experiments may start, how long each run first goes its own way, and
# how long the effects are counted.
LATEST_START, APPROACH, HORIZON = 500_000, 500, 25
# Starting a run takes time for each reaction, so large networks get fewer.
MOST_RUNS, FEWEST_RUNS, RUNS_TIMES_TYPES = 4000, 200, 10**6
MOLECULES_PER_TYPE = 8  # A network-free run copies its molecules, and so many cost as much as a reaction.
LEAST_FORCED = 20
RISK = 0.05

Verdict = Literal["confirmed", "opposite", "unclear", "unreachable", "unforced"]


class Test(NamedTuple):
    """`effect`, from `low` to `high`, is the change in the effect's count for each event that was forced."""

    verdict: Verdict
    n_forced: int
    effect: float
    low: float
    high: float


def interventions(subject: Subject, run: Run, statements: list[Statement]) -> dict[str, Any]:
    """Each statement has one event type as its cause, and one as its effect."""
    trace = subject.trace
    first, length = min(len(trace) // 2, LATEST_START), min(len(trace) // 4, APPROACH)
    start = run.simulate(max_events=first, outputs=[])
    at = trace[: first + length].t_end or 0.0
    # A longer stretch gives a pace that one burst does not set.
    paced = trace[first : first + min(len(trace) // 4, 100 * APPROACH)]
    horizon = ((paced.t_end or 0.0) - start.t_final) * HORIZON / len(paced)
    size = subject.recorded.n_types
    if start.method == "network-free":
        size += (
            int(sum((name.count(".") + 1) * n for name, n in start.complexes().items())) // MOLECULES_PER_TYPE
        )
    runs = min(max(RUNS_TIMES_TYPES // size, FEWEST_RUNS), MOST_RUNS)
    parameters = _lasting_parameters(run, start)

    @cache
    def forcing(cause: str) -> Intervention:
        return intervene(
            run.model,
            force=[cause],
            start=start,
            at=at,
            horizon=horizon,
            runs=runs,
            seed=run.seed,
            outputs=[],
            parameters=parameters,
            rounding=run.settings.get("rounding"),
            threads=subject.threads,
        )

    try:
        tests = {
            each: _test(subject, each, forcing(each.cause[0]), RISK / len(statements)) for each in statements
        }
    except Error as error:
        return {"tests": {}, "failure": str(error)}
    return {
        "tests": tests,
        "failure": "",
        "start": start.t_final,
        "at": at,
        "horizon": horizon,
        "horizon_events": HORIZON,
        "runs": runs,
    }


def _test(subject: Subject, statement: Statement, found: Intervention, risk: float) -> Test:
    effects = found.events if subject.trace is subject.recorded else found.rules or found.events
    effect, (share,) = effects[statement.effect[0]], found.forced.values()
    n_forced = round(share * found.runs)
    verdict: Verdict
    if not effect.reachable:
        verdict = "unreachable"
    elif n_forced < LEAST_FORCED:
        verdict = "unforced"
    elif effect.pvalue > risk:
        verdict = "unclear"
    else:
        verdict = "confirmed" if (effect.effect > 0) == (statement.z > 0) else "opposite"
    return Test(
        verdict, n_forced, *(each / (share or 1) for each in (effect.effect, effect.low, effect.high))
    )


def _lasting_parameters(run: Run, start: Result) -> dict[str, float]:
    """The user's parameters but those that only set initial amounts, which a continued run refuses."""
    lasting = {}
    for name, value in run.settings.get("parameters", {}).items():
        with suppress(ArgumentError):
            simulate(run.model, max_events=0, start=start, parameters={name: value}, outputs=[])
            lasting[name] = value
    return lasting
