import csv

import numpy as np
import polars
import pyarrow.parquet as pq
import pytest

import crnfast as cf
from crnfast import errors
from crnfast.trace import export


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setattr(export, "CSV_CELLS", 500)
    monkeypatch.setattr(export, "ROW_GROUP_CELLS", 500)


def test_both_formats_hold_the_events_and_states(sample, tmp_path):
    trace, states = sample
    trace.to_csv(tmp_path / "run.csv", ["B", "A"], threads=2)
    trace.to_parquet(tmp_path / "run.parquet", ["B", "A"])
    expected = {
        "Time": trace.times.tolist(),
        "RxnId": list(trace),
        "RxnName": [trace.names[event] for event in trace],
        "B": states[1:, 1].tolist(),
        "A": states[1:, 0].tolist(),
    }
    assert polars.read_csv(tmp_path / "run.csv").to_dict(as_series=False) == expected
    assert polars.read_parquet(tmp_path / "run.parquet").to_dict(as_series=False) == expected


@pytest.mark.parametrize("name", ["run.csv", "run.tsv"])
def test_a_table_reads_back_as_a_trace(tmp_path, name):
    rng = np.random.default_rng(1)
    names = ["A + B -> C", 'say "hi", twice', "β"]
    trace = cf.Trace(rng.integers(0, 3, 400), np.sort(rng.random(400)), names, blocks=np.arange(400) // 7)
    trace.to_csv(tmp_path / name)
    back = cf.read_trace(tmp_path / name)
    assert back.names == trace.names
    for column in "events", "times", "blocks":
        assert np.array_equal(getattr(back, column), getattr(trace, column))


def test_names_stay_text(tmp_path):
    trace = cf.Trace([0, 1, 2, 3], names=["=1+1", "@x\n", "same", "same"])
    trace.to_csv(tmp_path / "run.csv")
    trace.to_parquet(tmp_path / "run.parquet")
    with (tmp_path / "run.csv").open() as file:
        assert [row[1] for row in csv.reader(file)] == ["RxnName", "'=1+1", "'@x\\n", "same", "same"]
    assert tuple(pq.read_table(tmp_path / "run.parquet").to_pandas()["RxnName"]) == trace.names


def test_an_empty_trace_gives_the_headings(tmp_path):
    cf.Trace([], []).to_csv(tmp_path / "run.csv")
    cf.Trace([], []).to_parquet(tmp_path / "run.parquet")
    assert (tmp_path / "run.csv").read_text() == "Time,RxnId,RxnName\n"
    assert pq.read_table(tmp_path / "run.parquet").to_pydict() == {"Time": [], "RxnId": [], "RxnName": []}


@pytest.mark.parametrize("write", [cf.Trace.to_csv, cf.Trace.to_parquet])
def test_a_failure_loses_nothing(tmp_path, birth_death, small_batches, write):
    path, table = tmp_path / "run.arrow", tmp_path / "table"
    trace = cf.simulate(birth_death, max_events=1000, seed=1, trace=path).trace
    with pytest.raises(errors.ArgumentError, match="same file"):
        write(trace.select(0), path)
    table.write_text("older")
    with pytest.raises(errors.UnknownNameError):
        write(trace, table, "Y")
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(errors.FormatError, match="damaged"):
        write(trace, table)
    assert table.read_text() == "older"
    assert sorted(tmp_path.iterdir()) == [path, table]
