import os
import pickle
import subprocess
import sys

import numpy as np
import pytest

import crnfast as cf
from crnfast import errors
from crnfast._runtime._cpu import AVAILABLE


def test_slices_by_time(sample):
    trace, states = sample
    cuts = np.sort(np.random.default_rng(0).integers(8 * trace.t_start + 1, 8 * trace.t_end, (20, 2))) / 8
    for start, end in cuts:
        part = trace.between(start, end)
        inside = (trace.times > start) & (trace.times <= end)
        assert np.array_equal(part.events, trace.events[inside])
        assert (part.t_start, part.t_end) == (start, end)
        assert np.array_equal(part.initial_state, states[np.sum(trace.times <= start)])
        assert np.array_equal(part.state_at(end), trace.state_at(end))
    assert len(trace.between(None, 5)) + len(trace.between(5)) == len(trace)
    assert repr(trace.between(-np.inf, 1e99)) == repr(trace)


def test_only_a_slice_that_reaches_the_end_has_a_status(birth_death):
    trace = cf.simulate(birth_death, t_end=5, seed=1, trace=True).trace
    assert (trace.between(1).status, trace.between(1, 5 - 1e-9).status) == ("t_end", None)
    for span, message in [((3, 2), "is after t_end"), ((6, 7), "after the trace"), ((np.nan, 1), "one time")]:
        with pytest.raises(errors.ArgumentError, match=message):
            trace.between(*span)


@pytest.mark.parametrize("types", [slice(2, 3), slice(0, 2), slice(0, None, 2), slice(1, None, 5)], ids=str)
def test_selection(sample, types, contents, tmp_path):
    trace, _ = sample
    ids = range(trace.n_types)[types]
    kept = np.isin(trace.events, ids)
    plain = cf.Trace(trace.events[kept], trace.times[kept], trace.names, trace.t_start, trace.t_end)
    found = trace.select(ids, threads=2)
    assert found.selected
    assert not trace.selected
    found.save(tmp_path / "selection")
    for copy in pickle.loads(pickle.dumps(found)), cf.read_trace(tmp_path / "selection"):
        assert contents(copy) == contents(found)
    for part in (
        lambda t: t,
        lambda t: t[3:-2],
        lambda t: t.between(7, 17),
        lambda t: t[1:].select(ids[0]),
    ):
        ours, expected = part(found), part(plain)
        assert (ours.t_start, ours.t_end) == (expected.t_start, expected.t_end)
        assert np.array_equal(ours.events, expected.events)
        assert np.array_equal(ours.times, expected.times)
        assert np.array_equal(ours.window_counts(0.5).counts, expected.window_counts(0.5).counts)


def test_a_selection_keeps_only_the_species_that_it_can_follow(stored, made):
    trace = stored(made([0, 2, 1, 2] * 20, np.arange(80), [[1, 1], [-1, 0], [0, 1]], [5, 0], 0, 80))
    found = trace[1:].select([0, 1])
    assert found.species == ("A",)
    assert found.moments("A") == pytest.approx(trace[1:].moments("A"))
    assert found[1:].initial_state.tolist() == [5]
    with pytest.raises(errors.UnknownNameError, match="use the whole trace"):
        found.state_at(3, "B")
    with pytest.raises(errors.ArgumentError, match="use the whole trace"):
        trace.select(2).state_at(3)


def test_a_selection_keeps_the_blocks_that_it_has_events_of(stored):
    trace = stored(cf.Trace([0] * 40 + [1, 0, 1, 0, 1, 0], blocks=[1] * 40 + [2, 2, 2, 3, 4, 5]))
    found = trace.select(1)
    assert (found.blocks.tolist(), found.block_starts.tolist(), found.times) == ([2, 2, 4], [0, 2], None)


@pytest.mark.parametrize("isa", ["baseline", "avx2"])
def test_every_instruction_set_agrees(isa):
    program = """if True:
        import hashlib, numpy as np, crnfast as cf
        rng, digest = np.random.default_rng(1), hashlib.sha256()
        for n_types in 5, 30, 300, 70_000:
            t = cf.Trace(rng.integers(0, 5, 20_001) * (n_types // 5), np.cumsum(rng.random(20_001)))
            a, b = 0, n_types // 5
            for array in (t.select([a, b]).times, t.waiting_times(a), t.waiting_times(a, b),
                          t.episodes(a, b).sizes, t.window_counts(5000).counts,
                          t.window_counts(9, of=b).counts):
                digest.update(array.tobytes())
        print(digest.hexdigest())
    """
    if isa not in AVAILABLE:
        pytest.skip(f"this processor has no {isa}")
    widest = {name: value for name, value in os.environ.items() if name != "CRNFAST_ISA"}
    outputs = [
        subprocess.check_output([sys.executable, "-c", program], env=env)
        for env in (widest, widest | {"CRNFAST_ISA": isa})
    ]
    assert outputs[0] == outputs[1]
