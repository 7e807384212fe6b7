"""The exact conditional test, from stochastic runs of the Markov network.

Started at the counts, the network moves within their fibre, and the share of time that it spends at a table
v is proportional to the product of c^v / v!. That is the law of the counts given their sufficient statistics.
So the chains are sampled at even times, and never by events.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from crnfast._runtime.memory import require_memory
from crnfast._runtime.progress import progress
from crnfast.errors import ConvergenceError
from crnfast.mle.fit import deviance, pearson
from crnfast.mle.lattice import rank_of
from crnfast.mle.networks import LOG_RANGE, Pairs, equal_flux_network, relaxation_rates
from crnfast.model.definition import Floats
from crnfast.stochastic import ensemble

Statistic: TypeAlias = Callable[[Floats], Floats]

N_CHAINS = 32
LEAST_LENGTH = 100  # In samples of one chain.
# The means of half chains may have this share of the samples' variance, so each holds 12 independent samples.
MOST_SHARED_VARIANCE = 1 / 12
SLOWER = 4  # The factor on the time between samples, when chains have not mixed.
MOST_ROUNDS = 40
STRIDE_RATIO = 4


@dataclass(frozen=True)
class GoodnessOfFit:
    """`error` is the standard error of `pvalue`, from independent chains."""

    name: str
    statistic: float
    pvalue: float
    error: float
    n_samples: int
    n_events: int
    seed: int

    def __repr__(self) -> str:
        return (
            f"<Exact test: {self.name} {self.statistic:.6g}, p = {self.pvalue:.4g} ± {self.error:.2g} "
            f"from {self.n_samples:,} tables>"
        )


def statistic_of(name: str, log_expected: Floats) -> Statistic:
    """A function of tables, over their last axis, that is large where they fit badly."""
    from scipy.special import gammaln

    expected = np.exp(log_expected)
    if name == "G2":
        return lambda tables: deviance(tables, log_expected, expected)
    if name == "X2":
        return lambda tables: pearson(tables, expected)
    total = round(expected.sum())
    log_p = log_expected - np.log(total)
    return lambda tables: (gammaln(tables + 1) - tables * log_p).sum(axis=-1) - gammaln(total + 1)


def exact_test(
    pairs: Pairs,
    counts: Floats,
    log_expected: Floats,
    name: str,
    n_samples: int,
    max_events: int,
    seed: int,
    threads: int | None,
) -> GoodnessOfFit:
    statistic = statistic_of(name, log_expected)
    observed = float(statistic(counts))
    if not ((pairs.left <= counts).all(axis=1) | (pairs.right <= counts).all(axis=1)).any():
        return GoodnessOfFit(name, observed, 1.0, 0.0, 0, 0, seed)  # The fibre has no other table.

    chains = Chains(_with_strides(pairs, log_expected), counts, log_expected, max_events, seed, threads)
    tables = chains.mixed(statistic, max(LEAST_LENGTH, -(-n_samples // N_CHAINS)))
    # Ties count, and rounding must not break them.
    total = counts.sum()
    slack = 1e-10 * min(observed, 1e300) + 1e-12 + 2e-15 * total * np.log(total)
    extreme = statistic(tables) >= observed - slack
    # With the observed table among the samples, the p-value is never zero.
    pvalue = (extreme.sum() + 1) / (extreme.size + 1)
    between_chains = extreme.mean(axis=1).std(ddof=1) / np.sqrt(N_CHAINS)
    error = max(between_chains, np.sqrt(pvalue * (1 - pvalue) / extreme.size), 1 / extreme.size)
    return GoodnessOfFit(name, observed, float(pvalue), float(error), extreme.size, chains.n_events, seed)


def _with_strides(pairs: Pairs, log_expected: Floats) -> Pairs:
    """Adds multiples of moves, of which one k times as long crosses a wide fibre in k² times fewer events.

    The longest is half the standard deviation along its move, and the shorter ones fill in between its stops.
    """
    moves, expected = pairs.moves, np.exp(log_expected).clip(min=1e-100)
    deviations = (np.square(moves, dtype=np.float64) @ (1 / expected)) ** -0.5
    in_range = LOG_RANGE / (pairs.left.sum(axis=1) * np.log1p(expected.sum()))
    strides, all_moves = np.minimum(deviations / 2, in_range).astype(np.int64), [moves]
    while (is_long := strides > 1).any():
        all_moves.append(moves[is_long] * strides[is_long, None])
        strides = np.rint(strides / STRIDE_RATIO).astype(np.int64)
    return Pairs.of(np.vstack(all_moves))


class Chains:
    """Independent runs of the network with equal fluxes, which go on from call to call."""

    def __init__(
        self,
        pairs: Pairs,
        counts: Floats,
        log_expected: Floats,
        max_events: int,
        seed: int,
        threads: int | None,
    ) -> None:
        self._pairs, self._log_expected = pairs, log_expected
        self._max_events, self._threads, self._seeds = max_events, threads, np.random.default_rng(seed)
        self._states = np.tile(counts, (N_CHAINS, 1))
        self._log_flux = np.zeros(len(pairs.left))
        self.n_events = 0

    def mixed(self, statistic: Statistic, length: int) -> Floats:
        """Chains by samples by cells, once the chains agree on every cell and on the statistic."""
        rates = relaxation_rates(self._pairs, self._log_flux, self._log_expected, rank_of(self._pairs.moves))
        interval = 1 / rates[-1]
        events_per_time = 2.0 * len(self._log_flux) * N_CHAINS
        with progress("exact test", None) as self._report:
            for _ in range(MOST_ROUNDS):
                affordable = (self._max_events - self.n_events) / (1.5 * events_per_time * interval)
                if affordable < LEAST_LENGTH:
                    break
                n_samples = int(min(length, affordable))
                self._run(interval, LEAST_LENGTH // 5)
                self._hasten_slow_pairs()
                self._run(interval, LEAST_LENGTH // 10)
                before = self.n_events
                # A short run shows whether the samples are far enough apart, which a long one would hide.
                tables = self._run(interval, LEAST_LENGTH)
                if _agree(tables) and _agree(np.log1p(statistic(tables).clip(0, 1e300))[..., None]):
                    if n_samples > LEAST_LENGTH:
                        tables = np.hstack([tables, self._run(interval, n_samples - LEAST_LENGTH)])
                    return tables
                events_per_time = (self.n_events - before + 1) / (interval * LEAST_LENGTH)
                interval *= SLOWER
        raise self._too_slow()

    def _run(self, interval: float, n_samples: int) -> Floats:
        require_memory(48 * self._states.size * n_samples, "the exact test", "lower n_samples")
        network = equal_flux_network(self._pairs, self._log_expected, self._log_flux, self._states[0])
        runs = ensemble(
            network,
            times=interval * np.arange(1, n_samples + 1),
            initial=dict(zip(network.species, self._states.T, strict=True)),
            max_events=max(1, (self._max_events - self.n_events) // N_CHAINS),
            seed=int(self._seeds.integers(2**63)),
            threads=self._threads,
        )
        self.n_events += runs.total_events
        self._report(self.n_events)
        if "max_events" in runs.status_counts:
            raise self._too_slow()
        self._states = runs.values[:, -1]
        return runs.values

    def _hasten_slow_pairs(self) -> None:
        """Speeds up the pairs that can fire where the chains are, but would take long to go there and back.

        Their flux at the expected counts overstates their propensities, as it does for k X at a count near k.
        Chains that never used such a pair would agree, and all be wrong.
        """
        from scipy.special import gammaln

        moves = self._pairs.moves
        move, cell = moves.nonzero()
        starts = move.searchsorted(np.arange(len(moves)))
        fastest = np.full(len(moves), -np.inf)
        for amounts in (moves[move, cell], -moves[move, cell]):
            for state in self._states:
                rest = state[cell] + np.minimum(amounts, 0)
                there, back = (
                    np.add.reduceat(
                        gammaln(np.abs(rest) + taken + 1)
                        - gammaln(np.abs(rest) + 1)
                        - taken * self._log_expected[cell],
                        starts,
                    )
                    for taken in (np.maximum(-amounts, 0), np.maximum(amounts, 0))
                )
                can_fire = np.minimum.reduceat(rest, starts) >= 0
                fastest[can_fire] = np.maximum(fastest, np.logaddexp(there, back))[can_fire]
        self._log_flux = np.where(np.isfinite(fastest), np.maximum(-fastest, 0), self._log_flux)

    def _too_slow(self) -> ConvergenceError:
        return ConvergenceError(
            f"the chains of the exact test would not mix within {self._max_events:,} events; "
            "raise max_events, or if all expected counts are large use the fit's asymptotic_pvalue"
        )


def _agree(samples: Floats) -> bool:
    """Whether half chains differ little in their means, for each quantity on the last axis."""
    halves = samples.reshape(2 * N_CHAINS, -1, samples.shape[-1])
    variance = samples.var(axis=(0, 1))
    return bool((halves.mean(axis=1).var(axis=0) <= MOST_SHARED_VARIANCE * variance + 1e-18).all())
