import pickle

import numpy as np
import pytest
from drifting import DRIFTS, drifting, planted
from naive_causal import always_use_threads

import crnfast as cf
from crnfast.causal import at_least, discover, discovery, followers, query
from crnfast.trace.trace import assemble


def found_pairs(statements):
    return {(*each.cause, *each.effect, each.z > 0) for each in statements}


@pytest.fixture(scope="module")
def trace():
    random = np.random.default_rng(0)
    events = planted(random, drifting(random, "opening burst", 60_000, 8), 5, 6, chance=0.3, lags=range(1, 6))
    return cf.Trace(events, names=[*"abcde", "bind", "free", "h"])


@pytest.mark.parametrize("drift", DRIFTS)
def test_independent_events_seldom_give_a_statement(drift):
    random = np.random.default_rng(len(drift))
    shapes = [
        (300, 3, 0.1),
        (4000, 2, 1e-9),
        (4000, 6, 0.1),
        (4000, 12, 1e-3),
        (4000, 40, 0.1),
        (30_000, 4, 0.01),
    ]
    n_reporting = sum(bool(discover(cf.Trace(drifting(random, drift, *shape)))) for shape in shapes * 4)
    assert n_reporting <= 1


@pytest.mark.parametrize("drift", ["steady", "opening burst", "slow wave"])
@pytest.mark.parametrize(
    ("lags", "chance", "within"), [([1], 0.1, 1), (range(1, 6), 0.25, 5), ([20], 0.7, 25)]
)
def test_a_planted_dependence_is_found_and_not_its_reverse(drift, lags, chance, within):
    random = np.random.default_rng(within)
    found = discover(cf.Trace(planted(random, drifting(random, drift, 30_000, 7), 3, 4, chance, lags)))
    assert (found[0].cause, found[0].effect, found[0].within) == (("3",), ("4",), within)
    assert found[0].ratio > 1 and not {("4", "3", True), ("4", "3", False)} & found_pairs(found)


def test_a_rare_dependence_among_a_thousand_types():
    random = np.random.default_rng(1)
    found = discover(cf.Trace(planted(random, random.integers(0, 1000, 30_000), 7, 900, 0.8, [1])), within=1)
    assert found_pairs(found) == {("7", "900", True)} and found.n_tests == 1000**2


def test_a_dependence_between_clusters_that_no_member_shows():
    random = np.random.default_rng(2)
    kinds = planted(random, random.integers(0, 3, 8000), 0, 1, chance=0.25, lags=[1])
    trace = cf.Trace(30 * kinds + random.integers(0, 30, len(kinds)))
    best = discover(trace, clusters=[range(30), range(30, 60)], within=1)[0]
    assert (set(best.cause), set(best.effect)) == ({*trace.names[:30]}, {*trace.names[30:60]})
    assert not discover(trace, clusters=[], within=1)


def test_a_statement_is_its_query_against_its_baseline(trace):
    found = pickle.loads(pickle.dumps(discover(trace, seed=1)))
    best = found[0]
    baseline = query(trace, at_least(1, best.cause), before=1, after=best.within).baseline()
    assert (best.support, best.observed, best.expected, best.z) == pytest.approx(
        (baseline.n_selected, baseline.observed[6], baseline.expected[6], baseline.z[6])
    )
    assert best.pvalue == pytest.approx(5 * baseline.pvalue[6], abs=0)
    assert best.qvalue == pytest.approx(best.pvalue * found.n_tests, abs=0)
    assert str(best).startswith(f"After bind, the next 5 events held {best.observed:.3g} of free on average")
    assert f"% more often ({best.support:,} cases, q " in str(found).splitlines()[1]
    assert found.to_columns(1)["statement"] == [best.sentence]


def test_a_strong_effect_of_a_rare_cause_ranks_above_a_faint_one_of_a_common_cause():
    random = np.random.default_rng(4)
    events = planted(random, random.choice(4, 200_000, p=[0.4, 0.3, 0.299, 0.001]), 0, 1, 0.15, [1])
    found = discover(cf.Trace(planted(random, events, 3, 2, 1, [1])), clusters=[])
    assert (found[0].cause, found[0].effect) == (("3",), ("2",))
    assert max(found, key=lambda each: each.z).cause == ("0",)


def test_a_cluster_does_not_repeat_its_member(trace):
    found = discover(trace, clusters=[["bind", "a"], ["free", "h"]])
    assert [(each.cause, each.effect) for each in found if each.z > 0] == [(("bind",), ("free",))]


