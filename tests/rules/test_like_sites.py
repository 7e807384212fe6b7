"""Molecules with many sites of one name."""

import math

import pytest

import crnfast as cf
from crnfast.errors import UnsupportedError


def molecule(n_on, n_off=0):
    return f"A({','.join(['s~P'] * n_on + ['s~U'] * n_off)})"


def switches(bngl, observables, rules="A(s~U) -> A(s~P) 1", n_sites=40):
    return bngl(seeds=f"{molecule(0, n_sites)} 1000", observables=observables, rules=rules)


def binomial(n_on, time):
    return math.comb(40, n_on) * (1 - math.exp(-time)) ** n_on * math.exp(-time) ** (40 - n_on)


def test_observables_of_forty_like_sites(bngl):
    model = switches(bngl, f"Molecules Half {molecule(20, 20)};Species Most {molecule(21)}")
    half, most = cf.integrate(model, t_end=0.7).values[-1]
    assert half == pytest.approx(1000 * binomial(20, 0.7) * math.factorial(20) ** 2, rel=1e-4)
    assert most == pytest.approx(1000 * sum(binomial(n, 0.7) for n in range(21, 41)), rel=1e-4)


@pytest.mark.parametrize("method", ["direct", "network-free"])
def test_a_context_of_many_like_sites(bngl, method):
    rules = f"{molecule(0, 21)} -> {molecule(1, 20)} 1;{molecule(20)} + B() -> {molecule(20)} 1"
    model = bngl(
        seeds=f"{molecule(0, 40)} 3;B() 5", observables="Molecules On A(s~P);Molecules Left B()", rules=rules
    )
    assert cf.simulate(model, t_end=100, seed=1, method=method).values[-1].tolist() == [60, 0]


@pytest.mark.parametrize(
    "blocks",
    [
        {"observables": f"Molecules X {molecule(20)}"},
        {"observables": "Molecules X A()", "rules": f"{molecule(40)} -> {molecule(0, 40)} 1"},
        {"observables": f"Molecules X {molecule(200)}", "n_sites": 200},
    ],
)
def test_a_search_without_end_is_refused(bngl, blocks):
    with pytest.raises(UnsupportedError, match=r"line \d+: the pattern"):
        switches(bngl, **blocks)
