"""Rate constants and likelihoods from traces, against a replay that recomputes every propensity."""

import math
import os
import subprocess
import sys

import numpy as np
import pytest
from scipy import stats

import crnfast as cf
from crnfast import errors
from crnfast._runtime._cpu import AVAILABLE
from crnfast.inference import fit_rates, log_likelihood
from crnfast.trace import stores

R = cf.Reaction
BIRTH_DEATH = cf.Network(
    [R("0 -> X", "b", name="birth"), R("X -> 0", "d", name="death")], parameters={"b": 10, "d": 1}
)


def trace_of(model, **options):
    return cf.simulate(model, trace=True, **{"seed": 1, **options}).trace


def random_network(seed, n_species=11, n_reactions=60):
    random, names = np.random.default_rng(seed), [f"X{i}" for i in range(n_species)]
    reactions = []
    for order in random.integers(0, 5, n_reactions):
        left, right = (
            " + ".join(random.choice(names[: random.integers(2, 12)], n)) or "0" for n in (order, order or 1)
        )
        reactions.append(R(f"{left} -> {right}", random.uniform(0.5, 1) / 4.0**order))
    return cf.Network(reactions, initial=dict.fromkeys(names, 3), species=names, fixed=["X3"])


def replay(trace, propensities):
    """The integral of each propensity, and the log-likelihood."""
    states = trace.state_before(np.arange(len(trace) + 1))
    table = np.array([propensities(dict(zip(trace.species, state, strict=True))) for state in states], float)
    integrals = np.diff([trace.t_start, *trace.times, trace.t_end]) @ table
    return integrals, np.log(table[np.arange(len(trace)), trace.events]).sum() - integrals.sum()


def mass_action(model):
    reactions = list(model.reactions)
    return lambda x: [
        r.rate * math.prod(math.perm(int(x[s]), n) for s, n in r.reactants.items()) for r in reactions
    ]


@pytest.mark.parametrize("seed", range(4))
def test_exposures_and_likelihood_match_a_replay(seed, monkeypatch):
    monkeypatch.setattr(stores, "BATCH_EVENTS", 64 if seed % 2 else 1000)
    model = random_network(seed)
    trace = trace_of(model, max_events=300)
    integrals, expected = replay(trace, mass_action(model))
    fit = fit_rates(model, trace)
    assert fit.names == model.reaction_names and np.array_equal(fit.counts, trace.counts)
    assert fit.exposures * model.values().rates == pytest.approx(integrals, rel=1e-10, abs=0)
    assert log_likelihood(model, trace) == pytest.approx(expected, rel=1e-11)
    assert fit.log_likelihood > expected


@pytest.mark.parametrize("amount", [500, 0])
def test_a_network_in_which_all_pairs_react(amount):
    n = 32
    reactions = [
        R(f"X{i} + X{j} -> X{(i + 1) % n} + X{(j + 7) % n}", 1) for i in range(n) for j in range(i + 1)
    ]
    model = cf.Network(
        [*reactions, R("0 -> Y", 1), R("X1 -> X2", 1)], initial={f"X{i}": amount + (i < 3) for i in range(n)}
    )
    trace = trace_of(model, max_events=20_000)
    states = trace.state_before(np.arange(len(trace) + 1))
    weighted = states.T * np.diff([0, *trace.times, trace.t_end])
    products, ids = weighted @ states - np.diag(weighted.sum(axis=1)), model.species.index
    expected = [products[ids(f"X{i}"), ids(f"X{j}")] for i in range(n) for j in range(i + 1)]
    expected += [trace.t_end, weighted[ids("X1")].sum()]
    assert fit_rates(model, trace).exposures == pytest.approx(expected, rel=1e-9, abs=1e-12 * trace.t_end)


