"""The reasons not to trust a selection of reactions."""

from collections.abc import Iterator

import numpy as np

from crnfast.inference.cones import unit
from crnfast.inference.flats import EXACT
from crnfast.inference.reaction_fit import Given, ReactionFit, Solved
from crnfast.inference.search import maximise, posterior_of_cones

SURE = 0.95  # The least chance of the selection, against its rivals.
FIRM = 0.9  # The least support of a selected reaction.
UNDECIDED = 0.1  # The farthest that an inclusion probability may be from both 0 and 1.
FEW = 0.05  # The greatest share of the points that may be outliers.
FAR = 0.1  # The greatest sine of the angle between the typical point and the span.
NOISY = 0.3  # The greatest ratio of the typical point's noise to its length.
UNSEEN = 0.5  # The greatest standard error of an omitted reaction's rate, over the typical selected one.
LEANING = 3  # The most standard errors by which an omitted reaction's mean rate may exceed 0.
BIAS = 0.05  # What estimates may be off by in the mean, as a share of their standard errors.
THIN = 0.025  # The least spread of the unit rate constants in any direction, if the noise is unknown.
FALSE_ALARM = 0.01  # The chance that a true cone seems partly empty.
EMPTY = 0.1  # The greatest share of the selected cone that an edge may cut off from the points.


def doubts(fit: ReactionFit, given: Given, solved: Solved | None) -> Iterator[str]:
    if solved is None:
        return
    yield from _of_the_data(fit, given, solved)
    yield from _of_the_rank(fit, given, solved)
    yield from _of_the_selection(fit, solved) or [
        doubt for check in (_of_its_rivals, _of_its_inside, _of_its_shape) for doubt in check(fit, solved)
    ]
    for group in fit.merged:
        if fit.inclusion[group[0]] > UNDECIDED:
            yield f"{fit.describe(group)} are parallel, so the data cannot tell which of them are true"
    if fit.support is None:
        return
    if weak := [
        each[0] for each in given.groups if each[0] in fit.selected and fit.support[each].sum() < FIRM
    ]:
        yield f"resampling gives {fit.describe(weak)} a support below {FIRM}; more experiments would help"


def _of_the_data(fit: ReactionFit, given: Given, solved: Solved) -> Iterator[str]:
    n, flats, covariances = len(given.distances), solved.flats, given.points.covariances
    if len(solved.strays) > FEW * n:
        yield (
            f"{len(solved.strays):,} of {n:,} points lie outside every cone; "
            "a true reaction may be missing from the candidates"
        )
    if (distance := np.median(given.distances)) > FAR:
        yield (
            f"the points lie a median {distance:.0%} of their length from the span of the candidates; "
            "a true reaction may be missing from them"
        )
    noise = 0 if covariances is None else np.median(np.trace(covariances, 0, 1, 2)) ** 0.5
    if noise > NOISY and (flats is None or flats.rank > 1):
        yield f"noise makes a median {noise:.0%} of a point's length, which blurs the cones' walls"
    if flats is not None:
        if flats.shares(solved.problem.ones)[0] < SURE:
            ids = np.array([group[0] for group in given.groups])
            yield f"the points lie about as near to the span of {fit.describe(ids[flats.members[1]])}"
        cones, rows = solved.problem.cones, given.points.rows
        distance = np.median(np.linalg.norm(rows - rows @ cones.projection @ cones.embedding, axis=1))
        if covariances is None and distance > FAR:
            yield f"the points lie a median {distance:.0%} of their length from the span of rank {fit.rank}"


def _of_the_rank(fit: ReactionFit, given: Given, solved: Solved) -> Iterator[str]:
    """A lower rank says little if the noise could hide a reaction as fast as those that were found."""
    if solved.flats is None or given.points.covariances is None or not fit.selected:
        return
    whitening, chosen = given.points.whitening(), given.vectors[list(fit.selected)]
    others = np.array([group[0] for group in given.groups])[~solved.flats.members[0]]
    design, rest = whitening @ chosen.T, whitening @ given.vectors[others].T
    solver = np.linalg.pinv(design)
    rate = np.median(np.abs(solver @ whitening @ given.points.rows[:, :, None]))
    rest = rest - design @ solver @ rest
    precisions = np.linalg.norm(rest, axis=1)
    # Each omitted reaction's rate over its standard error. Their mean shows what no one point does.
    leans = (((whitening @ given.points.rows[:, :, None]) * rest).sum(axis=1) / precisions).mean(axis=0)
    if len(fit.selected) == fit.rank and leans.max() > BIAS + LEANING / len(rest) ** 0.5:
        yield (
            f"together the points lean towards {fit.describe([others[leans.argmax()]])}; "
            "a further reaction may be true, too slow to show in any one of them"
        )
    if len(unseen := others[np.median(precisions, axis=0) * rate * UNSEEN < 1]):
        yield f"noise could hide {fit.describe(unseen[:4])} at over {UNSEEN:.0%} of the selected rates"


