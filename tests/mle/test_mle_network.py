"""The networks of log-affine models: their equations, spectra and stochastic runs."""

import itertools
import json

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

import crnfast as cf
from crnfast.mle import LogAffineModel

CUBIC = LogAffineModel([[4, 2, 3, 1], [0, 2, 1, 3]])
BINOMIAL = LogAffineModel([[0, 1, 2], [2, 1, 0]], c=[1, 2, 1])
CYCLE = LogAffineModel.hierarchical((2, 2, 2, 2), [(0, 1), (0, 2), (1, 3), (2, 3)])
BASIS = [(1, 1, -2, 0), (0, 2, -1, -1)]
U = [1, 2, 3, 4]


@pytest.mark.parametrize(
    ("moves", "siphons", "passes", "deficiency", "eigenvalues"),
    [
        (BASIS, ["23"], False, 0, [-2.42505941, -0.47092045]),
        (None, ["123", "234"], True, 1, [-2.44126993, -1.45470993]),
        ([*BASIS, (1, -1, -1, 1), (2, 0, -3, 1)], ["123", "234"], True, 2, [-2.79242336, -1.69636447]),
        ([(-4, 0, 6, -2), (3, 3, -6, 0)], ["13", "234"], False, 0, [-0.0338306, -0.00150085]),
        ([(1, -3, 0, 2), (-1, -1, 2, 0)], ["123", "234"], True, 0, [-1.26790457, -0.99338115]),
    ],
)
def test_the_twisted_cubic(moves, siphons, passes, deficiency, eigenvalues):
    network = CUBIC.network(U, moves)
    structure = network.structure
    assert structure.minimal_siphons() == tuple(tuple(f"X{j}" for j in each) for each in siphons)
    assert (structure.siphon_test().passed, structure.deficiency) == (passes, deficiency)
    assert structure.is_detailed_balanced()
    assert_allclose(CUBIC.spectrum(U, moves), eigenvalues, atol=1e-8)
    jacobian = network.jacobian(CUBIC.fit(U).probabilities).toarray()
    assert_allclose(np.sort(np.linalg.eigvals(jacobian).real)[:2], eigenvalues, atol=1e-8)


def test_equations_and_a_boundary_steady_state():
    network = CUBIC.network(U, BASIS, normalize=False)
    assert list(network.initial.values()) == U
    x1, x2, x3, x4 = x = [2, 3, 5, 7]
    f, h = x3**2 - x1 * x2, x3 * x4 - x2**2
    assert network.rhs(x).tolist() == [f, f + 2 * h, -2 * f - h, -h]
    assert not network.rhs([2, 0, 0, 2]).any()


def test_the_binomial_network_and_its_parameter_species():
    network = BINOMIAL.network([1, 2, 7], parameter_species=True)
    assert [(each.equation, each.rate) for each in network.reactions[:2]] == [
        ("2 X2 -> X1 + X3", 1),
        ("X1 + X3 -> 2 X2", 4),
    ]
    result = cf.integrate(network, times=[0.1, 1, 200], rtol=1e-10)
    p = np.array([0.04, 0.32, 0.64])
    assert_allclose(
        result.values[:, :3], p + np.exp(-4 * result.times)[:, None] * ([0.1, 0.2, 0.7] - p), atol=1e-8
    )
    assert_allclose(result.final_state[3:], [0.8, 0.2], atol=1e-8)
    assert_allclose(cf.steady_state(BINOMIAL.network([1, 2, 7])).state, p, rtol=1e-8)
    with pytest.raises(cf.Error, match="no negative entry"):
        LogAffineModel([[1, 1, 1], [-1, 0, 1]]).network([1, 2, 3], parameter_species=True)


def test_independence_relaxes_at_rate_one():
    table = np.arange(1, 13).reshape(3, 4) / 78
    model, p = LogAffineModel.independence((3, 4)), np.outer(table.sum(1), table.sum(0))
    assert_allclose(model.spectrum(table), [-1] * 6)
    assert_allclose(
        cf.integrate(model.network(table), 1).final_state, (p + (table - p) / np.e).ravel(), rtol=1e-6
    )


def test_a_move_as_a_pair_of_complexes():
    network = BINOMIAL.network([1, 2, 7], [((0, 3, 0), (1, 1, 1)), (1, -2, 1)])
    assert [(each.equation, each.rate) for each in network.reactions[:2]] == [
        ("3 X2 -> X1 + X2 + X3", 2),
        ("X1 + X2 + X3 -> 3 X2", 8),
    ]
    fit = BINOMIAL.fit([1, 2, 7], "network", moves=[((0, 3, 0), (1, 1, 1))])
    assert_allclose(fit.probabilities, [0.04, 0.32, 0.64], rtol=1e-9)


def test_a_trivial_kernel_and_constants_that_would_overflow():
    trivial = LogAffineModel(np.eye(2))
    assert len(trivial.network([1, 3]).reactions) == 0 and trivial.convergence_rate([1, 3]) == np.inf
    heavy = LogAffineModel(BINOMIAL.A, BINOMIAL.c * 1e200)
    assert_allclose(heavy.network([1, 2, 7]).values().rates, [0.5, 2])