def test_every_instruction_set_gives_the_same_sums():
    program = (
        "import crnfast as cf; R = cf.Reaction;"
        "m = cf.Network([R('A + B <-> C', (1, 9)), R('2 A + C <-> B', (1, 1))], initial={'A': 30, 'B': 20});"
        "trace = cf.simulate(m, max_events=999, seed=1, trace=True).trace;"
        "print(cf.inference.fit_rates(m, trace).exposures.tolist())"
    )
    outputs = {
        subprocess.check_output([sys.executable, "-c", program], env={**os.environ, "CRNFAST_ISA": isa})
        for isa in AVAILABLE
    }
    assert len(outputs) == 1


@pytest.mark.parametrize(("t_end", "most"), [(30, 0.975), (0.7, 1)])
def test_intervals_cover_the_truth(t_end, most):
    def covers(result):
        fit = fit_rates(BIRTH_DEATH, result.trace)
        return (fit.lower <= [10, 1]) & (fit.upper >= [10, 1])

    runs = cf.ensemble(BIRTH_DEATH, runs=1500, t_end=t_end, seed=1, trace=True, per_run=covers, threads=1)
    assert 0.935 < np.mean(runs.per_run, axis=0).min() <= np.mean(runs.per_run, axis=0).max() < most


def test_intervals_are_garwoods():
    fit = fit_rates(BIRTH_DEATH, trace := trace_of(BIRTH_DEATH, t_end=2), level=0.9)
    n, (lower, upper) = trace.counts[0], fit.interval("b")
    assert fit["b"] == fit["birth"] == pytest.approx(n / 2)
    assert [stats.poisson.sf(n - 1, 2 * lower), stats.poisson.cdf(n, 2 * upper)] == pytest.approx(
        [0.05, 0.05]
    )
    assert log_likelihood(BIRTH_DEATH, trace, parameters=fit.parameters) == pytest.approx(fit.log_likelihood)


def test_multiples_of_a_parameter_are_pooled():
    rates = ["k", "2*k", "k*0.5", "k/4", "twice", "c/V", "3*c/V", "alone", 1.0, 1.0]
    parameters = {"k": 2, "twice": "2*k", "c": 6, "V": 3, "alone": "5*u", "u": 1}
    model = cf.Network([R(f"0 -> X{i}", rate) for i, rate in enumerate(rates)], parameters=parameters)
    trace = trace_of(model, t_end=10)
    fit, n = fit_rates(model, trace), trace.counts
    assert fit.names == ("k", "c / V", "alone", "0 -> X8", "0 -> X9")
    assert fit.estimates == pytest.approx(np.array([n[:5].sum() / 5.75, n[5:7].sum() / 4, *n[7:]]) / 10)
    assert fit["0 -> X1"] == 2 * fit["k"] and set(fit.parameters) == {"k", "alone"}


def test_a_scaled_model_keeps_its_units():
    model = cf.Network([R("0 -> A", "b"), R("2 A -> 0", "d")], parameters={"b": 3, "d": 2}).scaled(500)
    assert fit_rates(model, trace_of(model, t_end=20)).estimates == pytest.approx([3, 2], rel=0.03)


def test_a_published_network(reference_data):
    model = cf.load(reference_data / "benchmarks/egfr_net.net")
    fit = fit_rates(model, trace_of(model, t_end=2), level=0.9999)
    truth = np.array([model.parameters[name] for name in fit.names])
    assert len(truth) < 50 and np.all((fit.lower <= truth) & (truth <= fit.upper))


def test_reactions_that_never_fired_or_never_could():
    model = cf.Network(
        [R("A <-> B", (1, 1)), R("A + B -> C", "k"), R("2 A -> C", 1), R("A -> C", 0)],
        parameters={"k": 1},
        initial={"A": 1},
    )
    fit = fit_rates(model, trace_of(model, t_end=1000))
    assert np.isnan(fit.estimates[2:4]).all() and fit.interval("k") == (0, np.inf)
    assert fit["A -> C"] == 0 and fit.upper[4] == pytest.approx(-np.log(0.025) / fit.exposures[4])
    assert fit.parameters == {} and "k is unknown" in repr(fit) and np.isfinite(fit.log_likelihood)


