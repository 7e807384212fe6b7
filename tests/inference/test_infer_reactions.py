"""Cones, blocks and their likelihood, against the paper's examples and slow, obvious versions."""

import pickle
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from paper_cases import EXAMPLE_1, SPECIES, TRUE, equations, points, vectors
from scipy import optimize, special, stats

from crnfast import errors
from crnfast.inference import blocks, candidate_reactions, infer_reactions
from crnfast.inference.cones import Cones, unit

WEIGHTS = ["volume", "gamma", "density", "fitted"]
EXAMPLE_2 = vectors(5)
DATA_2 = np.array([[1, 1, 1, 1]] * 32 + [[3, 1, 1, 1]] * 18) @ vectors(4)


def label(cone):
    return "".join(str(j + 1) for j in cone)


def masses_of(found):
    return {
        frozenset(map(label, b.cones)): dict(zip(map(label, b.cones), b.masses, strict=True)) for b in found
    }


def says(fit, words):
    return not fit.confident and any(words in warning for warning in fit.warnings) and words in repr(fit)


def naive_densities(candidates, data, alpha):
    subsets = [list(each) for each in combinations(range(len(candidates)), candidates.shape[1])]
    subsets = [each for each in subsets if round(np.linalg.det(candidates[each]))]
    rows = []
    for subset in subsets:
        rates = np.linalg.solve(candidates[subset].T, unit(data).T)
        inside, totals = (rates > 0).all(axis=0), np.abs(rates).sum(axis=0)
        density = stats.dirichlet([alpha] * len(subset)).pdf(np.abs(rates) / totals) / totals ** len(subset)
        rows.append(inside * density / abs(np.linalg.det(candidates[subset])))
    return np.array(subsets), np.array(rows)


def test_example_1_has_the_exact_masses():
    expected = [
        {"134": 1 / 3, "234": 2 / 3, "345": 2 / 3},
        {"134": 1 / 6, "145": 1 / 3, "234": 1 / 3, "245": 2 / 3},
        {"123": 1 / 3, "134": 1 / 6, "235": 2 / 3, "345": 1 / 3},
        {"123": 1 / 6, "134": 1 / 12, "145": 1 / 6, "235": 1 / 3, "245": 1 / 3},
        {"123": 1 / 2, "125": 1, "134": 1 / 4, "145": 1 / 2},
    ]
    assert masses_of(blocks(EXAMPLE_1)) == {
        frozenset(each): pytest.approx(each, abs=1e-12) for each in expected
    }


def test_example_1_is_fitted_in_its_span_and_reports_the_distance():
    data = np.random.default_rng(0).gamma(1.5, size=(40, 3)) @ EXAMPLE_1[[0, 2, 3]]
    fit = infer_reactions(EXAMPLE_1, data)
    assert (fit.selected, fit.rank, fit.n_cones, len(fit.blocks)) == ((0, 2, 3), 3, 8, 5)
    assert fit.span_distance.max() < 1e-12
    assert fit.hidden == (1, 4) and "not to be seen" in repr(fit)
    off = infer_reactions(EXAMPLE_1, unit(data) + 0.75 * unit(np.array([2.0, 1, 1, 1])))
    assert off.selected == fit.selected and off.span_distance == pytest.approx(0.6)
    assert says(off, "from the span")


@pytest.mark.parametrize(
    ("weights", "a", "minus_l"),
    [("volume", 2 / 3, 32.749904655487), ("gamma", 0.708208594209071, 33.211421053977)],
)
def test_example_2(weights, a, minus_l):
    fit = infer_reactions(EXAMPLE_2, DATA_2, weights=weights)
    assert (fit.selected, fit.certified, fit.gap, fit.cones) == (TRUE, True, 0, {TRUE: 1})
    assert fit.inclusion.tolist() == (4 * fit.theta).tolist() == [1, 1, 1, 1, 0]
    assert -fit.log_likelihood == pytest.approx(minus_l, abs=1e-11)
    expected = [
        {cone: share, other: 1 / 3}
        for cone in ("1234", "1235", "1245")
        for other, share in (("2345", a), ("1345", 1 - a))
    ]
    assert masses_of(fit.blocks) == {frozenset(each): pytest.approx(each, abs=1e-12) for each in expected}


def test_the_papers_first_point_lies_in_its_block():
    cones = Cones(EXAMPLE_2, np.arange(5))
    holders = cones.table(unit(np.array([[-6.259, 3.310, 1.281, 4.945]]) @ cones.projection)).cones()
    assert [label(cones.candidates(cone)) for cone in holders] == ["1234", "2345"]


