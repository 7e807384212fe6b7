import numpy as np
import pytest
from steady_models import chain, chain_state, largest_inflow

import crnfast as cf


def solve(model, inflow, ox, total, **options):
    return cf.steady_state(model, parameters={"J": inflow, "ox": ox}, totals={"a + b": total}, **options)


def box(count, seed=1):
    return np.random.default_rng(seed).uniform([0.15, 0.5, 0.7], [0.65, 2, 2.2], (count, 3)).T


@pytest.mark.parametrize("require_stable", [True, False])
@pytest.mark.parametrize("length", [2, 4, 8, 32, 128])
def test_the_chain_matches_its_closed_form(length, require_stable):
    conditions = box(70)
    s = solve(chain(length), *conditions, require_stable=require_stable)
    assert s.converged.all() and (s.status == "converged").all()
    np.testing.assert_allclose(s.state, chain_state(length, *conditions), rtol=1e-12)
    np.testing.assert_allclose(s.flux / conditions[0][:, None], 1, rtol=1e-12)
    assert s.residual.max() < 1e-13


@pytest.mark.parametrize("length", [4, 8, 32, 128])
def test_the_chain_is_right_up_to_the_edge(length):
    _, ox, total = box(120)
    inflow = largest_inflow(ox, total) * (1 - np.logspace(-1, -6, 120))
    s = solve(chain(length), inflow, ox, total, require_stable=False)
    np.testing.assert_allclose(s.state, chain_state(length, inflow, ox, total), rtol=1e-9)


@pytest.mark.parametrize("require_stable", [True, False])
@pytest.mark.parametrize("length", [4, 12])
def test_no_infeasible_condition_converges(length, require_stable):
    _, ox, total = box(24)
    inflow = largest_inflow(ox, total) * (1 + np.logspace(0, -12, 24))
    known = np.transpose([(0.65, 0.5, 0.7), (0.62, 0.5, 0.8), (1.5, 1, 1.5), (2.2, 2, 1.5)])
    s = solve(chain(length), *np.hstack([known, [inflow, ox, total]]), require_stable=require_stable)
    assert not s.converged.any()
    assert np.isnan(s.state).all() and np.isnan(s.flux).all()
    assert list(s.status[:2]) == ["diverging"] * 2


def test_stability_depends_on_the_length():
    assert solve(chain(8), 0.3, 1, 1.5).rightmost_eigenvalue == pytest.approx(-1.6144801732)
    short, long = solve(chain(8), 1.05, 2, 2.2), solve(chain(32), 1.05, 2, 2.2)
    assert short.converged and short.rightmost_eigenvalue == pytest.approx(-0.0057808899)
    assert long.status == "unstable" and np.isnan(long.state).all()
    assert long.rightmost_eigenvalue == pytest.approx(0.0135671 + 0.2139927j, abs=1e-7)
    np.testing.assert_allclose(solve(chain(32), 1.05, 2, 2.2, require_stable=False)["m0"], short["m0"])


@pytest.mark.parametrize("require_stable", [True, False])
def test_empty_pools_and_no_inflow(require_stable):
    s = solve(chain(8), [0, 0, 0.3], 1, [1.5, 0, 0], require_stable=require_stable)
    np.testing.assert_allclose(s.state[0], [0] * 9 + [1.5], rtol=1e-15)
    np.testing.assert_allclose(s.state[1], [0.5] + [0] * 9, rtol=1e-15)
    assert s.status[2] == "diverging"


@pytest.mark.parametrize("require_stable", [True, False])
def test_an_answer_depends_on_neither_its_batch_nor_threads(require_stable):
    model, conditions = chain(16), box(1500)
    conditions[:, 3:8] = np.transpose([(1.5, 1, 1), (-1, 1, 1), (np.nan, 1, 1), (0.3, 1, -1), (1.0, 2, 2.2)])
    whole = solve(model, *conditions, require_stable=require_stable, threads=1)
    assert list(whole.status[2:8]) == ["converged", "diverging", "invalid", "invalid", "invalid", "converged"]
    backwards = solve(model, *conditions[:, ::-1], require_stable=require_stable, threads=3)
    for name in "state", "status", "residual", "iterations":
        np.testing.assert_array_equal(getattr(backwards, name)[::-1], getattr(whole, name))
    for row in 0, 3, 7, 1499:
        alone = solve(model, *conditions[:, row], require_stable=require_stable)
        np.testing.assert_array_equal(alone.state, whole.state[row])
        assert (alone.iterations, alone.residual) == (whole.iterations[row], whole.residual[row])
