"""From the time series of several experiments to a network that can be simulated."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from crnfast._runtime.arguments import whole_number
from crnfast._runtime.memory import require_memory
from crnfast.errors import ArgumentError, ArgumentTypeError, unknown_name
from crnfast.inference.candidates import Candidate, Vectors, listed, parse_candidates, species_of, vectors_of
from crnfast.inference.cones import WEIGHTINGS, Span
from crnfast.inference.courses import Courses, bracketed, trimmed
from crnfast.inference.doubts import FEW
from crnfast.inference.network_fit import NetworkFit
from crnfast.inference.reaction_fit import ReactionFit
from crnfast.inference.reactions import NoConeError, infer_reactions
from crnfast.inference.regression import Estimate, Regression
from crnfast.inference.series import Experiment, Reader
from crnfast.model.definition import Floats

FEWEST_TIMES = 4
# Added to the coefficients' variances, as a share of them, for what the model of the noise leaves out.
SLACK = 0.01
# The share of an experiment's changes that a source with no reactions might make unseen.
UNSEEN = 0.15

Marks = NDArray[np.bool_]


class Group(NamedTuple):
    """The candidates of one source complex. `basis` spans their `vectors`."""

    name: str
    candidates: list[Candidate]
    vectors: Vectors
    basis: Floats


class Finding(NamedTuple):
    """A source's coefficients in each experiment, and their fit over the experiments `rows`."""

    coefficients: Floats
    rows: NDArray[np.int64]
    fit: ReactionFit | None
    warnings: list[str]

    @property
    def selected(self) -> list[int]:
        return [] if self.fit is None else list(self.fit.selected)


def infer_network(
    candidates: Iterable[Any],
    experiments: Any,
    *,
    times: ArrayLike | None = None,
    species: Iterable[str] | None = None,
    weights: str = "fitted",
    ranks: Mapping[str, int] | None = None,
    counts: bool | None = None,
    bootstrap: int = 200,
    seed: int = 0,
) -> NetworkFit:
    """Finds which candidates are true, and their rate constants in each of several experiments.

    The experiments must share their reactions and differ in their rate constants.

    Args:
        candidates: Reaction strings, of any source complexes.
        experiments: Paths of tables, data frames, results, an ensemble, pairs (times, values) or arrays: one,
            a list or a dict of them. A table may hold several, in a column headed experiment or run.
        times, species: The rows and columns of plain arrays.
        weights: As for `infer_reactions`.
        ranks: How many reactions of a source, such as "A + B", are true. By default the data tell.
        counts: Whether 2 A reacts as A (A - 1), not as A^2. By default, if all amounts are whole numbers.
        bootstrap: How many resamples of the experiments give `support`.
    """
    parsed = parse_candidates(listed(candidates))
    names, groups = species_of(parsed), _groups(parsed)
    if not isinstance(weights, str) or weights not in WEIGHTINGS or weights == "gamma":
        raise unknown_name(
            "weights for noisy data", weights, [each for each in WEIGHTINGS if each != "gamma"]
        )
    rank_of, bootstrap = _ranks(ranks, groups), whole_number("bootstrap", bootstrap)
    given = Reader(names, times, species).read(experiments)
    usable, dropped = _usable(
        given, max(FEWEST_TIMES, int(sum(g.vectors.any(axis=0) for g in groups).max()) + 2)
    )  # type: ignore[union-attr]
    courses = _courses(usable, groups, names, counts)

    def drop(rows: Any, reason: str) -> None:
        for row in np.flatnonzero(used & rows):
            dropped[usable[row].name], used[row] = reason, False
        _require_some(int(used.sum()), dropped)

    # The noise depends on the reactions, so they are chosen twice: first under that of all candidates.
    used, levels = np.ones(len(usable), bool), None
    reactions = [group.vectors.astype(float) for group in groups]
    for resamples in (0, bootstrap):
        estimate, levels = _regression(courses, [group.basis for group in groups]).fit(
            reactions, used, levels
        )
        drop(estimate.coarse, "its times are too far apart to follow its changes")
        options = {"weights": weights, "bootstrap": resamples, "seed": seed}
        findings = list(_findings(groups, names, courses, estimate, used, rank_of, options))
        for group, finding in zip(groups, findings, strict=True):
            if finding.fit is not None:
                strays = np.isin(np.arange(len(used)), finding.rows[finding.fit.dropped])
                drop(strays, f"it lies outside every cone of {group.name}")
        reactions = [g.vectors[f.selected].astype(float) for g, f in zip(groups, findings, strict=True)]

    warnings = [f"{g.name}: {text}" for g, f in zip(groups, findings, strict=True) for text in f.warnings]
    if len(dropped) > FEW * len(given):
        warnings.append(f"{len(dropped):,} of {len(given):,} experiments were dropped; see the reasons")
    rates = errors = np.empty((len(usable), 0))
    if any(map(len, reactions)):
        estimate, levels = _regression(courses, reactions).fit(reactions, used, levels)
        rates = np.where(estimate.known, np.maximum(estimate.values, 0), np.nan)
        errors = np.where(estimate.known, np.sqrt(np.abs(np.diagonal(estimate.covariances, 0, 1, 2))), np.nan)
    warnings += _misfit(courses, estimate, used, names)

    def for_all(rows: Floats) -> Floats:
        """With NaN for the experiments that were dropped."""
        spread = np.full((len(given), rows.shape[1]), np.nan)
        spread[[each.name not in dropped for each in given]] = rows[used]
        return spread

    assert levels is not None
    return NetworkFit(
        species=names,
        experiments=tuple(each.name for each in given),
        dropped={each.name: dropped[each.name] for each in given if each.name in dropped},
        candidates={group.name: tuple(each.equation for each in group.candidates) for group in groups},
        fits={g.name: f.fit for g, f in zip(groups, findings, strict=True) if f.fit is not None},
        coefficients={g.name: for_all(f.coefficients) for g, f in zip(groups, findings, strict=True)},
        rates=for_all(rates),
        standard_errors=for_all(errors),
        initial=for_all(np.maximum(courses.values[courses.firsts], 0)),
        t_start=for_all(courses.times[courses.firsts, None])[:, 0],
        noise=levels,
        warnings=tuple(warnings),
    )