@pytest.mark.parametrize("alpha", [0.5, 1, 2.5])
def test_gamma_masses_follow_the_beta_law(alpha):
    found = masses_of(blocks(EXAMPLE_2, weights="gamma", alpha=alpha))[frozenset({"1234", "2345"})]
    assert found["1234"] == pytest.approx(special.betainc(alpha, alpha, 2 / 3), abs=1e-6)


@pytest.mark.parametrize(
    ("m", "n_cones", "n_blocks"), [(5, 5, 6), (6, 13, 16), (7, 30, 64), (8, 51, 103), (9, 90, 218)]
)
def test_larger_cases(m, n_cones, n_blocks):
    for weights in WEIGHTS:
        fit = infer_reactions(vectors(m), points(m), weights)
        assert (fit.selected, fit.certified, fit.confident, fit.n_cones) == (TRUE, True, True, n_cones)
    assert len(blocks(vectors(m))) == n_blocks


@pytest.mark.parametrize(("m", "n_cones"), [(20, 3645), (30, 22_159)])
def test_many_candidates(m, n_cones):
    fit = infer_reactions(vectors(m), points(1))
    assert (fit.selected, fit.certified, fit.n_cones) == (TRUE, True, n_cones)


def test_sixty_candidates():
    fit = infer_reactions(vectors(60), points(1))
    assert (fit.selected, fit.certified) == (TRUE, True)


@pytest.mark.parametrize("rank", [1, 2, 3, 5])
def test_cones_and_densities_match_a_naive_table(rank):
    random = np.random.default_rng(rank)
    candidates, data = random.integers(-3, 4, (rank + 4, rank)), random.normal(size=(70, rank))
    candidates[~candidates.any(axis=1)] = 1
    subsets, expected = naive_densities(candidates, data, 2.5) if rank > 1 else (None, None)
    cones = Cones(candidates, np.arange(len(candidates)))
    table = cones.table(unit(data @ cones.projection), 2.5)
    rows = np.array([table.row(cone, 70) for cone in range(len(cones))]) / cones.sizes[:, None]
    if rank == 1:
        assert np.array_equal(rows > 0, candidates * data.T > 0)
        return
    order = np.lexsort(subsets.T)
    assert np.array_equal(cones.members, subsets[order])
    assert rows * special.gamma(2.5 * rank) / special.gamma(2.5) ** rank == pytest.approx(expected[order])


def test_determinants_are_exact():
    big = 10**8
    assert len(Cones(np.array([[big, big + 1], [big - 1, big], [1, 0]]), np.arange(3))) == 3


@pytest.mark.parametrize("seed", range(3))
def test_the_climb_reaches_what_a_general_optimiser_does(seed):
    data = points(seed, n_true=5)
    subsets, table = naive_densities(vectors(7), data, 1.5)

    def loss(log_theta):
        return -np.log(special.softmax(log_theta[subsets].sum(axis=1)) @ table + 1e-300).sum()

    starts = np.random.default_rng(0).normal(size=(4, 7))
    best = -min(optimize.minimize(loss, start, bounds=[(-30, 30)] * 7).fun for start in starts)
    fit = infer_reactions(vectors(7), data, "density")
    assert best - 1e-4 < fit.log_likelihood == pytest.approx(-loss(np.log(fit.theta)))
    weights = np.full(len(table), 1 / len(table))
    for _ in range(500):
        weights *= (table / (weights @ table)).mean(axis=1)
    assert np.log(weights @ table).sum() <= fit.log_likelihood + fit.gap
    assert fit.inclusion.sum() == pytest.approx(4) and sum(fit.cones.values()) == pytest.approx(1, abs=1e-4)
    assert [each.shortfall for each in fit.optima] == sorted(each.shortfall for each in fit.optima)


def test_density_with_shape_1_is_volume():
    data = points(3, n_true=5)
    volume, density = (infer_reactions(vectors(6), data, each, alpha=1) for each in ("volume", "density"))
    assert volume.inclusion == pytest.approx(density.inclusion, abs=1e-3)


@pytest.mark.parametrize("weights", WEIGHTS)
def test_only_directions_matter(weights):
    lengths = 10.0 ** np.linspace(-200, 200, 20)[:, None]
    plain, scaled = (infer_reactions(vectors(6), points(0, 20) * each, weights) for each in (1, lengths))
    assert scaled.log_likelihood == pytest.approx(plain.log_likelihood)


