"""pytest-benchmark cases for window statistics."""

import pytest

from . import window_cases


@pytest.mark.benchmark(group="windows")
@pytest.mark.parametrize("case", list(window_cases.cases()), ids=lambda case: case[0])
def test_windows(benchmark, case):
    _, crnfast_call, _, n_events = case
    benchmark.extra_info["n_events"] = n_events
    result = benchmark.pedantic(crnfast_call, rounds=3, warmup_rounds=1)
    assert n_events - 2 * window_cases.PART < result.n_windows <= n_events