def _groups(candidates: list[Candidate]) -> list[Group]:
    by_source: dict[object, dict[object, Candidate]] = {}
    for each in candidates:
        by_source.setdefault(each.source, {}).setdefault(frozenset(each.products.items()), each)
    groups = []
    for distinct in by_source.values():
        own = list(distinct.values())
        vectors = vectors_of(own, species_of(candidates))
        basis = vectors[Span(vectors.tolist()).basis].astype(float)
        groups.append(Group(own[0].source_text, own, vectors, basis))
    return groups


def _ranks(ranks: Mapping[str, int] | None, groups: list[Group]) -> dict[str, int]:
    if not isinstance(ranks, Mapping | None):
        raise ArgumentTypeError(f"ranks must be like {{'A + B': 2}}, not {ranks!r}")
    by_source, found = {group.candidates[0].source: group for group in groups}, {}
    for text, rank in (ranks or {}).items():
        group = by_source.get(parse_candidates([f"{text} -> 1000 X"])[0].source)
        if group is None:
            raise unknown_name("source complex", text, [group.name for group in groups])
        found[group.name] = whole_number(f"the rank of {group.name}", rank, 1, len(group.basis))
    return found


def _usable(experiments: list[Experiment], n_needed: int) -> tuple[list[Experiment], dict[str, str]]:
    usable, dropped = [], {}
    for each in map(trimmed, experiments):
        if (~np.isnan(each.values[bracketed(each.values)])).sum(axis=0).min() >= n_needed:
            usable.append(each)
        else:
            dropped[each.name] = (
                f"it needs {n_needed} values of each species, over a span that all of them cover"
            )
    _require_some(len(usable), dropped)
    return usable, dropped


def _require_some(n_left: int, dropped: dict[str, str]) -> None:
    if not n_left:
        name, reason = next(iter(dropped.items()))
        raise ArgumentError(f"no experiment can be used; {name} is dropped because {reason}")


