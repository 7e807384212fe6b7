import pickle

import numpy as np
import polars
import pytest

import crnfast as cf
from crnfast.trace import export, stores
from crnfast.trace.recording import open_recorder
from crnfast.trace.states import batches_with_states

STEPS = np.array([[-1, -1, 1], [1, 1, -1], [1, 1, -1]])
N_EVENTS, T_END = 64, 80.0


@pytest.fixture(params=["memory", "file"])
def run(request, header, small_batches, tmp_path, monkeypatch):
    """A trace, and a row for its start and each happening: the time, the events so far, the state and kon."""
    monkeypatch.setattr(stores, "BATCH_EVENTS", 10)
    rng = np.random.default_rng(1)
    recorder = open_recorder(header, tmp_path / "run.arrow" if request.param == "file" else None, True)
    time, state, kon = 0.0, header.initial_state.copy(), 0.1
    rows = [[time, 0, *state, kon]]
    for index in range(N_EVENTS + 1):
        for _ in range(2 if index % 16 == 0 else rng.random() < 0.2):
            time, species, added = time + rng.integers(2) / 2, int(rng.integers(3)), int(rng.integers(1, 50))
            state[species] += added
            kon = kon + 1 if added % 2 else kon
            recorder.note_change(time, "dose", {species: added}, {0: kon} if added % 2 else {})
            rows.append([time, index, *state, kon])
        if index < N_EVENTS:
            time, event = time + rng.integers(1, 3) / 2, rng.integers(3)
            state += STEPS[event]
            recorder.extend(np.array([event], np.uint32), np.array([time]))
            rows.append([time, index + 1, *state, kon])
    return recorder.finish(T_END, "t_end"), np.array(rows)


def at(rows, times):
    return rows[np.searchsorted(rows[:, 0], times, "right") - 1]


def test_changes_are_listed_and_kept(run, contents, tmp_path):
    trace, rows = run
    changed = rows[1:][np.diff(rows[:, 1]) == 0]
    assert [[change.time, change.before] for change in trace.scheduled] == changed[:, :2].tolist()
    assert {key for each in trace.scheduled for key in [*each.species, *each.parameters]} == {
        "A",
        "B",
        "AB",
        "kon",
    }
    assert trace.by_rule().scheduled == trace.scheduled
    assert len(trace) == N_EVENTS
    for part in trace, trace[16:48], trace[64:], trace.between(7, 30), trace.select(0):
        part.save(tmp_path / "copy")
        assert contents(cf.read_trace(tmp_path / "copy")) == contents(part)
        assert contents(pickle.loads(pickle.dumps(part))) == contents(part)


def test_states(run):
    trace, rows = run
    times = np.random.default_rng(0).permutation(np.arange(0, T_END, 0.25))
    assert np.array_equal(trace.state_at(times), at(rows, times)[:, 2:5])
    assert np.array_equal(trace.state_at(times, ["AB", "A", "AB"]), at(rows, times)[:, [4, 2, 4]])
    last_rows = np.searchsorted(rows[:, 1], np.arange(N_EVENTS + 1), "right") - 1
    assert np.array_equal(trace.state_before(np.arange(N_EVENTS + 1)), rows[last_rows, 2:5])


def test_slices(run):
    trace, rows = run
    for size in 1, 7, 16:
        chunks = list(trace.chunks(size))
        assert sum(len(chunk.scheduled) for chunk in chunks) == len(trace.scheduled)
        firsts = rows[np.searchsorted(rows[:, 1], np.arange(0, N_EVENTS, size))]
        assert [[*chunk.initial_state, chunk.parameters["kon"]] for chunk in chunks] == firsts[:, 2:].tolist()
    for start in np.arange(0.5, 70, 0.75):
        part = trace.between(start / 2).between(start, start + 9)
        assert [*part.initial_state, part.parameters["kon"]] == at(rows, start)[2:].tolist()
        assert np.array_equal(part.state_before(len(part)), at(rows, start + 9)[2:5])
    assert np.array_equal(trace[N_EVENTS:].initial_state, rows[-1, 2:5])


def test_time_weighted_statistics(run):
    trace, rows = run
    values = at(rows, np.arange(0, T_END, 0.5))[:, 2:5] @ [1, 0, 3]
    weights = {"A": 1, "AB": 3}
    assert trace.moments(weights) == pytest.approx((values.mean(), values.var()))
    windows = np.lib.stride_tricks.sliding_window_view(values, 6)
    assert trace.window_moments(weights, 3, 0.5).variance == pytest.approx(windows.var(axis=1))
    found, (distinct, counts) = trace.distribution(weights), np.unique(values, return_counts=True)
    assert np.array_equal(found.values, distinct)
    assert found.probabilities == pytest.approx(counts / len(values))


def test_a_selection_follows_the_changes_of_its_species(header, stored):
    changes = tuple(np.array(part, np.int32) for part in ([0, 1, 2, 2], [0, 1], [1, 1]))
    recorder = open_recorder(header._replace(changes=changes), None, True)
    for time in np.arange(40.0):
        recorder.extend(np.array([0, 1, 0], np.uint32), time + np.array([0.1, 0.2, 0.3]))
        recorder.note_change(time + 0.3, "dose", {0: 5, 1: 100}, {})
    trace = stored(recorder.finish(41, "t_end"))
    found = trace.select(1)
    assert found.scheduled[2] == (3, 2.3, "dose", {"B": 100}, {})
    assert found.moments("B") == pytest.approx(trace.moments("B"))
    assert found.between(7.25).state_at(20, "B") == trace.state_at(20, "B")


def test_batches_are_split_at_changes(run):
    trace, rows = run
    parts = list(batches_with_states(trace))
    assert [0, *(batch.t_end for batch, _ in parts)] == [*(batch.t_start for batch, _ in parts), T_END]
    assert np.array_equal(np.concatenate([batch.times for batch, _ in parts]), trace.times)
    for batch, state in parts:
        if batch.t_start < batch.t_end:
            assert [*state, batch.settings.get("kon", 0.1)] == at(rows, batch.t_start)[2:].tolist()


def test_an_export_has_the_state_just_after_each_event(run, tmp_path, monkeypatch):
    trace, rows = run
    monkeypatch.setattr(export, "CSV_CELLS", 1)
    trace.to_csv(tmp_path / "run.csv", "A")
    assert (
        polars.read_csv(tmp_path / "run.csv")["A"].to_list() == rows[1:][np.diff(rows[:, 1]) > 0, 2].tolist()
    )


def test_an_interrupted_file_has_no_change_after_its_end(header, tmp_path):
    recorder = open_recorder(header, tmp_path / "run.arrow", True)
    recorder.note_change(0.5, "early", {0: 1}, {})
    recorder.extend(np.array([0], np.uint32), np.array([1.0]))
    recorder.note_change(2, "late", {0: 1}, {})
    recorder.abort()
    assert [change.name for change in cf.read_trace(next(tmp_path.iterdir())).scheduled] == ["early"]
