import numpy as np
import pytest
from scipy.integrate import solve_ivp

import crnfast as cf
from crnfast.errors import ArgumentError
from crnfast.expr import Call, Name, TapeBuilder, parse
from crnfast.expr._tape import ARITIES, Load
from crnfast.expr.derivative import STEPS, gradients
from crnfast.model.sweep import checked_sweep

LAWS = ["v * {0} / (K + {0})", "v / (1 + ({0} / K)^n) * {1}", "if({0} > {1}, total, exp(-{0} * t))", "v"]


def random_network(seed):
    rng = np.random.default_rng(seed)
    names = [f"x{i}" for i in range(7)]

    def side():
        return " + ".join(rng.choice(names, rng.integers(4))) or "0"

    def kinetics():
        law, rate = rng.choice(LAWS).format(*rng.choice(names, 2)), str(rng.choice(["k", "2 * v", "0.7"]))
        return [{"rate": rate}, {"law": law}, {"rate": rate, "factor": law}][rng.integers(3 if seed else 1)]

    return cf.Network(
        [cf.Reaction(f"{side()} -> {side()} + x0".replace(" 0 + ", " "), **kinetics()) for _ in range(15)],
        parameters={"k": 0.3, "K": "2 * k + n", "v": "K^2 / k", "n": 2.5},
        initial={"x1": "K * k", "x2": "v"},
        observables={"total": "x0 + 2 * x3 - x4"},
        species=names,
        fixed=["x6"],
    )


def differences(function, x, step=1e-6):
    return np.array([(function(x + h) - function(x - h)) / (2 * step) for h in step * np.eye(len(x))]).T


def slopes(tree, x):
    builder = TapeBuilder({"a": 0, "b": 1, "c": 2}, {})
    result = builder.emit(tree)
    (gradient,) = gradients(builder, [result], Load.SPECIES)
    exact = builder.build(gradient.get(i, builder.constant(0.0)) for i in range(3))(x, x)
    return exact, lambda at: builder.build([result])(at, at)[0]


@pytest.mark.parametrize("operation", ARITIES)
@pytest.mark.parametrize("x", [(0.3, 0.8, 2.0), (1.7, -0.6, 0.4), (-0.4, 0.2, 1.0)])
def test_the_derivative_of_each_operation(operation, x):
    exact, value = slopes(Call(operation, tuple(map(Name, "abc"[: ARITIES[operation]]))), np.array(x))
    if np.isfinite(value(np.array(x))):
        assert exact == pytest.approx(differences(value, np.array(x)), abs=1e-7)


def test_only_steps_have_no_rule():
    comparisons = {"less", "less_equal", "greater", "greater_equal", "equal", "not_equal"}
    assert comparisons | {"not", "holds", "and", "or", "sign", "floor", "ceil", "rint", "factorial"} == STEPS


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a^b", [0, 0, 0]),
        ("a^c", [1, 0, 0]),
        ("a^0", [0, 0, 0]),
        ("a^b / (1 + a^b)", [0, 0, 0]),
        ("a * sqrt(a)", [0, 0, 0]),
        ("sqrt(a)", [np.inf, 0, 0]),
        ("if(a > 0, b / a + ln(a), 3 * c)", [0, 0, 3]),
        ("min(b, c / a)", [0, 1, 0]),
        ("1 / (1 + exp(1000 * b))", [0, 0, 0]),
    ],
)
def test_derivatives_at_zero(text, expected):
    assert slopes(parse(text), np.array([0, 2.5, 1]))[0].tolist() == expected


def test_derivatives_are_linear_in_the_size_of_the_tape():
    n = 2000
    builder = TapeBuilder({f"x{i}": i for i in range(n)}, {})
    result = builder.emit(parse(" * ".join(f"x{i}" for i in range(n))))
    before = len(builder.instructions)
    assert len(gradients(builder, [result], Load.SPECIES)[0]) == n
    assert len(builder.instructions) < 3 * before


def test_fluxes_and_rates_of_change():
    model = cf.Network(
        [
            cf.Reaction("2 A + F -> B", rate="k"),
            cf.Reaction("B -> 0", law="B / (1 + A) + t"),
            cf.Reaction("A -> 2 A", rate=3, factor="B^2"),
        ],
        parameters={"k": 0.5},
        fixed=["F"],
    )
    x = [3, 5, 2]
    assert model.fluxes(x, t=1).tolist() == [22.5, 1.5, 36]
    assert model.rhs(x, 1, {"k": 1}).tolist() == [-54, 0, 43.5]
    assert model.rhs([x, x], 1, {"k": [0.5, 1]}).tolist() == [[-9, 0, 21], [-54, 0, 43.5]]
    with pytest.raises(ArgumentError, match="3 species"):
        model.rhs([1, 2])


@pytest.mark.parametrize("seed", range(12))
def test_jacobians_agree_with_finite_differences(seed):
    model = random_network(seed)
    states = np.random.default_rng(seed).uniform(0.2, 2, (3, 7))
    for x, matrix in zip(states, model.jacobian(states, t=0.5), strict=True):
        assert matrix.toarray() == pytest.approx(differences(lambda at: model.rhs(at, 0.5), x), 1e-6, 1e-5)
        assert (model.jacobian(x, t=0.5) != matrix).nnz == 0


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("overrides", [{}, {"K": 1.5}])
def test_derivatives_by_parameters(seed, overrides):
    model = random_network(seed).scaled(1 + seed % 2)
    x = np.random.default_rng(seed).uniform(0.2, 2, 7)
    names = list(model.parameters)
    fluxes, amounts = model.parameter_derivatives(x[None], checked_sweep(1, overrides, None), names)
    for i, (name, value) in enumerate(zip(names, model.values(overrides).parameters, strict=True)):

        def both(at, name=name):
            given = overrides | {name: at[0]}
            return np.concatenate([model.fluxes(x, parameters=given), model.values(given).initial])

        expected = differences(both, np.array([value]))[:, 0]
        assert np.concatenate([fluxes[0, i], amounts[0, i]]) == pytest.approx(expected, 1e-6, 1e-5)


@pytest.mark.parametrize("method", ["BDF", "Radau", "LSODA"])
def test_scipy_solvers_take_the_equations(method):
    model = cf.Network([cf.Reaction("A <-> B", rate=("k", 1e6))], parameters={"k": 1}, initial={"A": 4})
    ode = model.ode({"k": 3e6})
    solution = solve_ivp(ode.fun, (0, 1), ode.y0, method, jac=ode.jac, vectorized=method == "BDF")
    assert solution.njev > 0
    assert solution.y[:, -1] == pytest.approx([1, 3], 1e-3)