def _of_the_selection(fit: ReactionFit, solved: Solved) -> list[str]:
    """The first of the signs that no one cone explains the points."""
    problem, causes = solved.problem, f"more reactions than {fit.rank} may be true, or the points are noisy"
    if fit.ties:
        shown = "; ".join(map(fit.describe, fit.ties[:3]))
        return [f"{len(fit.ties):,} sets of reactions explain the data equally well, such as {shown}"]
    undecided = np.flatnonzero(np.minimum(fit.inclusion, 1 - fit.inclusion) > UNDECIDED)
    if len(undecided) or fit.selected != next(iter(fit.cones)):
        return [f"the inclusion of {fit.describe(undecided)} is far from both 0 and 1; {causes}"]
    cone, n = int(solved.solution.weights.argmax()), len(problem.ones)
    if n_outside := int((problem.holding.row(cone, n) == 0).sum()):
        return [f"{n_outside:,} of {n:,} points lie outside the cone of the selected reactions; {causes}"]
    if problem.points.covariances is None and n > 2 * fit.rank > 2:
        rates = unit(problem.points.rows @ problem.cones.inverses(cone).T)
        widths = np.linalg.svd(rates, compute_uv=False) / n**0.5
        if EXACT < widths[-1] < THIN:
            return [
                f"the points are within {widths[-1]:.1%} of having a rank below {fit.rank}; "
                "if that is noise, give covariances= or a lower rank="
            ]
    return []


def _of_its_inside(fit: ReactionFit, solved: Solved) -> Iterator[str]:
    """Fitted scales let one wide cone pass for a mixture of those inside it."""
    if fit.weights == "fitted" and fit.hidden:
        problem = solved.problem
        mixture = problem.mixture(problem.table("density"), problem.ones)
        inclusion = maximise(problem.cones, mixture, len(problem.ones), 2, 0).peaks[0].inclusion
        if inside := [j for j in problem.cones.ids[inclusion > 0.5] if j in fit.hidden]:
            yield (
                f"{fit.describe(inside)} would be selected if all rate constants were of one size; "
                f"more reactions than {fit.rank} may be true"
            )


def _of_its_shape(fit: ReactionFit, solved: Solved) -> list[str]:
    """A false cone around the true one has a part that no rates reach, behind a sharp edge."""
    from scipy.special import betainc

    problem, cone = solved.problem, int(solved.solution.weights.argmax())
    shares, _, shape = problem.fit_gamma(cone)
    least = (shares[:, :, None] / (shares[:, :, None] + shares[:, None])).min(axis=0)
    empty = betainc(shape, shape, least) * (1 - np.eye(fit.rank))
    if empty.max() < EMPTY or fit.rank**2 * (1 - empty.max()) ** len(shares) > FALSE_ALARM:
        return []
    more, less = (fit.names[fit.selected[i]] for i in np.unravel_index(empty.argmax(), empty.shape))
    return [
        f"the points leave {empty.max():.0%} of the selected cone empty: the rate of {more} is never small "
        f"beside that of {less}. Unless the two are tied, a true reaction lies inside the cone"
    ]


def _of_its_rivals(fit: ReactionFit, solved: Solved) -> Iterator[str]:
    cones, cone = solved.problem.cones, solved.solution.weights.argmax()
    chances = posterior_of_cones(solved.problem, solved.problem.ones)
    if (chance := chances[cone]) < SURE:
        chances[cone] = 0
        yield (
            f"other cones hold all the points too, and the choice is not settled: if rate constants "
            f"may differ in size, the selection has the chance {chance:.2f}, and "
            f"{fit.describe(cones.candidates(int(chances.argmax())))} has {chances.max():.2f}"
        )
