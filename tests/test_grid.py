import json

import numpy as np
import pytest
from matplotlib.figure import Figure
from naive_causal import always_use_threads, random_condition, random_traces
from naive_windows import VIEWS

import crnfast as cf
from crnfast.causal import at_least, grid, query, shuffling

TRACE = cf.Trace(np.random.default_rng(0).integers(0, 3, 400), names=["bind", "free", "decay"])


@pytest.mark.parametrize("stride", [1, 3, "tile"])
@pytest.mark.parametrize("direction", ["causal", "anti-causal"])
@pytest.mark.parametrize("n_types", [4, 300])
def test_each_cell_is_its_query(monkeypatch, stride, direction, n_types):
    always_use_threads(monkeypatch)
    random = np.random.default_rng([n_types, len(direction), len(str(stride))])
    parts, traces = random_traces(random, n_types, 600)
    condition, _ = random_condition(random, parts[0], 4)
    views = random.choice(list(VIEWS), 2).tolist()
    settings = {"gap": int(random.choice([0, 2])), "direction": direction, "view": views}
    before, after = [6, 1, 2, 3, 20], [1, 2, 4, 9, 400]
    found = grid(
        traces, condition, before=before, after=after, stride=stride, shuffles=0, threads=3, **settings
    )
    for row, column in np.ndindex(5, 5):
        n1, n2 = before[row], after[column]
        step = n1 + settings["gap"] + n2 if stride == "tile" else stride
        expected = query(traces, condition, before=n1, after=n2, stride=step, threads=1, **settings)
        np.testing.assert_equal(found.fractions[row, column], expected.fractions)


@pytest.mark.parametrize("model", ["A", "B"])
def test_published_fractions(reference_data, model):
    folder = reference_data / "event-traces"
    expected = json.loads((folder / "expected.json").read_text())["models"][model]
    trace = cf.read_trace(folder / expected["file"])
    assert expected["fractions"]
    for row in expected["fractions"]:
        found = grid(
            trace,
            at_least(row["at_least"], expected["clusters_paper"][row["cluster"] - 1]),
            before=[3, row["n1"]],
            after=row["n2"],
            direction=row["direction"],
            view=row["view"],
            stride=1 if row["stride"] == 1 else "tile",
            shuffles=0,
        )
        assert found.counts[1, 0].tolist() == [row["only_inside"], row["only_outside"], row["shared"]]


def test_the_shuffled_fraction_of_trace_a_is_that_of_plain_permutations(reference_data):
    trace, random = cf.read_trace(reference_data / "event-traces/modelA.dat"), np.random.default_rng(1)
    settings = {"condition": at_least(5, [0, 1]), "before": 25, "after": 25, "stride": 50}
    plain = [query(cf.Trace(random.permutation(trace.events)), **settings).fractions[0] for _ in range(60)]
    found = grid(trace, shuffle="whole", shuffles=60, **settings)
    assert found.fractions[0, 0, 0] == pytest.approx(0.293, abs=5e-4)
    assert found.shuffled[0, 0, 0] == pytest.approx(np.mean(plain), abs=4 * np.std(plain) * (2 / 60) ** 0.5)
    assert found.shuffled_std[0, 0, 0] == pytest.approx(np.std(plain), rel=0.5)


@pytest.mark.parametrize(("block", "n_orders"), [(None, 24), (3, 6), (2, 4)])
def test_shuffles_make_each_order_equally_likely(monkeypatch, block, n_orders):
    monkeypatch.setattr(shuffling, "BATCH_EVENTS", 2)
    copies = shuffling.Shuffler(block, 60 * n_orders, seed=1).copies([cf.Trace([0, 1, 2, 3])])
    orders, counts = np.unique(
        [np.concatenate(list(each.event_batches())) for (each,) in copies], axis=0, return_counts=True
    )
    assert (np.sort(orders) == range(4)).all()
    assert len(counts) == n_orders and np.abs(counts - 60).max() < 4 * 60**0.5


@pytest.mark.parametrize(
    ("direction", "letter", "shape"), [("causal", "r", (4, 15)), ("anti-causal", "l", (15, 4))]
)
def test_the_default_grid_as_table_text_and_plot(direction, letter, shape):
    found = grid(TRACE, at_least(3, "bind"), direction=direction, shuffles=2)
    assert found.fractions.shape == found.shuffled.shape == (*shape, 3)
    columns = found.to_columns()
    last = query(
        TRACE, at_least(3, 0), before=columns["before"][-2], after=columns["after"][-2], direction=direction
    )
    assert columns[f"{letter}2"][-2] == last.fractions[1]
    assert "at least 3 of bind" in str(found) and len(str(found).splitlines()) == 62
    assert len(found.plot(Figure().subplots()).patches) == 3 * 60


def test_a_grid_without_windows():
    found = grid(TRACE[:0], at_least(1, 0), before=2, after=[1, 10**9])
    assert np.isnan(found.fractions).all() and np.isnan(found.shuffled).all()
    assert "no windows" in str(found)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"before": []}, "one or more"),
        ({"after": range(1, 10**12)}, "at most 256"),
        ({"after": [0]}, "after must be at least 1"),
        ({"stride": "tiles"}, "number or 'tile'"),
        ({"shuffle": "locl"}, "did you mean 'local'"),
        ({"shuffles": -1}, "at least 0"),
    ],
)
def test_bad_grids(options, message):
    with pytest.raises(cf.Error, match=message):
        grid(TRACE, at_least(1, 0), **options)