def test_files_slices_lists_and_plain_arrays_agree(tmp_path):
    trace = trace_of(BIRTH_DEATH, max_events=600_000)
    trace.save(tmp_path / "run.arrow")
    expected = fit_rates(BIRTH_DEATH, trace)
    plain = cf.Trace(trace.events, trace.times, t_start=0)
    for form in (cf.read_trace(tmp_path / "run.arrow"), trace.chunks(250_000), plain):
        fit = fit_rates(BIRTH_DEATH, form)
        assert [*fit.estimates, fit.log_likelihood] == pytest.approx(
            [*expected.estimates, expected.log_likelihood]
        )
    reordered = cf.Network(BIRTH_DEATH.reactions[::-1], parameters=BIRTH_DEATH.parameters)
    assert fit_rates(reordered, trace).parameters == pytest.approx(expected.parameters)
    empty = fit_rates(BIRTH_DEATH, cf.Trace([], [], t_start=0, t_end=2), initial={"X": 3})
    assert empty.exposures.tolist() == [2, 6]


def test_rate_laws():
    reactions = [
        R("0 -> S", "b"),
        R("2 S -> P", law="v * (1 + S) / (K + S)", name="enzyme"),
        R("P -> 0", "d", factor="1 / (1 + S)"),
        R("S -> 0", "v"),
    ]
    model = cf.Network(reactions, parameters={"b": 3, "v": 1, "K": 2, "d": 1})
    trace = trace_of(model, t_end=50)

    def propensities(x):
        return [3, (x["S"] > 1) * (1 + x["S"]) / (5 + x["S"]), x["P"] / (1 + x["S"]), x["S"]]

    assert log_likelihood(model, trace, parameters={"K": 5}) == pytest.approx(replay(trace, propensities)[1])
    fit = fit_rates(model, trace)
    assert fit.parameters == {"b": pytest.approx(trace.counts[0] / 50)} and fit.log_likelihood is None
    assert set(fit.unfitted) == {"enzyme", "P -> 0", "v"}
    with pytest.raises(errors.UnknownNameError, match="a rate law reads 'v'"):
        fit["v"]
    with pytest.raises(errors.ModelError, match=r"enzyme.*negative"):
        log_likelihood(model, trace, parameters={"K": -9.5})
    only_laws = cf.Network([R("0 -> X", law="1 / (1 + X)", name="make")])
    with pytest.raises(errors.UnsupportedError, match="make"):
        fit_rates(only_laws, trace_of(only_laws, t_end=3))


def test_laws_of_time():
    model = cf.Network(
        [
            R("0 -> X", law="3 + 2 * sin(time) + 4 * (time > 2.5) + 100 * (abs(time - 7) < 1e-4)"),
            R("X -> 0", law="X * time / 9"),
        ]
    )
    trace = trace_of(model, t_end=9)
    x, t = trace.state_before(np.arange(len(trace) + 1), "X"), trace.times
    laws = np.where(trace.events == 0, 3 + 2 * np.sin(t) + 4 * (t > 2.5), x[:-1] * t / 9)
    integral = 27.02 + 2 * (1 - np.cos(9)) + 4 * 6.5 + x @ np.diff(np.square([0, *t, 9])) / 18
    assert log_likelihood(model, trace) == pytest.approx(np.log(laws).sum() - integral, abs=1e-7)