def test_a_maximum_that_theta_reaches_only_in_the_limit():
    rates = np.random.default_rng(0).uniform(1, 1.2, (25, 4))
    data = np.vstack([rates @ vectors(4), rates * [3, 1, 1, 1] @ EXAMPLE_2[[0, 1, 3, 4]]])
    fit = infer_reactions(EXAMPLE_2, data, "volume")
    weights = {label(cone): weight for cone, weight in fit.cones.items()}
    assert weights["1234"] == pytest.approx(0.5, abs=1e-3)
    assert weights.get("1245", 0) + weights.get("1345", 0) == pytest.approx(0.5, abs=1e-3)
    assert fit.log_likelihood == pytest.approx(25 * np.log(1 / 3 * 1 / 6), abs=1e-4)
    assert says(fit, "far from both 0 and 1")


def test_points_outside_every_cone():
    data = points(0)
    data[[3, 7]] = [-1, 2, 2, 2], [-1, 0.5, -0.01, 0.5]
    with pytest.raises(errors.ArgumentError, match="no cone holds points 3, 7"):
        infer_reactions(vectors(9), data)
    dropped, projected = (infer_reactions(vectors(9), data, outside=how) for how in ("drop", "project"))
    assert (dropped.dropped.tolist(), dropped.selected, dropped.certified) == ([3, 7], TRUE, True)
    assert (projected.projected.tolist(), len(projected.dropped), projected.selected) == ([3, 7], 0, TRUE)
    assert {3, 7} <= set(projected.on_wall)
    data[:10] = data[3]
    assert says(infer_reactions(vectors(9), data, outside="drop"), "10 of 50 points lie outside every cone")
    with pytest.raises(errors.ArgumentError, match="any of the points"):
        infer_reactions(vectors(9), -points(0), outside="drop")


@pytest.mark.parametrize("weights", WEIGHTS)
def test_a_point_on_a_wall_is_flagged_and_belongs_to_the_closed_cones(weights):
    data = points(2)
    data[5] = np.array([1, 0.7, 1.9, -1e-13]) @ vectors(4)
    fit = infer_reactions(EXAMPLE_2, data, weights)
    assert fit.selected == TRUE and fit.on_wall.tolist() == [5] and np.isfinite(fit.log_likelihood)
    assert fit.certified or weights != "volume"


@pytest.mark.parametrize("weights", WEIGHTS)
@pytest.mark.parametrize("n_true", [1, 2, 3])
def test_fewer_true_reactions(n_true, weights):
    fit = infer_reactions(vectors(9), points(0, n_true=n_true), weights)
    assert (fit.selected, fit.rank, fit.confident) == (TRUE[:n_true], n_true, True)
    assert np.isfinite(fit.log_likelihood)


@pytest.mark.parametrize("weights", ["volume", "fitted"])
def test_fewer_true_reactions_with_noise(weights):
    data = points(0, n_true=3) + np.random.default_rng(1).normal(0, 0.02, (50, 4))
    assert not infer_reactions(vectors(9), data, weights, outside="drop").confident
    for told in ({"rank": 3}, {"covariances": 0.02**2 * np.eye(4)}):
        fit = infer_reactions(vectors(9), data, weights, outside="drop", **told)
        assert (fit.selected, fit.confident) == ((0, 1, 2), True)
    assert says(infer_reactions(vectors(9), points(0), weights, rank=1, outside="drop"), "span of rank 1")


def test_what_the_noise_of_each_point_hides_or_feigns():
    def fit_of(third_rates):
        random = np.random.default_rng(0)
        rates = np.column_stack([random.gamma(1.5, 100, (400, 2)), np.broadcast_to(third_rates, 400)])
        data = rates @ np.eye(3) + random.normal(size=(400, 3))
        return infer_reactions(np.eye(3), data, "fitted", covariances=np.eye(3), outside="drop")

    assert fit_of(0).confident and says(fit_of(0.35), "lean towards {(0, 0, 1)}")
    assert fit_of(np.where(np.arange(400) < 4, 7, 0)).selected == (0, 1)
    assert fit_of(np.where(np.arange(400) < 1, 30, 0)).selected == (0, 1, 2)


def test_points_that_are_all_noise_select_nothing():
    fit = infer_reactions(vectors(9), np.random.default_rng(0).normal(size=(50, 4)), covariances=np.eye(4))
    assert (fit.selected, fit.rank, fit.cones) == ((), 0, {}) and "all noise" in repr(fit)