def test_reference_spectra(reference_data):
    assert CYCLE.convergence_rate([3, 1, 4, 1, 5, 9, 2, 6, 5, 3, 5, 8, 9, 7, 9, 3]) == pytest.approx(
        0.18579271309785, rel=1e-10
    )
    for growth in json.loads((reference_data / "log-affine/spanning_sets.json").read_text()):
        model, moves = LogAffineModel(growth["A"]), np.array(growth["moves"])
        for size, eigenvalues in zip(growth["sizes"], growth["eigenvalues"], strict=True):
            assert_allclose(
                model.spectrum(np.ones(model.n_cells), moves[:size]), eigenvalues, atol=5.1e-6, rtol=0
            )
        assert model.is_markov_basis(moves) == (growth["towards"] == "markov")


def enumerated_pvalue(model, counts, name):
    steps, fibre = model.integer_kernel, []
    for multiples in itertools.product(range(-25, 26), repeat=len(steps)):
        if (table := counts + multiples @ steps).min() >= 0:
            fibre.append(table)
    tables, expected = np.array([counts, *fibre]), model.fit(counts).expected
    log_weights = (tables * np.log(model.c) - special.gammaln(tables + 1)).sum(axis=1)
    values = {
        "G2": special.xlogy(tables, tables / expected).sum(axis=1),
        "X2": ((tables - expected) ** 2 / expected).sum(axis=1),
        "probability": -log_weights,
    }[name]
    return special.softmax(log_weights[1:])[values[1:] >= values[0] - 1e-9].sum()


@pytest.mark.parametrize("name", ["G2", "X2", "probability"])
@pytest.mark.parametrize(
    ("model", "counts"),
    [
        (CUBIC, [3, 1, 0, 4]),
        (BINOMIAL, [5, 3, 4]),
        (LogAffineModel.independence((2, 3)), [3, 1, 2, 1, 3, 2]),
        # A quick move beside one of degree 20, whose propensities are far below its flux.
        (
            LogAffineModel([[1, 1, 1, 0, 0], [0, 1, 20, 0, 0], [0, 0, 0, 1, 1]], [1, 1, 0.05, 1, 1]),
            [19, 0, 1, 2, 4],
        ),
    ],
)
def test_the_exact_test_agrees_with_enumeration(model, counts, name):
    test = model.goodness_of_fit(counts, name, seed=1)
    assert abs(test.pvalue - enumerated_pvalue(model, np.array(counts), name)) < 4 * test.error < 0.03


@pytest.mark.parametrize("table", [[[3, 1], [1, 3]], [[8, 2], [1, 5]], [[40, 55], [62, 50]]])
def test_the_exact_test_agrees_with_fisher(table):
    test = LogAffineModel.independence((2, 2)).goodness_of_fit(table, "probability", seed=2)
    assert abs(test.pvalue - stats.fisher_exact(table).pvalue) < 4 * test.error < 0.025


def test_large_counts_reach_the_chi_squared_limit():
    counts = np.random.default_rng(4).poisson(1000, 16)
    test = CYCLE.goodness_of_fit(counts, seed=3, n_samples=3200)
    assert abs(test.pvalue - CYCLE.fit(counts).asymptotic_pvalue) < 4 * test.error < 0.05


def test_long_strides_mix_large_counts_and_reach_every_table():
    table = [[10_000, 10_100], [10_150, 10_000]]
    test = LogAffineModel.independence((2, 2)).goodness_of_fit(table, "probability", seed=5, max_events=10**7)
    assert abs(test.pvalue - stats.fisher_exact(table).pvalue) < 4 * test.error < 0.015


def test_rates_below_the_range_of_floats():
    model, counts = LogAffineModel([[1, 1, 1], [0, 1, 100]]), np.array([5000, 5130, 5000])
    test = model.goodness_of_fit(counts, seed=4, n_samples=3200)
    assert abs(test.pvalue - enumerated_pvalue(model, counts, "G2")) < 4 * test.error < 0.08


def test_the_error_matches_the_spread_over_seeds():
    tests = [CUBIC.goodness_of_fit([9, 3, 5, 8], seed=seed, n_samples=1) for seed in range(30)]
    assert 0.6 < np.std([each.pvalue for each in tests]) / np.mean([each.error for each in tests]) < 1.4
    assert CUBIC.goodness_of_fit([9, 3, 5, 8], seed=0, n_samples=1, threads=1) == tests[0]


def test_edges_of_the_exact_test():
    alone = CUBIC.goodness_of_fit([1, 0, 0, 0])
    assert (alone.pvalue, alone.error) == (1, 0)
    extended = LogAffineModel.independence((2, 3)).goodness_of_fit([[1, 0, 2], [3, 0, 0]], seed=1)
    assert abs(extended.pvalue - 0.4) < 4 * extended.error
    with pytest.raises(cf.Error, match="would not mix"):
        CYCLE.goodness_of_fit(np.full(16, 10**8))
    with pytest.raises(cf.Error, match="whole counts"):
        CUBIC.goodness_of_fit([0.1, 0.2, 0.3, 0.4])
    with pytest.raises(cf.Error, match="unknown statistic"):
        CUBIC.goodness_of_fit(U, "F")