def test_scheduled_changes_are_followed():
    events = [cf.Event("t >= 1", {"X": "X + 50"}), cf.Event("t >= 2", {"b": 30})]
    model = cf.Network(BIRTH_DEATH.reactions, parameters=BIRTH_DEATH.parameters, events=events)
    trace = trace_of(model, t_end=4)
    edges = np.sort([0, 1, 2, 4, *trace.times])
    exposure = trace.state_at(edges[:-1], "X") @ np.diff(edges)
    fit = fit_rates(model, trace)
    assert fit.parameters == {"d": pytest.approx(trace.counts[1] / exposure)} and "b" in fit.unfitted
    x = trace.state_before(np.arange(len(trace)), "X")
    logs = np.log(np.where(trace.events == 0, np.where(trace.times > 2, 30, 10), x)).sum()
    assert log_likelihood(model, trace) == pytest.approx(logs - 80 - exposure)
    assert log_likelihood(model, trace.chunks(20)) == pytest.approx(logs - 80 - exposure)

    with pytest.raises(errors.ArgumentError, match="b = 30, which an earlier event"):
        log_likelihood(model, trace.between(3, 4))
    late = log_likelihood(model, trace.between(3, 4), parameters={"b": 30})
    assert log_likelihood(model, trace.between(0, 3)) + late == pytest.approx(logs - 80 - exposure)
    for side in (trace.between(0, 2), trace.between(2, 4)):
        assert fit_rates(model, side)["b"] == pytest.approx(side.counts[0] / 2)


def test_rival_models_are_compared():
    trace = trace_of(BIRTH_DEATH, t_end=100, initial={"X": 5})
    true = log_likelihood(BIRTH_DEATH, trace)
    longer = cf.Network([R("X -> 3 X", 0.01), *BIRTH_DEATH.reactions], parameters=BIRTH_DEATH.parameters)
    assert log_likelihood(longer, trace) == pytest.approx(
        true - 0.01 * fit_rates(BIRTH_DEATH, trace).exposures[1]
    )
    pairwise = cf.Network([R("0 -> X", 10), R("2 X -> X", 0.1)])
    assert -np.inf < log_likelihood(pairwise, trace) < true
    assert log_likelihood(BIRTH_DEATH, trace, parameters={"d": 0}) == -np.inf
    assert log_likelihood(cf.Network([R("0 -> X", 10), R("20 X -> 19 X", 1)]), trace) == -np.inf


@pytest.mark.parametrize(
    ("reactions", "words"),
    [
        ([R("0 -> Y", 1, name="birth"), R("Y -> 0", 1, name="death")], "species 'X'"),
        ([R("0 -> 2 X", 1, name="birth"), R("X -> 0", 1, name="death")], "'birth' changes other amounts"),
        (
            [R("X -> 2 X", 1, name="birth"), R("X -> 0", 1, name="death")],
            "event 0, 'birth', lacks a reactant",
        ),
        ([R("0 -> X", 1, name="birth")], "no reaction 'death'"),
        (
            [R("0 -> X", 1, name="birth"), R("X -> 0", 1, name="death"), R("2 X -> 0", 1)],
            "no reaction '2 X -> 0'",
        ),
    ],
)
def test_a_trace_of_another_model_is_refused(reactions, words):
    with pytest.raises(errors.ArgumentError, match=f"does not belong.*{words}"):
        fit_rates(cf.Network(reactions), trace_of(BIRTH_DEATH, t_end=3))


@pytest.mark.parametrize("call", [fit_rates, log_likelihood])
def test_traces_that_have_no_likelihood(call):
    trace = trace_of(BIRTH_DEATH, t_end=3)
    for bad, words in [
        (trace_of(BIRTH_DEATH, t_end=3, trace_times=False), "times"),
        (trace.select("birth"), "selection"),
        (cf.Trace([1, 1], [1, 2]), "does not belong"),
        (cf.Trace([0, 2], [1, 2]), "no reaction '2'"),
        (cf.simulate(BIRTH_DEATH, t_end=1), "expected a Trace"),
        ("run.arrow", "read_trace"),
        ([], "empty"),
    ]:
        with pytest.raises(errors.Error, match=words):
            call(BIRTH_DEATH, bad)
    with pytest.raises(errors.ArgumentTypeError, match="Network"):
        call(trace, BIRTH_DEATH)
