"""pytest-benchmark cases for ensembles and stepping."""

import pytest

from . import ensemble_cases as cases
from .test_simulation import BY_NAME, network, path, three_rounds  # noqa: F401

each_shape = pytest.mark.parametrize("shape", [cases.LONG, cases.SHORT], ids=lambda shape: shape.name)


@each_shape
@pytest.mark.parametrize("name", cases.SMALL_MODELS)
def test_small_network(benchmark, network, shape):  # noqa: F811
    benchmark.group = f"{shape.name} runs"
    t_end = cases.time_of_event(network, shape.events_in_run)
    ensemble = three_rounds(benchmark, cases.ensemble, network, shape.runs, t_end)
    benchmark.extra_info.update(n_events=ensemble.total_events)
    assert 0.5 < ensemble.total_events / (shape.runs * shape.events_in_run) < 2


@pytest.mark.benchmark(group="ensembles of large networks")
@pytest.mark.parametrize("name", cases.LARGE_MODELS)
def test_large_network(benchmark, name, network):  # noqa: F811
    ensemble = three_rounds(benchmark, cases.ensemble, network, cases.LARGE_RUNS, BY_NAME[name].t_end)
    benchmark.extra_info.update(n_events=ensemble.total_events)
    assert ensemble.status_counts == {"t_end": cases.LARGE_RUNS}


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("name", cases.THREADED_MODELS)
def test_threads(benchmark, name, network, threads):  # noqa: F811
    benchmark.group = f"threads on {name}"
    t_end = cases.time_of_event(network, cases.LONG.events_in_run)
    ensemble = three_rounds(benchmark, cases.ensemble, network, cases.LONG.runs, t_end, threads)
    assert ensemble.status_counts == {"t_end": cases.LONG.runs}


@pytest.mark.benchmark(group="stepping")
@pytest.mark.parametrize("events_in_step", cases.STEP_EVENTS)
@pytest.mark.parametrize("name", cases.STEPPED_MODELS)
def test_stepping(benchmark, network, events_in_step):  # noqa: F811
    ends = cases.step_ends(network, events_in_step)
    assert benchmark(cases.step_through, network, ends).time == ends[-1]
