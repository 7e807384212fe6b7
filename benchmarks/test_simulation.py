"""pytest-benchmark cases for simulation."""

import pytest

import crnfast as cf
from crnfast.errors import ArgumentError

from . import cases
from .models import MODELS, Unavailable

BY_NAME = {model.name: model for model in MODELS}
METHOD_MODELS = ("vilar", "multisite2", "switches_50", "exchange_200", "diffusion_1000")
METHOD_EVENTS = 50_000


@pytest.fixture
def path(name, tmp_path):
    try:
        return BY_NAME[name].write(tmp_path)
    except Unavailable as reason:
        pytest.skip(str(reason))


@pytest.fixture
def network(path):
    return cf.load(path)


def three_rounds(benchmark, function, *arguments, **options):
    return benchmark.pedantic(function, arguments, options, rounds=3)


@pytest.mark.benchmark(group="whole run")
@pytest.mark.parametrize("name", BY_NAME)
def test_whole_run(benchmark, name, network):
    result = three_rounds(benchmark, cases.record, network, t_end=BY_NAME[name].t_end)
    benchmark.extra_info.update(n_events=result.n_events)
    assert result.trace.times[-1] > 0.99 * BY_NAME[name].t_end, "the model fell silent"


@pytest.mark.parametrize("method", cases.METHODS)
@pytest.mark.parametrize("name", METHOD_MODELS)
def test_method(benchmark, name, network, method):
    try:
        cases.record(network, method=method, max_events=1)
    except ArgumentError as refusal:
        pytest.skip(str(refusal))
    benchmark.group = f"methods on {name}"
    result = three_rounds(benchmark, cases.record, network, method=method, max_events=METHOD_EVENTS)
    assert result.n_events == METHOD_EVENTS


@pytest.mark.benchmark(group="first event")
@pytest.mark.parametrize("name", cases.FIRST_EVENT_MODELS)
def test_first_event(benchmark, path):
    assert three_rounds(benchmark, cases.first_event, path).n_events == 1


@pytest.mark.benchmark(group="short call")
@pytest.mark.parametrize("name", cases.SHORT_CALL_MODELS)
def test_short_call(benchmark, network):
    assert benchmark(cases.short_call, network).n_events == cases.SHORT_CALL_EVENTS


@pytest.mark.benchmark(group="streaming")
@pytest.mark.parametrize("to_file", [False, True], ids=["memory", "file"])
@pytest.mark.parametrize("name", cases.STREAMED_MODELS)
def test_streaming(benchmark, network, tmp_path, to_file):
    trace = tmp_path / "run.arrow"
    result = three_rounds(benchmark, cases.stream, network, trace if to_file else True)
    assert len(result.trace) == cases.STREAMED_EVENTS
    trace.unlink(missing_ok=True)
