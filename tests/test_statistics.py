import json
import math
import pickle
from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
from naive_windows import VIEWS, batched, naive_histogram, random_events

import crnfast as cf
from crnfast.errors import ArgumentError, ArgumentTypeError, UnknownNameError
from crnfast.trace import block_clusters, threads
from crnfast.trace.counting import count_events


@pytest.fixture(scope="module", params="AB")
def published(request, reference_data):
    folder = reference_data / "event-traces"
    expected = json.loads((folder / "expected.json").read_text())["models"][request.param]
    return cf.read_trace(folder / expected["file"]), expected


def with_counts(*counts):
    return cf.Trace(np.repeat(np.arange(len(counts)), counts), names=list("abcde")[: len(counts)])


def test_published_clusters(published):
    trace, expected = published
    assert trace.counts.tolist() == expected["rule_counts"]
    assert np.diff(trace.block_starts, append=len(trace)).tolist() == expected["block_sizes"]
    assert trace.clusters() == expected["clusters_sqrt_gap"]
    assert trace.clusters(sizes=map(len, expected["clusters_paper"])) == expected["clusters_paper"]
    assert trace.clusters(threshold=1, method="drop") == [expected["frequency_order"]]


def test_published_block_clusters(published):
    trace, expected = published
    for case in expected["block_tuple_clusters"]:
        assert trace.block_clusters(case["n"]).ranges.tolist() == case["rows"]


def test_published_spread(published):
    trace, expected = published
    assert trace.spread().rank_variance == pytest.approx(expected["rank_variance"], abs=1e-8)
    for case in expected["distinct_rules_per_window"]:
        assert trace.spread(case["n"], case["stride"]).histogram.tolist() == case["histogram"]


def test_published_transitions(published):
    trace, expected = published
    case = next(each for each in expected["conditional_pairs"] if each["n1"] == each["n2"] == 1)
    found = trace.transitions()
    assert np.count_nonzero(found.counts) == case["distinct_pairs"]
    for pair in case["top"]:
        assert found.probabilities[*pair["left"], *pair["right"]] == pair["joint"] / pair["left_count"]


def test_gap_rule():
    assert with_counts(100, 0, 10_000, 9_900, 100).clusters() == [[2, 3], [0, 4]]
    assert with_counts(10_000, 3_600, 900).clusters() == [[0], [1], [2]]
    assert with_counts(10_000, 3_600, 900).clusters(threshold=0.8) == [[0], [1, 2]]
    assert with_counts(110, 100, 90).clusters() == [[0, 1, 2]]  # Within noise.
    assert with_counts(0, 5).clusters() == [[1]]
    assert cf.Trace([]).clusters() == []


def test_drop_rule():
    assert with_counts(100, 70, 48).clusters(method="drop") == [[0, 1], [2]]


def test_given_clusters():
    trace = with_counts(1, 5, 3, 0)
    clusters = trace.clusters([["a", 2], "b"])
    assert clusters == pickle.loads(pickle.dumps(clusters)) == [[2, 0], [1]]
    assert clusters.names == [["c", "a"], ["b"]]
    assert (clusters.counts.tolist(), clusters.labels.tolist()) == ([4, 5], [0, 1, 0, -1])
    assert "[0]  44.4% of events: c, a" in repr(clusters)
    assert cf.causal.query(trace, cf.causal.at_least(2, clusters[1]), before=2, after=1).n_selected == 4


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"members": [["a"], ["a", "b"]]}, ArgumentError, "'a' is in two"),
        ({"members": [[]]}, ArgumentError, "no members"),
        ({"members": [["aa"]]}, UnknownNameError, "did you mean 'a'"),
        ({"members": "drop"}, ArgumentTypeError, "given by name"),
        ({"sizes": [1, 2]}, ArgumentError, "add up to the 2 types"),
        ({"sizes": [2], "method": "gap"}, ArgumentError, "not two"),
        ({"method": "drop", "threshold": 30}, ArgumentError, "fraction"),
        ({"method": "gaps"}, UnknownNameError, "did you mean 'gap'"),
    ],
)
def test_bad_clusters(options, error, message):
    with pytest.raises(error, match=message):
        with_counts(3, 2).clusters(**options)


@pytest.mark.parametrize("n_types", [1, 6, 8, 9, 40, 255, 256, 300, 70_000])
def test_spread_kernel_agrees_with_sets(monkeypatch, n_types):
    random = np.random.default_rng(n_types)
    for trial, n in enumerate([1, 2, 4, 5, 16, 17, 30, 65, 127, 128, 300, 2048, 2049]):
        monkeypatch.setattr(threads, "SPAN_EVENTS", 1000 if trial % 3 else 10**6)
        size = n + random.integers(0, 6000 if n < 100 else 300)
        events = (
            random_events(random, n_types, size) if trial % 2 else random.integers(0, n_types, size).tolist()
        )
        trace = cf.Trace(events, names=map(str, range(n_types))) if trial else batched(events, n_types, [999])
        distinct = np.array([len(set(events[start : start + n])) for start in range(size - n + 1)])
        for stride in {1, 3, n, 5000}:
            found = trace.spread(n, stride, threads=2)
            assert np.array_equal(found.histogram, np.bincount(distinct[::stride], minlength=n_types + 1))
        found = trace.spread(n)
        assert found.quartiles.tolist() == np.quantile(distinct, [0, 0.25, 0.5, 0.75, 1]).tolist()
        assert found.mean == pytest.approx(distinct.mean())