def _courses(
    usable: list[Experiment], groups: list[Group], names: tuple[str, ...], counts: bool | None
) -> Courses:
    width, n_rows = (
        max(len(names), sum(len(g.basis) for g in groups)),
        sum(len(each.times) for each in usable),
    )
    require_memory(8 * (12 + len(groups)) * n_rows * width**2, "the regression", "give fewer times")
    if counts is None:
        counts = not any((each.values % 1 > 0).any() for each in usable)
    sources = [
        tuple(names.index(name) for name, n in group.candidates[0].reactants.items() for _ in range(n))
        for group in groups
    ]
    return Courses(usable, sources, bool(counts))


def _regression(courses: Courses, vectors: list[Floats]) -> Regression:
    sources = np.repeat(np.arange(len(vectors)), [len(each) for each in vectors])
    return Regression(courses, np.vstack(vectors), sources)


def _findings(
    groups: list[Group],
    names: tuple[str, ...],
    courses: Courses,
    estimate: Estimate,
    used: Marks,
    ranks: dict[str, int],
    options: dict[str, Any],
) -> Iterator[Finding]:
    exposures = courses.total(np.abs(courses.integrals))
    ranges = np.linalg.norm(courses.ranges, axis=1)
    own = slice(0, 0)
    for s, group in enumerate(groups):
        own = slice(own.stop, own.stop + len(group.basis))
        known = estimate.known[:, own].all(axis=1)
        coefficients = np.where(known[:, None], estimate.values[:, own] @ group.basis, np.nan)
        rows = np.flatnonzero(known & used)
        if not len(rows):
            cause = "no experiment shows its reactions: it is absent, or keeps in proportion to other sources"
            yield Finding(coefficients, rows, None, [f"{cause}; vary the amounts"])
            continue
        covariances = group.basis.T @ estimate.covariances[rows, own, own] @ group.basis
        covariances = (covariances + covariances.mT) / 2 * (1 + SLACK * np.eye(len(names)))
        try:
            fit = infer_reactions(
                [each.equation for each in group.candidates],
                coefficients[rows],
                species=names,
                covariances=covariances,
                rank=ranks.get(group.name),
                outside="drop",
                **options,
            )
        except NoConeError:
            cause = (
                "every experiment lies outside every cone, so a true reaction is missing from the candidates"
            )
            yield Finding(coefficients, rows, None, [cause])
            continue
        warnings = list(fit.warnings)
        unseen = np.sqrt(np.trace(covariances, 0, 1, 2)) * exposures[rows, s]
        if not fit.rank and np.mean(unseen > UNSEEN * ranges[rows]) > 0.5:
            warnings.append("no reaction is seen, but the data are too noisy or too alike to rule any out")
        yield Finding(coefficients, rows, fit, warnings)


def _misfit(courses: Courses, estimate: Estimate, used: Marks, names: tuple[str, ...]) -> Iterator[str]:
    """Looks for residuals that are smooth, or alike in all experiments, and large enough to matter."""
    n_intervals = courses.total(courses.is_interval)
    places = (np.arange(len(courses.owner)) - courses.firsts[courses.owner]) / n_intervals[courses.owner]
    parts = [(low <= places) & (places < high) for low, high in ((0, 0.15), (0.15, 0.4), (0.4, 1), (0, 1))]
    ranges = courses.ranges[used]
    drifts = np.array([courses.total(estimate.residuals * part[:, None])[used] for part in parts])
    drifts /= np.maximum(ranges, 0.05 * ranges.max(axis=1, keepdims=True)) + 1e-300
    matters = np.median(np.abs(drifts), axis=1) > 0.01
    n = int(used.sum())
    alike = (np.abs(drifts.mean(axis=1)) > max(0.8, 6 / n**0.5) * drifts.std(axis=1)) & (n > 5)
    smooth = estimate.correlation > max(0.25, 5 / n_intervals[used].sum() ** 0.5)
    if (wrong := (matters & (alike | smooth)).any(axis=0)).any():
        yield (
            f"the fitted ODEs miss the course of {', '.join(np.array(names)[wrong])} by more than noise; "
            "a source complex or a reaction may be missing, or the kinetics are not mass action"
        )
