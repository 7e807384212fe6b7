"""Tests what follows each of many causes, for one length of response."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crnfast.causal._surroundings import positions_by_row
from crnfast.causal.significance import expected_counts, local_scores, recurring
from crnfast.causal.surroundings import (
    N_FOLDS,
    N_SUMS,
    N_WINDOWS,
    OBSERVED,
    Frame,
    Integers,
    Reals,
    Sums,
    collect,
    stretch_of,
)
from crnfast.trace import Trace
from crnfast.trace.walk import Piece

# A step weighs one event for one cause. Causes are sampled to keep each window length within this.
MOST_STEPS = 1 << 29
# Causes whose sums would take more memory than this, in each thread, wait for another pass.
BYTES_PER_PASS = 1 << 26

# Causes and effects are indices of groups.
TEST = np.dtype(
    [(name, np.int64) for name in ("cause", "effect", "within", "support")]
    + [(name, np.float64) for name in ("observed", "expected", "z")]
)
Tests = NDArray[Any]


class Groups:
    """Causes or effects: first single rules, and then clusters of several that do not overlap."""

    def __init__(self, members: Sequence[list[int]], n_types: int) -> None:
        self.members = members
        self.n_rules = sum(len(each) == 1 for each in members)
        rules = [each[0] for each in members[: self.n_rules]]
        clusters = range(self.n_rules, len(members))
        # A column for each rule, then one for each cluster's other members, and one for the rest.
        self.columns = np.full(n_types, len(members), np.uint32)
        for index in clusters:
            self.columns[members[index]] = index
        # For each group, the cluster that holds it. For a cluster, or a rule in none, that is past the end.
        self.holder = np.append(self.columns[rules], [len(members)] * len(clusters)).astype(np.int64)
        self.columns[rules] = np.arange(self.n_rules)
        self._held = [np.flatnonzero(self.holder == index) for index in clusters]

    def __len__(self) -> int:
        return len(self.members)

    def only(self, indices: Integers) -> "Groups":
        return Groups([self.members[each] for each in indices], len(self.columns))

    def totals(self, by_column: Reals) -> Reals:
        """Turns sums whose last axis but one is by column into sums by group."""
        totals = np.zeros((*by_column.shape[:-2], len(self), N_SUMS))
        totals[..., : by_column.shape[-2], :] = by_column[..., : len(self), :]
        for index, held in enumerate(self._held, self.n_rules):
            totals[..., index, :] += by_column.take(held, axis=-2).sum(axis=-2)
        return totals


class Followers:
    """`shares` is about how much of each group's events is used as a cause."""

    def __init__(
        self,
        traces: Sequence[Trace],
        frame: Frame,
        groups: Groups,
        counts: Integers,
        exhaustive: bool,
        seed: int,
        threads: int | None,
    ) -> None:
        self.frame = frame
        self._traces, self._groups, self._seed, self._threads = traces, groups, seed, threads
        n_events = sum(map(len, traces))
        steps = np.minimum(
            np.array([counts[each].sum() for each in groups.members]) * float(frame.size), n_events
        )
        self.shares = np.ones(len(steps)) if exhaustive else _affordable_shares(steps)
        self._steps_per_event = steps * self.shares / n_events

    def tests(self, least_z: float) -> Iterator[Tests]:
        """The pairs of groups whose z-score, before any check that it recurs, is `least_z` or beyond."""
        groups = self._groups
        per_pass = max(1, BYTES_PER_PASS // (8 * N_SUMS * len(groups)))
        for kind in np.split(np.arange(len(groups)), [groups.n_rules]):
            for first in range(0, len(kind), per_pass):
                causes = kind[first : first + per_pass]
                found = self._pass(self.frame, causes, groups, None)
                for cause, by_column, weights in zip(causes, found.sums[0], found.weights[0], strict=True):
                    yield self._row(cause, groups.totals(by_column), weights, least_z)

    def recurrent(self, tests: Tests) -> Iterator[Tests]:
        """The tests, in order of cause, with their z-scores lowered where they do not recur."""
        frame = self.frame.closer()
        for batch in self._batches(tests):
            causes = np.array([own["cause"][0] for own in batch])
            effects = np.unique(np.concatenate(batch)["effect"])
            groups = self._groups.only(effects)
            found = self._pass(frame, causes, groups, stretch_of(self._traces, frame))
            for row, own in enumerate(batch):
                folds = groups.totals(found.sums[:, row])[:, effects.searchsorted(own["effect"])]
                own["z"] = recurring(frame, own["z"], folds)
                yield own

    def _row(self, cause: int, sums: Reals, weights: Reals, least_z: float) -> Tests:
        z, support = local_scores(self.frame, sums, weights), weights[N_WINDOWS]
        effects = np.flatnonzero(np.abs(z) >= least_z)
        tests = np.empty(len(effects), TEST)
        if len(effects):
            tests["cause"], tests["effect"], tests["z"] = cause, effects, z[effects]
            tests["within"], tests["support"] = self.frame.length, support
            tests["observed"] = sums[effects, OBSERVED] / support
            tests["expected"] = expected_counts(self.frame, sums[effects]) / support
        return tests

    def _batches(self, tests: Tests) -> Iterator[list[Tests]]:
        """The tests of each cause, in batches that fit one pass. A rule and its cluster cannot share one."""
        batch: list[Tests] = []
        effects: set[int] = set()
        for own in np.split(tests, np.flatnonzero(np.diff(tests["cause"])) + 1) if len(tests) else []:
            is_full = 8 * N_SUMS * N_FOLDS * len(batch) * (len(effects) + len(own)) > BYTES_PER_PASS
            if batch and (is_full or batch[0]["cause"][0] < self._groups.n_rules <= own["cause"][0]):
                yield batch
                batch, effects = [], set()
            batch.append(own)
            effects.update(own["effect"].tolist())
        if batch:
            yield batch

    def _pass(self, frame: Frame, causes: Integers, effects: Groups, stretch: int | None) -> Sums:
        shares = self.shares[causes]
        is_sampled = (shares < 1).any()
        rows = np.full(len(effects.columns), len(causes), np.uint32)
        for row, cause in enumerate(causes):
            rows[self._groups.members[cause]] = row

        def find(piece: Piece) -> tuple[Integers, Integers]:
            starts, bounds = positions_by_row(piece.part(frame.margin, 1).events, rows, len(causes))
            if is_sampled:
                # Consecutive events of a cause share their surroundings, so they are the cheapest sample.
                rounding, place = np.random.default_rng([self._seed, piece.start]).random((2, len(causes)))
                count = bounds[:, 1] - bounds[:, 0]
                kept = np.minimum(count, (shares * count + rounding).astype(np.int64))
                bounds[:, 0] += (place * (count - kept + 1)).astype(np.int64)
                bounds[:, 1] = bounds[:, 0] + kept
            return starts, bounds

        return collect(
            lambda: Sums(frame, find, len(causes), effects.columns, stretch),
            self._traces,
            frame,
            self._threads,
            steps_per_event=self._steps_per_event[causes].sum(),
        )


def _affordable_shares(steps: Reals) -> Reals:
    """The share of each cause to use, such that rare ones are whole and the others take equal time."""
    ranked = np.sort(steps)
    levels = (MOST_STEPS - (ranked.cumsum() - ranked)) / np.arange(len(steps), 0, -1)
    too_many = np.flatnonzero(ranked > levels)
    return np.minimum(1, levels[too_many[0]] / steps) if len(too_many) else np.ones(len(steps))