@pytest.mark.parametrize("n_types", [1, 5, 48, 49, 300])
def test_count_kernel_agrees_with_bincount(monkeypatch, n_types):
    monkeypatch.setattr(threads, "SPAN_EVENTS", 20_001)
    events = np.r_[np.zeros(30_000, int), np.random.default_rng(0).integers(0, n_types, 30_011)]
    assert np.array_equal(count_events(cf.Trace(events), n_types, 2), np.bincount(events))


def test_spread_of_several_lengths():
    found = cf.Trace([0, 0, 1, 2, 2, 2], names=["a", "b", "c", "d"]).spread([2, 3, 7], "tile")
    assert found.histogram.tolist() == [[0, 2, 1, 0, 0], [0, 1, 1, 0, 0], [0] * 5]
    np.testing.assert_array_equal(found.relative_quartiles[:, 2], [0.25, 0.375, np.nan])
    assert found.rank_variance == pytest.approx(np.var([2, 2, 3, 1, 1, 1]))
    assert "7 events: no windows" in repr(found)
    assert math.isnan(cf.Trace([]).spread(3).mean)
    with pytest.raises(ArgumentError, match="'tile'"):
        cf.Trace([0]).spread(3, "tiles")


def naive_block_clusters(events, edges, n, view):
    by_place = {}
    for start, stop in pairwise(edges):
        clusters, previous = [], math.inf
        for count in sorted(naive_histogram(events[start:stop], n, view, 1).values(), reverse=True):
            if not clusters or 100 * (previous - count) > 30 * previous:
                clusters.append([])
            clusters[-1].append(previous := count)
        for place, counts in enumerate(clusters):
            by_place.setdefault(place, []).append([len(counts), min(counts), max(counts), sum(counts)])
    ranges = [[[min(each), max(each)] for each in zip(*rows, strict=True)] for rows in by_place.values()]
    return ranges, [len(rows) for rows in by_place.values()]


@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize("n", [1, 3, 30])
def test_block_clusters(monkeypatch, view, n):
    random = np.random.default_rng(n)
    for n_types, group in [(2, 10**5), (6, 700), (400, 2000)]:
        for name in ("GROUP_EVENTS", "ALONE_EVENTS", "SPAN_EVENTS"):
            monkeypatch.setattr(block_clusters, name, group)
        sizes = random.permutation([1, 2, 29, 30, 200, 300, 300, 2500])
        events = random_events(random, n_types, sizes.sum())
        trace = cf.Trace(events, blocks=np.repeat(np.arange(8), sizes))
        for size, edges in [(None, [0, *sizes.cumsum()]), (500, range(0, len(events) + 500, 500))]:
            found = trace.block_clusters(n, view, size=size, threads=2)
            assert (found.ranges.tolist(), found.n_blocks.tolist()) == naive_block_clusters(
                events, edges, n, view
            )


def test_block_clusters_without_blocks_or_windows():
    with pytest.raises(ArgumentError, match="give size="):
        cf.Trace([0, 1]).block_clusters(1)
    assert len(cf.Trace([0, 1]).block_clusters(2, size=1)) == len(cf.Trace([]).block_clusters(1, size=5)) == 0
    assert "[0] in 2 blocks: 1 to 2 keys" in repr(cf.Trace([0, 1, 1, 1]).block_clusters(1, size=2))


@pytest.mark.parametrize("n_types", [3, 300])
def test_transitions(n_types):
    events = random_events(np.random.default_rng(0), n_types, 3000)
    found, pairs = cf.Trace(events).transitions(), Counter(pairwise(events))
    assert {pair: found.counts[pair] for pair in zip(*found.counts.nonzero(), strict=True)} == pairs
    assert np.array_equal(found.sparse.toarray(), found.counts)
    for this, after, count, probability, expected in zip(*found.to_columns().values(), strict=True):
        firsts, seconds = found.counts[int(this)].sum(), found.counts[:, int(after)].sum()
        assert (count, probability) == (pairs[int(this), int(after)], count / firsts)
        assert expected == pytest.approx(firsts * seconds / 2999)


@pytest.mark.parametrize("n_types", [100, 300])
def test_transitions_of_a_long_trace(n_types):
    events = np.random.default_rng(0).integers(0, n_types, 16 * n_types**2 + 12)
    expected = np.bincount(events[:-1] * n_types + events[1:], minlength=n_types**2).reshape(n_types, -1)
    assert np.array_equal(cf.Trace(events).transitions().counts, expected)


def test_transitions_from_the_last_event_are_unknown():
    np.testing.assert_array_equal(cf.Trace([0, 1]).transitions().probabilities, [[0, 1], [np.nan] * 2])
    assert cf.Trace([]).transitions().counts.shape == (0, 0)


def test_a_file_gives_the_same(tmp_path, monkeypatch):
    monkeypatch.setattr(threads, "SPAN_EVENTS", 300_000)
    trace = cf.Trace(np.random.default_rng(0).geometric(0.3, 1_500_000))
    trace.save(tmp_path / "run.arrow")
    file = cf.read_trace(tmp_path / "run.arrow")
    assert file.clusters() == trace.clusters()
    assert np.array_equal(file.spread(threads=3).histogram, trace.spread(threads=1).histogram)
    assert np.array_equal(file.transitions().counts, trace.transitions().counts)
    assert np.array_equal(file.block_clusters(2, size=9999).ranges, trace.block_clusters(2, size=9999).ranges)


def test_threads_keep_order_and_pass_on_errors():
    assert list(threads.in_order(abs, range(0, -50, -1), 3)) == list(range(50))
    with pytest.raises(ZeroDivisionError):
        list(threads.in_order(lambda each: 1 / (each - 20), range(10**12), 3))
