"""Scans rules and clusters for those that are followed by more or less of another than chance would give."""

from collections.abc import Iterable, Iterator, Sequence
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crnfast._runtime.arguments import finite_number, whole_number
from crnfast.causal.followers import affordable_shares, follow, steps_of
from crnfast.causal.plan import Traces, checked_traces, widest
from crnfast.causal.statements import Discoveries, Statement
from crnfast.causal.surroundings import (
    N_WINDOWS,
    OBSERVED,
    Frame,
    Reals,
    default_reach,
    expected_counts,
    local_scores,
    pvalues,
    qvalues,
)
from crnfast.errors import ArgumentError
from crnfast.trace import Trace
from crnfast.trace.clusters import checked_method, cluster_edges, frequency_order
from crnfast.trace.clusters import clusters as given_clusters
from crnfast.trace.histogram import counted
from crnfast.trace.threads import checked_threads

# Rarer rules could hardly pass, and would raise the bar for all the others.
LEAST_COUNT = 5
MOST_RULES = 5000
LONGEST_WITHIN = 100_000

# A test that might pass. Causes and effects are indices of `Groups.members`.
TEST = np.dtype(
    [(name, np.int64) for name in ("cause", "effect", "within", "support")]
    + [(name, np.float64) for name in ("observed", "expected", "z")]
)


class Groups:
    """The causes and effects to try: first single rules, and then clusters of several."""

    def __init__(self, counts: NDArray[np.int64], clusters: Sequence[list[int]]) -> None:
        rules = frequency_order(counts)[: min(MOST_RULES, np.count_nonzero(counts >= LEAST_COUNT))]
        clusters = [
            each for each in clusters if len(each) > 1 and LEAST_COUNT <= counts[each].sum() < counts.sum()
        ]
        self.n_rules = len(rules)
        self.members: list[list[int]] = [*rules[:, np.newaxis].tolist(), *clusters]
        self.counts = np.array([counts[each].sum() for each in self.members], np.int64)
        # A column for each rule, then one for each cluster's other members, and one for the rest.
        self.columns = np.full(len(counts), len(self.members), np.uint32)
        for index, cluster in enumerate(clusters, self.n_rules):
            self.columns[cluster] = index
        # For each group, the cluster that holds it. For a cluster, or a rule in none, that is past the end.
        self.holder = np.append(self.columns[rules], [len(self.members)] * len(clusters)).astype(np.int64)
        self.columns[rules] = np.arange(self.n_rules)
        self._held = [
            np.flatnonzero(self.holder == index) for index in range(self.n_rules, len(self.members))
        ]

    def totals(self, by_column: Reals) -> Reals:
        """Sums by column as sums by group."""
        totals = np.zeros((len(self.members), by_column.shape[1]))
        totals[: len(by_column)] = by_column[: len(totals)]
        for index, held in enumerate(self._held, self.n_rules):
            totals[index] += by_column.take(held, axis=0).sum(axis=0)
        return totals


