import numpy as np
import pytest

import crnfast as cf
from crnfast._runtime import memory
from crnfast.causal import at_least, conditionals, query
from crnfast.trace.forecast import least_keys
from crnfast.trace.keys import choose_coding

RANDOM = np.random.default_rng(0)
N = 200_000
DISTINCT = RANDOM.integers(0, 50, N)


@pytest.mark.parametrize(
    ("events", "stride", "at_least_share"),
    [
        (DISTINCT, 1, 0.9),
        (DISTINCT, 3, 0.9),
        (np.resize(DISTINCT[:49_999], N), 1, 0.7),
        (np.where(np.arange(N) < N / 4, DISTINCT, 0), 1, 0.9),
        (RANDOM.choice(3, N, p=[0.7, 0.2, 0.1]), 1, 0.3),
        (np.arange(N) % 7, 1, 1),
    ],
)
def test_the_forecast_is_a_close_lower_bound(events, stride, at_least_share):
    trace = cf.Trace(events)
    n_keys = len(trace.histogram(12, stride=stride))
    forecast = least_keys([trace], choose_coding(12, "sequence", trace.n_types), stride)
    assert at_least_share * n_keys <= forecast <= 1.03 * n_keys


@pytest.mark.parametrize(
    "analyse",
    [
        lambda trace: trace.histogram(25),
        lambda trace: trace.histogram(1000),
        lambda trace: query(trace, at_least(1, 0), before=2, after=25),
        lambda trace: conditionals(trace, before=25),
    ],
)
def test_too_many_keys_are_refused_before_they_are_counted(monkeypatch, analyse):
    distinct, repeated = cf.Trace(DISTINCT), cf.Trace(np.resize(DISTINCT[:999], N))
    monkeypatch.setattr(memory, "UNCHECKED_BYTES", 0)
    monkeypatch.setattr(memory, "available_memory", lambda: 3 * 10**6)
    assert analyse(repeated).n_windows > N - 1000
    with pytest.raises(cf.Error, match=r"some (190|200),000 or more .* use shorter windows"):
        analyse(distinct)
