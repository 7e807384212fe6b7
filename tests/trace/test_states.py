import pickle

import numpy as np
import pytest

import crnfast as cf
from crnfast import errors
from crnfast.trace import running
from crnfast.trace.states import batches_with_states

GENE = cf.Network(
    [cf.Reaction("0 <-> X", rate=(10, 1)), cf.Reaction("2 X <-> Y", rate=(0.1, 1))], initial={"X": 3}
)


def test_states_at_times_and_events(sample):
    trace, states = sample
    rng = np.random.default_rng(0)
    assert np.array_equal(trace.state_before(np.arange(len(trace) + 1), threads=2), states)
    for n in 0, 1, 5, 3 * len(trace):
        times = rng.integers(16 * trace.t_start, 16 * trace.t_end + 1, n) / 16
        indices = np.searchsorted(trace.times, times, "right")
        assert np.array_equal(trace.state_at(times), states[indices])
        assert np.array_equal(trace.state_at(times, ["B", 0, "B"]), states[indices][:, [1, 0, 1]])
        assert np.array_equal(trace.state_before(indices, ["B", "A"]), states[indices][:, [1, 0]])
    assert trace.state_at(trace.t_end, "B") == states[-1, 1]
    assert trace.state_before([[0, 1]] * 3).shape == (3, 2, len(trace.species))
    for batch, state in batches_with_states(trace):
        assert np.array_equal(state, states[batch.start])


def test_slices_know_their_state_in_any_order(sample, monkeypatch, tmp_path):
    trace, states = sample
    monkeypatch.setattr(running, "BATCH_EVENTS", 50)
    monkeypatch.setattr(running, "CHECKPOINT_EVENTS_PER_SPECIES", 1)
    for start in [*np.random.default_rng(1).integers(0, len(trace), 20), 50, 100, len(trace)]:
        assert np.array_equal(trace[start:].initial_state, states[start])
        assert np.array_equal(trace[start // 2 :][start - start // 2 :].initial_state, states[start])
    part = trace[60:90]
    part.save(tmp_path / "part.arrow")
    for copy in part, pickle.loads(pickle.dumps(part)), cf.read_trace(tmp_path / "part.arrow"):
        assert np.array_equal(copy.state_before(np.arange(31)), states[60:91])


def test_states_equal_the_samples_however_the_run_was_recorded():
    whole = cf.simulate(GENE, t_end=20, seed=1, trace=True)
    late = cf.simulate(GENE, t_end=20, seed=1, trace=True, trace_from=5)
    continued = cf.simulate(GENE, t_end=30, seed=2, trace=True, start=whole, initial={"Y": 40})
    for result in whole, late, continued:
        seen = result.times >= result.trace.t_start
        assert np.array_equal(result.trace.state_at(result.times[seen]), result.values[seen])
    untimed = cf.simulate(GENE, t_end=20, seed=1, trace=True, trace_times=False).trace
    assert np.array_equal(untimed[10:].state_before(len(untimed) - 10), whole.final_state)


def test_chunks_of_a_simulator_follow_what_was_set():
    simulator = cf.Simulator(GENE, seed=1)
    for k, chunk in enumerate(simulator.events(max_events=200, chunk_size=20)):
        assert np.array_equal(chunk.state_at(chunk.t_end), simulator.state)
        assert chunk.state_at(chunk.t_start, "X") == (7 * k or 3)
        simulator.set(state={"X": 7 * (k + 1)})


def test_what_cannot_be_rebuilt_is_refused():
    trace = cf.simulate(GENE, t_end=5, seed=1, trace=True).trace
    ruled = pickle.loads(pickle.dumps(trace))
    ruled._header = ruled._header._replace(rules=("a", "a", "b", "b"))
    for call, message in [
        (lambda: trace.state_at([1, 5.1]), "5.1 is outside the trace"),
        (lambda: trace.state_at(np.nan), "nan is outside"),
        (lambda: trace.state_at(1, "x"), "did you mean 'X'"),
        (lambda: trace.state_at(1, 2), "unknown species id 2"),
        (lambda: trace.state_before(-1), "no state before event -1"),
        (lambda: trace.state_before(len(trace) + 1), "no state before"),
        (lambda: trace.state_before(1.5), "state_at takes times"),
        (lambda: ruled.by_rule().state_at(1), "by rule"),
        (lambda: ruled[3:].by_rule()[2:].moments("X"), "by rule"),
        (lambda: cf.Trace([0], [1.0]).state_at(1), "no initial state"),
        (lambda: cf.Trace([0]).state_at(1), "trace_times=True"),
    ]:
        with pytest.raises(errors.Error, match=message):
            call()


def test_too_many_states_are_refused_at_once(made):
    trace = made([], [], [[0] * 50_000], [0] * 50_000, 0, 1)
    with pytest.raises(errors.TooLargeError, match="fewer states"):
        trace.state_at(np.zeros(10**7))


@pytest.mark.parametrize(("amount", "n_species"), [(1024, 1), (1025, 17), (3, 64), (3, 65), (2**31 - 1, 2)])
def test_large_steps_and_many_species(made, amount, n_species):
    changes = np.arange(n_species) % 2 * -1 + np.array([[amount], [amount - 1]])
    events = np.random.default_rng(0).integers(0, 2, 3000)
    indices = [0, 1, 33, 100, 290, 3000]
    expected = [changes[events[:index]].sum(axis=0) for index in indices]
    assert np.array_equal(
        made(events, None, changes, [0] * n_species, None, None).state_before(indices), expected
    )
