"""What all the analyses of a trace have in common."""

import signal
from contextlib import contextmanager

import numpy as np
import pytest

import crnfast as cf
from crnfast.causal import at_least, conditionals, discover, grid, intervene, query
from crnfast.tables import write_table
from crnfast.trace import batches, stores

MODEL = cf.Network(
    [cf.Reaction("0 -> X", rate="k", name="make"), cf.Reaction("X -> 0", rate=1, name="lose")],
    parameters={"k": 1},
    events=[cf.Event("t >= 500", {"k": 5, "X": 30}), cf.Event("X >= 9", {"X": "floor(X / 2)"}, delay=0.1)],
)
SOME = at_least(2, "make")
IN_TIME = {
    "window_counts": lambda t: t.window_counts(100, 30),
    "window_moments": lambda t: t.window_moments("X", 100),
    "distribution": lambda t: t.distribution("X"),
    "episodes": lambda t: t.episodes("make", "lose"),
    "change_points": lambda t: t.change_points(),
}
IN_EVENTS = {
    "clusters": lambda t: t.clusters(),
    "block_clusters": lambda t: t.block_clusters(2, size=100),
    "spread": lambda t: t.spread(),
    "transitions": lambda t: t.transitions(),
    "histogram": lambda t: t.histogram(3),
    "matrix_profile": lambda t: t[:99].matrix_profile(5),
    "query": lambda t: query(t, SOME, before=2, after=2),
    "baseline": lambda t: query(t, SOME, before=2, after=2).baseline(seed=2**64 - 1),
    "grid": lambda t: grid(t, SOME, before=2, after=[1, 2], seed=2**64 - 1),
    "conditionals": conditionals,
    "discover": lambda t: discover(t, seed=2**64 - 1),
    "intervene": lambda t: intervene(MODEL, block="lose", horizon=1, runs=10, seed=1),
}
ARRAYS = {
    "state_at": lambda t: t.state_at(t.t_end),
    "moments": lambda t: t.moments("X"),
    "waiting_times": lambda t: t.waiting_times("make"),
    "select": lambda t: t.select("make"),
}


@pytest.fixture(scope="module")
def run():
    return cf.simulate(MODEL, t_end=1000, n_points=1001, seed=1, trace=True)


@pytest.mark.parametrize("name", IN_TIME | IN_EVENTS)
def test_each_result_is_a_table(run, tmp_path, name):
    pandas = pytest.importorskip("pandas")
    found = (IN_TIME | IN_EVENTS)[name](run.trace)
    write_table(found.to_columns(), tmp_path / "table.csv")
    table, frame = pandas.read_csv(tmp_path / "table.csv"), found.to_pandas()
    if name == "window_counts":
        assert table.pivot(index="start", columns="event")["count"][list(frame)].to_dict() == frame.to_dict()
    else:
        last = frame if name == "distribution" else frame.iloc[:, -1]
        assert len(table) and table.iloc[:, -1].tolist() == pytest.approx(last.tolist(), nan_ok=True)


def test_each_stride_can_tile(run):
    trace = run.trace
    counts = [
        trace.histogram(5, stride="tile").n_windows,
        trace.spread(5, "tile").n_windows,
        query(trace, SOME, before=2, gap=1, after=2, stride="tile").n_windows,
        conditionals(trace, gap=3, stride="tile").n_windows,
    ]
    assert counts == [len(trace) // 5] * 4
    with pytest.raises(cf.Error, match="or 'tile', not 'tiled'"):
        trace.histogram(5, stride="tiled")


def test_states_and_means_follow_the_events_of_a_model(run):
    trace = run.trace
    assert len(trace.scheduled) > 20 and np.array_equal(trace.state_at(run.times, "X"), run["X"])
    # A run of the same seed, sampled at each happening, tells how long each value lasted.
    times = np.unique([0, *trace.times, *(change.time for change in trace.scheduled), 1000])
    values = cf.simulate(MODEL, times=times, seed=1)["X"][:-1]
    shares = np.bincount(values.astype(int), np.diff(times)) / 1000
    assert trace.distribution("X").probabilities == pytest.approx(shares[shares > 0])
    assert trace.moments("X").mean == pytest.approx(values @ np.diff(times) / 1000)
    assert trace.window_moments("X", 500).mean[1] == pytest.approx(trace.between(500).moments("X").mean)


@pytest.mark.parametrize("name", IN_TIME | ARRAYS)
def test_ctrl_c_stops_a_statistic_in_time_within_a_few_batches(run, monkeypatch, name):
    @contextmanager
    def pressing(label, total):
        yield lambda done: signal.raise_signal(signal.SIGINT)

    read, between = set(), stores.ArrayStore.between
    monkeypatch.setattr(stores, "BATCH_EVENTS", 20)
    monkeypatch.setattr(batches, "progress", pressing)
    monkeypatch.setattr(stores.ArrayStore, "between", lambda *a: read.add(a[1]) or between(*a))
    with pytest.raises(KeyboardInterrupt):
        (IN_TIME | ARRAYS)[name](run.trace)
    assert 0 < len(read) < len(run.trace) / 20 / 10


def test_an_exported_parquet_file_is_named_as_such(run, tmp_path):
    run.trace.to_parquet(tmp_path / "run.parquet")
    with pytest.raises(cf.Error, match="is a Parquet file"):
        cf.read_trace(tmp_path / "run.parquet")
