"""Tests what follows each of many causes, for one length of response."""

from collections.abc import Iterator, Sequence
from random import Random
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crnfast.causal._surroundings import add_to_holders, positions_by_row, unusual_cells
from crnfast.causal.significance import expected_counts, local_scores, recurring
from crnfast.causal.surroundings import (
    N_FOLDS,
    N_SUMS,
    N_WINDOWS,
    OBSERVED,
    STEPS_PER_BUNDLE,
    SUM_OF_SQUARES,
    Frame,
    Integers,
    Reals,
    Sums,
    collect,
    piece_events_for,
    stretch_of,
)
from crnfast.trace import Trace
from crnfast.trace.threads import in_order
from crnfast.trace.walk import Piece

# A step weighs one event for one cause. Causes are sampled to keep each window length within this.
MOST_STEPS = 1 << 28
# A sample is spread over at least this many pieces.
LEAST_PIECES = 128
# Causes whose sums would take more memory than this, in each thread, wait for another pass. A short trace is
# quick to pass over, so its sums are kept small enough for the cache, and its passes share the threads.
BYTES_PER_PASS, LEAST_BYTES_PER_PASS, BYTES_PER_EVENT = 1 << 26, 1 << 21, 4
SHORT_EVENTS = 1 << 21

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

    def __len__(self) -> int:
        return len(self.members)

    def only(self, indices: Integers) -> "Groups":
        return Groups([self.members[each] for each in indices], len(self.columns))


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
        self._n_events = n_events = sum(map(len, traces))
        steps = np.minimum(
            np.array([counts[each].sum() for each in groups.members]) * float(frame.size), n_events
        )
        self.shares = np.ones(len(steps)) if exhaustive else _affordable_shares(steps)
        self._steps_per_event = steps * self.shares / n_events
        # Ctrl-C waits for a piece, in which each cause may take a step for each event.
        self._most_causes = max(1, 2 * STEPS_PER_BUNDLE // frame.piece_events)

    def tests(self, least_z: float) -> Iterator[Tests]:
        """The pairs of groups whose z-score, before any check that it recurs, is `least_z` or beyond."""
        n_bytes = min(BYTES_PER_PASS, max(LEAST_BYTES_PER_PASS, BYTES_PER_EVENT * self._n_events))
        per_pass = max(1, min(self._most_causes, n_bytes // (8 * N_SUMS * len(self._groups))))
        kinds = np.split(np.arange(len(self._groups)), [self._groups.n_rules])
        passes = [kind[at : at + per_pass] for kind in kinds for at in range(0, len(kind), per_pass)]
        most_steps = self._n_events * max(self._steps_per_event[causes].sum() for causes in passes)
        is_short = (
            len(passes) > len(kinds) and self._n_events <= SHORT_EVENTS and most_steps <= 2 * STEPS_PER_BUNDLE
        )
        across, inside = (self._threads, 1) if is_short else (1, self._threads)
        return in_order(lambda causes: self._tests_of(causes, least_z, inside), passes, across)

    def recurrent(self, tests: Tests) -> Iterator[Tests]:
        """The tests, with their z-scores lowered where they do not recur."""
        frame = self.frame.closer()
        for batch in self._batches(tests[tests["cause"].argsort(kind="stable")]):
            causes = np.array([each["cause"][0] for each in batch])
            own = np.concatenate(batch)
            effects = np.unique(own["effect"])
            stretch = stretch_of(self._traces, frame)
            sums = self._pass(frame, causes, self._groups.only(effects), stretch, self._threads).sums
            rows = np.repeat(np.arange(len(batch)), list(map(len, batch)))
            own["z"] = recurring(frame, own["z"], sums[:, rows, effects.searchsorted(own["effect"])])
            yield own

    def _tests_of(self, causes: Integers, least_z: float, threads: int | None) -> Tests:
        frame = self.frame
        found = self._pass(frame, causes, self._groups, None, threads)
        (sums,), (weights,) = found.sums, found.weights
        cells = unusual_cells(sums, weights[:, SUM_OF_SQUARES].copy(), frame.length / frame.margin, least_z)
        rows, effects = np.divmod(cells, sums.shape[1])
        sums, weights = sums[rows, effects], weights[rows]
        tests = np.empty(len(cells), TEST)
        tests["cause"], tests["effect"], tests["within"] = causes[rows], effects, frame.length
        tests["support"], tests["z"] = weights[:, N_WINDOWS], local_scores(frame, sums, weights)
        tests["observed"] = sums[:, OBSERVED] / tests["support"]
        tests["expected"] = expected_counts(frame, sums) / tests["support"]
        return tests.compress(np.abs(tests["z"]) >= least_z)

    def _batches(self, tests: Tests) -> Iterator[list[Tests]]:
        """The tests of each cause, in batches that fit one pass. A rule and its cluster cannot share one."""
        batch: list[Tests] = []
        effects: set[int] = set()
        for own in np.split(tests, np.flatnonzero(np.diff(tests["cause"])) + 1) if len(tests) else []:
            is_full = 8 * N_SUMS * N_FOLDS * len(batch) * (len(effects) + len(own)) > BYTES_PER_PASS
            is_full |= len(batch) == self._most_causes
            if batch and (is_full or batch[0]["cause"][0] < self._groups.n_rules <= own["cause"][0]):
                yield batch
                batch, effects = [], set()
            batch.append(own)
            effects.update(own["effect"].tolist())
        if batch:
            yield batch

    def _pass(
        self, frame: Frame, causes: Integers, effects: Groups, stretch: int | None, threads: int | None
    ) -> Sums:
        """Has a column for each of the `effects`, and one to spare."""
        shares, shape = self.shares[causes], (len(causes), len(effects) + 1)
        steps_per_event = self._steps_per_event[causes].sum()
        piece_events = piece_events_for(frame, shape, steps_per_event)
        # A sample is drawn in two stages: some of the pieces, and then some of the cause's events in each.
        visited = np.maximum(shares, min(1, LEAST_PIECES * piece_events / self._n_events))
        all_rows = np.full(len(effects.columns), len(causes), np.uint32)
        for row, cause in enumerate(causes):
            all_rows[self._groups.members[cause]] = row

        is_sampled, most_visited = shares.min() < 1, float(visited.max())
        nothing = np.empty(0, np.int64), np.zeros((len(causes), 2), np.int64)

        def find(piece: Piece) -> tuple[Integers, Integers]:
            # Most pieces of a very long trace are skipped, and this generator is the quicker to seed.
            if is_sampled and (draw := Random(self._seed << 64 | piece.start).random()) >= most_visited:
                return nothing
            events = piece.part(frame.margin, 1).events
            if not is_sampled:
                return positions_by_row(events, all_rows, len(causes))
            rows = np.where(np.append(visited <= draw, True)[all_rows], np.uint32(len(causes)), all_rows)
            starts, bounds = positions_by_row(events, rows, len(causes))
            random = np.random.default_rng([self._seed, piece.start])
            # Consecutive events of a cause share their surroundings, so they are the cheapest to add.
            count, (rounding, place) = bounds[:, 1] - bounds[:, 0], random.random((2, len(causes)))
            kept = np.minimum(count, (shares / visited * count + rounding).astype(np.int64))
            first = bounds[:, 0] + (place * (count - kept + 1)).astype(np.int64)
            return starts, np.column_stack([first, first + kept])

        found = collect(
            lambda: Sums(frame, find, shape, effects.columns, stretch),
            self._traces,
            frame,
            threads,
            piece_events,
            steps_per_event=steps_per_event,
        )
        add_to_holders(found.sums.reshape(-1, shape[1], N_SUMS), effects.holder[: effects.n_rules])
        return found


def _affordable_shares(steps: Reals) -> Reals:
    """The share of each cause to use, such that rare ones are whole and the others take equal time."""
    ranked = np.sort(steps)
    levels = (MOST_STEPS - (ranked.cumsum() - ranked)) / np.arange(len(steps), 0, -1)
    too_many = np.flatnonzero(ranked > levels)
    return np.minimum(1, levels[too_many[0]] / steps) if len(too_many) else np.ones(len(steps))