def test_noise_on_the_rate_constants():
    spread = vectors(4).T @ vectors(4)
    for seed in range(5):
        assert infer_reactions(vectors(20), points(seed, noise=0.06), outside="drop").selected == TRUE
        fit = infer_reactions(vectors(9), points(seed, noise=0.3), covariances=0.09 * spread)
        assert (fit.selected, fit.confident) == (TRUE, True)


@pytest.mark.parametrize("weights", ["volume", "density", "fitted"])
@pytest.mark.parametrize("m", [5, 9])
def test_more_true_reactions_than_the_rank_never_look_confident(m, weights):
    for seed in range(10):
        fit = infer_reactions(vectors(m), points(seed, n_true=5), weights)
        assert not fit.certified and not fit.confident and len(fit.cones) > 1


def test_a_true_reaction_missing_from_the_candidates_leaves_part_of_a_cone_empty():
    assert says(infer_reactions(vectors(9)[1:], points(0, 100)), "empty")


def test_rates_of_unlike_sizes_mislead_volume_but_not_in_silence():
    n_right = {"volume": 0, "fitted": 0}
    for seed in range(20):
        data = points(seed, scales=np.random.default_rng(seed).permutation([10, 3, 1, 0.3]))
        for weights in n_right:
            fit = infer_reactions(vectors(9), data, weights)
            n_right[weights] += fit.selected == TRUE
            assert fit.selected == TRUE or not fit.confident
    assert n_right["volume"] < n_right["fitted"] >= 18


@pytest.mark.parametrize("spread", [0, 0.03])
def test_experiments_that_hardly_differ_identify_nothing(spread):
    data = np.random.default_rng(0).lognormal(0, spread, (50, 4)) * [1.1, 0.8, 1.7, 0.6] @ vectors(4)
    for weights in WEIGHTS:
        fit = infer_reactions(vectors(9), data, weights, bootstrap=20)
        assert not fit.confident and fit.support.max() < 0.9


def test_support_is_the_chance_of_being_true():
    random, candidates = np.random.default_rng(0), vectors(8)
    cones = Cones(candidates, np.arange(8)).members
    supports, truths = [], []
    for cone in random.choice(cones, 120):
        data = random.gamma(1.5, size=(4, 4)) @ candidates[cone]
        supports += infer_reactions(candidates, data, bootstrap=20).support.tolist()
        truths += np.isin(np.arange(8), cone).tolist()
    supports, truths = np.array(supports), np.array(truths)
    assert truths[supports > 0.9].mean() > 0.95 and truths[supports < 0.1].mean() < 0.05
    middle = (supports > 0.3) & (supports < 0.7)
    assert middle.sum() > 50 and truths[middle].mean() == pytest.approx(supports[middle].mean(), abs=0.12)


def test_parallel_candidates_are_merged():
    fit = infer_reactions([*EXAMPLE_2, 2 * EXAMPLE_2[1], EXAMPLE_2[4]], points(0))
    assert (fit.selected, fit.merged, fit.n_cones) == (TRUE, ((1, 5), (4, 6)), 5)
    assert says(fit, "parallel") and len(fit.warnings) == 1


def test_ties_share_the_weight():
    square = np.array([[-1, 0, 0], [-1, 1, 0], [-1, 0, 1], [-1, 1, 1]])
    fit = infer_reactions(square, [[-1, 0.5, 0.1], [-1, 0.4, 0.2], [-1, 0.7, 0.15]])
    assert fit.ties == ((0, 1, 2), (0, 1, 3)) and fit.inclusion.tolist() == [1, 1, 0.5, 0.5]
    assert fit.selected == (0, 1) and says(fit, "equally well")


def test_candidates_that_span_a_line():
    candidates = [[1, 0], [0, 1], [-1, 0], [-1, -1]]
    data = np.random.default_rng(0).gamma(1.5, size=(30, 2)) @ np.array(candidates)[[0, 3]]
    with pytest.raises(errors.ArgumentError, match="density"):
        infer_reactions(candidates, data, "volume")
    for weights in ("auto", "gamma", "density"):
        assert infer_reactions(candidates, data, weights).selected == (0, 3)