def test_reactions_are_grouped_by_rule_and_clusters_keep_their_meaning(trace):
    header = trace._header._replace(rules=("x", "x", "x", "y", "y", "binding", "release", "z"))
    ruled = assemble(trace._store, header, trace._ending, None)
    assert discover(ruled, within=5)[0][:2] == (("binding",), ("release",))
    assert discover(ruled, within=5, by_rule=False)[0][:2] == (("bind",), ("free",))
    by_name = discover(ruled, within=5, clusters=[["x", "y", "z"]])
    assert ("x", "y", "z") in [tuple(sorted(each.effect)) for each in by_name]
    assert discover(ruled, within=5, clusters=[[0, 1, 2, 3, 4, 7]]) == by_name
    assert discover(ruled, within=5, clusters=ruled.by_rule().clusters([[0, 1, 4]])) == by_name
    with pytest.raises(cf.Error, match="the rule 'x' is in two clusters"):
        discover(ruled, clusters=[[0, 5], [1, 6]])


def test_files_threads_and_passes_change_nothing(trace, monkeypatch, tmp_path):
    halves = [trace[:40_000], trace[:0], trace[40_000:]]
    expected = str(discover(halves, threads=1))
    always_use_threads(monkeypatch)
    monkeypatch.setattr(followers, "BYTES_PER_PASS", 1000)
    halves[0].save(tmp_path / "run.arrow")
    assert str(discover([cf.read_trace(tmp_path / "run.arrow"), *halves[1:]], threads=3)) == expected


def test_common_causes_are_sampled_and_rare_ones_are_not(monkeypatch):
    random = np.random.default_rng(3)
    events = random.choice(4, 200_000, p=[0.5, 0.3, 0.1995, 0.0005])
    trace = cf.Trace(planted(random, planted(random, events, 0, 1, 0.2, [1]), 3, 2, 1, [1]))
    monkeypatch.setattr(followers, "MOST_STEPS", 100_000)
    sampled, whole = (discover(trace, within=1, clusters=[], exhaustive=each) for each in (False, True))
    few, all_cases = ({each.cause[0]: each.support for each in found} for found in (sampled, whole))
    assert few["3"] == all_cases["3"] and few["0"] == pytest.approx(0.14 * all_cases["0"], rel=0.1)
    assert "For 3 common causes, a sample" in str(sampled) and whole.notes == []
    assert sampled != discover(trace, within=1, clusters=[], seed=1)
    monkeypatch.setattr(followers, "LEAST_PIECES", 1)
    spread = {
        each.cause[0]: each.support for each in discover(list(trace.chunks(2000)), within=1, clusters=[])
    }
    assert spread["3"] > 0.8 * all_cases["3"] and spread["0"] == pytest.approx(0.9 * few["0"], rel=0.45)


def test_what_is_left_out_is_said(trace, monkeypatch):
    assert discover(cf.Trace([0, 1, 2] + [3] * 50)).notes == [
        "Not tested: windows of 10, which need a trace of 55 events.",
        "Not tested: windows of 25, which need a trace of 130 events.",
        "Not tested singly: 3 rules of under 5 events.",
    ]
    monkeypatch.setattr(discovery, "MOST_RULES", 6)
    assert discover(trace, within=1).notes == ["Not tested singly: 2 rules beyond the commonest 6."]


@pytest.mark.parametrize("events", [[], [0, 1, 0], range(900)])
def test_too_few_events(events):
    found = discover(cf.Trace(np.array(events, int)))
    assert found == [] and str(found) == "There are too few events to test for any dependence."


def test_trace_a_shows_rebinding_but_not_its_opening_burst(reference_data):
    trace = cf.read_trace(reference_data / "event-traces/modelA.dat")
    best = discover(trace)[0]
    assert (best.cause, best.effect, best.z > 0) == (("_reverse__R1",), ("_R1",), True)
    # Each event is replaced by one from far enough to break that link, and near enough to keep the burst.
    places = np.arange(len(trace)) + np.random.default_rng(0).normal(0, 500, len(trace))
    assert not discover(cf.Trace(trace.events[places.argsort()]))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"fdr": 5}, "between 0 and 1"),
        ({"fdr": float("nan")}, "finite"),
        ({"within": []}, "one or more"),
        ({"within": range(1, 10**9)}, "at most 64"),
        ({"within": 0}, "at least 1"),
        ({"clusters": [["bind", "fre"]]}, "did you mean 'free'"),
    ],
)
def test_bad_discoveries(trace, options, message):
    with pytest.raises(cf.Error, match=message):
        discover(trace, **options)


def test_ctrl_c_stops_a_discovery(interrupted):
    traces = "[cf.Trace(list(range(300)) * 300)] * 100_000"
    assert b"KeyboardInterrupt" in interrupted(f"cf.causal.discover({traces}, exhaustive=True)")
