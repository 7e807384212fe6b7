import numpy as np
import pytest

import crnfast as cf
from crnfast import errors


def naive(events, start, end, count):
    """The first event, last event and size of each episode, with None for an edge that was not seen."""
    markers = [event for event in events if event in start + end]
    found, first, size, is_open = [], None, 0, bool(markers) and markers[0] in end
    for index, event in enumerate(events):
        if event in start and not is_open:
            first, size, is_open = index, 0, True
        size += event in count
        if event in end and is_open:
            found.append((first, index, size))
            is_open = False
    return found + [(first, None, size)] * is_open


@pytest.mark.parametrize(("start", "end", "count"), [([0], [1], [2]), ([2], [0], [0, 2]), ([1], [0, 2], [1])])
def test_against_a_loop(sample, start, end, count):
    whole, _ = sample
    for trace in whole, whole[5:-7], whole[20:23]:
        found = trace.episodes(start, end, count, threads=2)
        listed = list(zip(found.first, found.last, found.sizes, strict=True))
        if leading := found.leading:
            listed.insert(0, (None, leading.event, leading.size))
            assert leading.duration == trace.times[leading.event] - trace.t_start
        if trailing := found.trailing:
            listed.append((trailing.event, None, trailing.size))
            assert trailing.duration == trace.t_end - trace.times[trailing.event]
        assert listed == naive(trace.events.tolist(), start, end, count)
        assert np.array_equal(found.durations, trace.times[found.last] - trace.times[found.first])


def test_long_episodes_without_times(stored):
    found = stored(cf.Trace([2] * 70 + [1, 2, 0] + [3] * 200 + [1, 0] + [2] * 40)).episodes(0, 1)
    assert (found.leading, found.trailing) == ((70, None, 70), (274, None, 40))
    assert found.to_pandas().to_dict("list") == {"first": [72], "last": [273], "size": [200]}
    assert repr(found) == "<Episodes: 1 whole, mean size 200, and 2 unfinished>"


def test_bursts_of_a_gene_are_exponential_and_geometric():
    reactions = [
        ("Off -> On", 1, "on"),
        ("On -> Off", 2, "off"),
        ("On -> On + M", 10, "make"),
        ("M -> 0", 1, "decay"),
    ]
    gene = cf.Network(
        [cf.Reaction(text, rate=rate, name=name) for text, rate, name in reactions], initial={"On": 1}
    )
    found = cf.simulate(gene, t_end=15_000, seed=1, trace=True).trace.episodes("on", "off", "make")
    assert found.leading is not None
    assert found.durations.mean() == pytest.approx(0.5, abs=0.02)
    assert found.sizes.mean() == pytest.approx(5, abs=0.22)
    assert np.mean(found.sizes == 0) == pytest.approx(1 / 6, abs=0.015)


def test_one_type_cannot_start_and_end():
    with pytest.raises(errors.ArgumentError, match="waiting_times"):
        cf.Trace([0, 1]).episodes([0, 1], 1)
