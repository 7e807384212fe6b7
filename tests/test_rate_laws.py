"""Laws in models and in .net files."""

import numpy as np
import pytest

import crnfast as cf
from crnfast import Network, Reaction
from crnfast.errors import ModelError, UnknownNameError
from crnfast.expr import TapeBuilder
from crnfast.expr._tape import ARITIES, N_LANES

MODEL = Network(
    [
        Reaction("S <-> P", law=("v * S / (K + S)", "2 * brake"), name="turn"),
        Reaction("2 P -> 0", rate="0.1 * v", factor="brake"),
        Reaction("0 -> S", rate=3),
    ],
    parameters={"v": 4, "K": 5},
    initial={"S": 5, "P": 3},
    observables={"total": "S + P"},
    functions={"brake": "1 / (1 + total)"},
)

NET = """\
begin parameters
1 k 2
2 K 5
3 n 1.5
end parameters
begin functions
1 brake() 1/(1+Total)
2 twice() 2*brake()
3 spare() Total^2
end functions
begin species
1 S() 7
2 E() 3
3 P() 0
end species
begin reactions
1 1,2 2,3 RATE
end reactions
begin groups
1 Total 1,2*2
end groups
"""


def test_fluxes_are_the_laws_as_written():
    forward, backward, decay = 4 * 5 / 10, 2 / 9, 0.4 * 9 / 9
    assert MODEL.rhs([5, 3]) == pytest.approx([3 - forward + backward, forward - backward - 2 * decay])
    assert cf.simulate(MODEL, 0).names == ("S", "P", "total")
    assert cf.simulate(MODEL, 0, outputs=["brake"])["brake"][0] == 1 / 9


@pytest.mark.parametrize("unit", [1, 100])
def test_a_network_is_rebuilt_from_its_parts(unit):
    model = MODEL.scaled(unit)
    parts = {name: getattr(model, name) for name in ("parameters", "observables", "functions")}
    rebuilt = Network(model.reactions, **parts)
    amounts = np.array([5.0, 3.0])
    assert rebuilt.rhs(unit * amounts) == pytest.approx(unit * MODEL.rhs(amounts))
    assert model.rhs(unit * amounts) == pytest.approx(unit * MODEL.rhs(amounts))


@pytest.mark.parametrize(
    ("build", "error", "message"),
    [
        (lambda: Reaction("A -> B", rate=1, law="A"), ModelError, "whole propensity"),
        (lambda: Reaction("A -> B", factor="A"), ModelError, "needs one rate="),
        (lambda: Reaction("A <-> B", law="A - B"), ModelError, r"law=\(forward, reverse\)"),
        (lambda: Network([Reaction("A -> B", law="a")]), UnknownNameError, "law of .*'A -> B'.*mean 'A'"),
        (lambda: Network([Reaction("A -> B", law="A +")]), ModelError, "law of .*'A -> B': cannot read"),
        (lambda: Network([Reaction("A -> B", law="(" * 999 + "A" + "+1)*A" * 999)]), ModelError, "nested"),
        (lambda: Network([], functions={"f": "g", "g": "f"}), ModelError, "function .* through itself"),
        (lambda: Network([Reaction("A -> B", 1)], functions={"A": 1}), ModelError, "name of a species"),
        (lambda: Network([Reaction("A -> B", "f")], functions={"f": "A"}), ModelError, "function 'f'.*law="),
    ],
)
def test_refusals(build, error, message):
    with pytest.raises(error, match=message):
        build()


FREE = (7 - 3 - 5 + np.sqrt((7 - 3 - 5) ** 2 + 4 * 7 * 5)) / 2  # The substrate that no enzyme holds.


@pytest.mark.parametrize(
    ("rate", "flux"),
    [
        ("brake", 21 / 14),
        ("0.5*twice", 21 / 14),
        ("Total", 21 * 13),
        ("Sat k", 2),
        ("Sat k K", 2 * 7 / 12 * 3),
        ("2*Sat k K n", 2 * 2 * 7 / 12 * 3 / 4.5),
        ("Hill k K n", 2 * 7**1.5 / (5**1.5 + 7**1.5) * 3),
        ("MM k K", 2 * 3 * FREE / (5 + FREE)),
    ],
)
def test_laws_of_net_files(tmp_path, rate, flux):
    (tmp_path / "a.net").write_text(NET.replace("RATE", rate))
    model = cf.load(tmp_path / "a.net")
    assert model.rhs([7, 3, 0]) == pytest.approx([-flux, 0, flux])
    assert cf.Simulator(model)._run.propensities() == pytest.approx([flux])
    assert cf.simulate(model, 0, outputs=["spare"])["spare"][0] == 169


def test_a_files_negative_amount_stops_only_stochastic_runs(tmp_path):
    (tmp_path / "a.net").write_text(NET.replace("RATE", "k").replace("P() 0", "P() -k"))
    model = cf.load(tmp_path / "a.net")
    assert model.initial["P()"] == -2
    with pytest.raises(ModelError, match=r"P\(\) is -2, but a count cannot be negative"):
        cf.simulate(model, 1, rounding="nearest")


@pytest.mark.parametrize("operation", ARITIES)
@pytest.mark.parametrize("shared", [None, 0, 3, 2.5])
def test_lanes_equal_single_evaluations_to_the_bit(operation, shared):
    builder = TapeBuilder({}, {})
    operands = [builder.species(0), builder.parameter(0), builder.species(1)][: ARITIES[operation]]
    tape = builder.build([builder.apply(operation, *operands)])
    choices = [0, 1, 2, -1, 0.3, -0.7, 8, 40.5, np.inf, np.nan]
    species, parameters = np.split(np.random.default_rng(1).choice(choices, (3, N_LANES)), [2])
    if shared is not None:
        parameters[:] = shared
    singly = [tape(species[:, lane].copy(), parameters[:, lane].copy()) for lane in range(N_LANES)]
    assert np.array_equal(tape.in_lanes(species, parameters, np.zeros(N_LANES)).T, singly, equal_nan=True)