def discover(
    traces: Traces,
    *,
    fdr: float = 0.05,
    within: int | Iterable[int] = (1, 5, 25),
    clusters: Iterable[Iterable[int | str]] | None = None,
    by_rule: bool = True,
    exhaustive: bool = False,
    seed: int = 0,
    threads: int | None = None,
) -> Discoveries:
    """Statements of the form "after X, the next few events hold more (or less) of Y than those nearby".

    X and Y are rules or `clusters`, by default those of `Trace.clusters`, and each pair is tried for each
    length in `within`. On average at most the share `fdr` of the statements is due to chance. In very long
    traces the commonest causes are sampled, by `seed`, unless `exhaustive`.
    """
    listed = [trace.by_rule() if by_rule else trace for trace in checked_traces(traces)]
    fdr, seed, threads = finite_number("fdr", fdr), whole_number("seed", seed), checked_threads(threads)
    if not 0 < fdr < 1:
        raise ArgumentError(f"fdr is a share between 0 and 1, such as 0.05, not {fdr:g}")
    names = widest(listed).names
    counts = np.zeros(len(names), np.int64)
    for trace in listed:
        counts[: trace.n_types] += trace.counts
    groups = Groups(
        counts, _automatic(counts) if clusters is None else given_clusters(widest(listed), clusters)
    )
    frames, notes = _frames(listed, within)
    if not frames or not groups.members:
        return Discoveries([], fdr, 0, [])
    if n_left_out := int(np.count_nonzero(counts)) - groups.n_rules:
        why = (
            f"beyond the commonest {MOST_RULES:,}"
            if groups.n_rules == MOST_RULES
            else f"of under {LEAST_COUNT} events"
        )
        notes.append(f"Not tested singly: {counted(n_left_out, 'rule')} {why}.")

    # A pair is judged by its best length, so its p-value is multiplied by the number of lengths.
    least_z = -NormalDist().inv_cdf(max(fdr / len(frames) / 2, 1e-300))
    found, is_sampled = [np.empty(0, TEST)], np.zeros(len(groups.members), bool)
    for frame in frames:
        steps = steps_of(listed, frame, groups.counts)
        shares = np.ones(len(steps)) if exhaustive else affordable_shares(steps)
        is_sampled |= shares < 1
        for kind in slice(groups.n_rules), slice(groups.n_rules, None):
            rows = follow(
                listed, frame, groups.members[kind], groups.columns, steps[kind], shares[kind], seed, threads
            )
            found += _tests(frame, groups, enumerate(rows, kind.start or 0), least_z)
    if is_sampled.any():
        notes.append(
            f"For {counted(int(is_sampled.sum()), 'common cause')}, a sample from all along the trace "
            "was used; each statement gives its number of cases."
        )

    n_tests = len(groups.members) ** 2
    tests = _most_telling(np.concatenate(found), groups)
    p = np.minimum(1, len(frames) * pvalues(tests["z"]))
    q = qvalues(p, n_tests)
    named = [tuple(names[each] for each in members) for members in groups.members]
    statements = (
        Statement(named[cause], named[effect], length, observed, expected, support, z, pvalue, qvalue)
        for (cause, effect, length, support, observed, expected, z), pvalue, qvalue in zip(
            *(each[q <= fdr].tolist() for each in (tests, p, q)), strict=True
        )
    )
    return Discoveries(statements, fdr, n_tests, notes)


def _automatic(counts: NDArray[np.int64]) -> list[list[int]]:
    """The clusters of `Trace.clusters`, for the counts of several traces."""
    order = frequency_order(counts)
    edges = cluster_edges(counts[order], *checked_method("gap", None))
    return [cluster.tolist() for cluster in np.split(order, edges[1:-1])]


def _frames(traces: Sequence[Trace], within: int | Iterable[int]) -> tuple[list[Frame], list[str]]:
    """The frames that fit in a trace, and a note for each that does not."""
    items = within if isinstance(within, Iterable) else [within]
    lengths = sorted({whole_number("within", each, 1, LONGEST_WITHIN) for each in items})
    if not lengths:
        raise ArgumentError("within needs one or more lengths")
    frames = [Frame(length + 1, 1, length, default_reach(traces, length + 1)) for length in lengths]
    longest = max(map(len, traces))
    return [frame for frame in frames if frame.size <= longest], [
        f"Not tested: windows of {frame.length:,}, which need a trace of {frame.size:,} events."
        for frame in frames
        if frame.size > longest
    ]


def _tests(
    frame: Frame, groups: Groups, rows: Iterable[tuple[int, tuple[Reals, Reals]]], least_z: float
) -> Iterator[NDArray[Any]]:
    for cause, (by_column, weights) in rows:
        sums, support = groups.totals(by_column), weights[N_WINDOWS]
        z = local_scores(frame, sums, weights)
        if len(effects := np.flatnonzero(np.abs(z) >= least_z)):
            tests = np.empty(len(effects), TEST)
            tests["cause"], tests["effect"], tests["z"] = cause, effects, z[effects]
            tests["within"], tests["support"] = frame.length, support
            tests["observed"] = sums[effects, OBSERVED] / support
            tests["expected"] = expected_counts(frame, sums[effects]) / support
            yield tests


def _most_telling(tests: NDArray[Any], groups: Groups) -> NDArray[Any]:
    """Each pair's best test by falling evidence, without those of a cluster that a member makes better."""
    base = len(groups.members) + 1
    tests = tests[np.argsort(-np.abs(tests["z"]), kind="stable")]
    tests = tests[np.sort(np.unique(tests["cause"] * base + tests["effect"], return_index=True)[1])]
    cause, effect, holder = tests["cause"], tests["effect"], groups.holder
    # Each test claims its own pair and the broader ones, in its direction. A pair goes to the first claim.
    claims = np.column_stack([x * base + y for x in (cause, holder[cause]) for y in (effect, holder[effect])])
    first = np.unique(2 * claims + (tests["z"] > 0)[:, np.newaxis], return_index=True)[1]
    return tests.take(np.sort(first[first % 4 == 0] // 4))