def test_volume_without_a_species_that_all_use_up():
    fit = infer_reactions([[1, 0], [1, 1], [0, 1]], [[2, 1], [5, 1], [1.1, 1]], "volume")
    assert fit.selected == (0, 1)
    assert [block.masses.tolist() for block in fit.blocks] == [
        pytest.approx([1, 0.5]),
        pytest.approx([0.5, 1]),
    ]


def test_too_many_cones_are_refused():
    random = np.random.default_rng(0)
    with pytest.raises(errors.TooLargeError, match="cones"):
        infer_reactions(random.integers(1, 9, (100, 8)), random.uniform(1, 2, (20, 8)))


def test_candidates_as_strings():
    frame = pd.DataFrame(points(0), columns=SPECIES)[SPECIES[::-1]]
    for fit in (
        infer_reactions(equations(9), points(0), species=SPECIES),
        infer_reactions(equations(9), frame),
    ):
        assert pickle.loads(pickle.dumps(fit)).reactions == tuple(equations(4))
    with pytest.raises(errors.ArgumentError, match="species="):
        infer_reactions(equations(9), points(0))


def test_the_list_of_candidates():
    assert candidate_reactions("A", ["A", "B"]) == ["A -> 0", "A -> B", "A -> 2 A", "A -> A + B", "A -> 2 B"]
    assert candidate_reactions("0", ["Ca2+"], 1) == ["0 -> `Ca2+`"]
    assert candidate_reactions("B + A", ["A", "B"], min_products=2) == ["B + A -> 2 A", "B + A -> 2 B"]
    with pytest.raises(errors.TooLargeError):
        candidate_reactions("A", list("ABCDEFGHIJ"), 30)


@pytest.mark.parametrize(
    ("candidates", "data", "options", "words"),
    [
        (EXAMPLE_2, [[-1, 1, 1, 1], [0, 0, 0, 0]], {}, "0 in point 1"),
        (EXAMPLE_2, [[-1, 1, np.nan, 1]], {}, "NaN"),
        (EXAMPLE_2, np.ones((4, 3)), {}, "row of 4"),
        (EXAMPLE_2, np.ones((0, 4)), {}, "row of 4"),
        (EXAMPLE_2 / 2, DATA_2, {}, "whole numbers"),
        ([[0, 0], [1, 1]], [[1, 1]], {}, "candidate 0 is 0"),
        ([], DATA_2, {}, "no candidates"),
        ("A -> B", DATA_2, {}, "list"),
        (["A -> B", "B -> A"], [[1, 1]], {}, "different reactants"),
        (["A <-> B"], [[1, 1]], {}, "reversible"),
        (["A -> A"], [[1]], {}, "changes nothing"),
        ([[1, 0]], [[0, 1]], {}, "no cone holds"),
        (EXAMPLE_2, DATA_2, {"weights": "volumes"}, "did you mean"),
        (EXAMPLE_2, DATA_2, {"outside": "ignore"}, "outside"),
        (EXAMPLE_2, DATA_2, {"rank": 5}, "at most 4"),
        (EXAMPLE_2, DATA_2, {"alpha": 0}, "alpha"),
        (EXAMPLE_2, DATA_2, {"covariances": -np.eye(4)}, "semidefinite"),
        (EXAMPLE_2, DATA_2, {"covariances": 1e-6 * np.eye(4), "weights": "gamma"}, "no one block"),
    ],
)
def test_bad_input(candidates, data, options, words):
    with pytest.raises(errors.Error, match=words):
        infer_reactions(candidates, data, **options)


@pytest.mark.parametrize("n_true", [1, 2, 4])
def test_plots_show_the_data_and_keep_names_as_text(n_true):
    names = [text.replace("A1", "`$a^$`") for text in equations(9)]
    species = ["A0", "$a^$", "A2", "A3"]
    fit = infer_reactions(names, points(0, n_true=n_true), species=species, bootstrap=5)
    figure = Figure()
    left, right = figure.subplots(1, 2)
    assert [bar.get_width() for bar in fit.plot_inclusion(ax=left).patches] == fit.inclusion.tolist()
    (data,) = (line for line in fit.plot_cones(ax=right).lines if line.get_label() == "data")
    assert np.isfinite(data.get_xydata()).sum() == 100
    figure.draw_without_rendering()


def test_ctrl_c_stops_a_search(interrupted):
    call = (
        "import numpy as np; r = np.random.default_rng(0);"
        "cf.inference.infer_reactions(r.integers(-9, 9, (30, 4)), r.normal(size=(50, 4)), starts=10**6)"
    )
    assert b"KeyboardInterrupt" in interrupted(call)
