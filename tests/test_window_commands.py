import numpy as np
import pytest

import crnfast as cf
from crnfast.cli import main

QUERY = ["--at-least", "2", "--of", "bind", "--before", "2", "--after", "2"]


@pytest.fixture
def file(tmp_path):
    path = tmp_path / "run.arrow"
    cf.Trace([0, 0, 1, 1, 0, 0, 1, 2, 1, 1], names=["bind", "free", "decay"]).save(path)
    return str(path)


def test_windows(command, file):
    done = command("windows", file, "-n", 3, "--view", "multiset", "--top", 2)
    assert done.stdout.splitlines() == [
        "count,share,events",
        '3,0.375,"bind x2, free"',
        '2,0.25,"bind, free x2"',
    ]
    assert "4 distinct multisets in 8 windows of 3 events" in done.stderr
    assert "first 2 of 4 rows" in done.stderr


def test_query(command, file):
    done = command("query", file, *QUERY)
    assert done.stdout.splitlines() == ["event,minimum,maximum", "free,1,2", "decay,0,1"]
    assert "In 2 of 7 windows" in done.stderr


def test_query_options(file, capsys):
    options = [
        "--direction",
        "anti-causal",
        "--stride",
        "2",
        "--view",
        "sequence",
        "--exclusive",
        "--by-rule",
    ]
    assert main(["query", file, *QUERY, *options]) == 0
    table, summary = capsys.readouterr()
    assert table.splitlines() == ["event,minimum,maximum", "free,2,2"]
    assert "In 1 of 4 windows at stride 2" in summary


def test_windows_can_tile(file, capsys):
    assert main(["query", file, *QUERY, "--stride", "tile", "--gap", "1e0"]) == 0
    assert "of 2 windows at stride 5" in capsys.readouterr().err


def test_a_file_gets_every_row(tmp_path, capsys):
    trace, table = str(tmp_path / "run.arrow"), tmp_path / "pairs.csv"
    cf.Trace(np.arange(51)).save(trace)
    assert main(["windows", trace, "-n", "2"]) == 0
    assert len(capsys.readouterr().out.splitlines()) == 1 + 20
    assert main(["windows", trace, "-n", "2", "-o", str(table)]) == 0
    assert main(["windows", trace, "-n", "2", "--top", "all"]) == 0
    assert capsys.readouterr().out == table.read_text()
    assert len(table.read_text().splitlines()) == 1 + 50


def test_no_windows(file, capsys):
    assert main(["windows", file, "-n", "11"]) == 0
    assert "0 windows of 11 events; the trace has 10" in capsys.readouterr().err
    assert main(["query", file, *QUERY, "--after", "9"]) == 0
    assert "There are no windows" in capsys.readouterr().err


def test_errors(file, capsys):
    for arguments, message in [
        (["query", file, *QUERY, "--of", "decya"], "did you mean 'decay'"),
        (["windows", file, "-n", "0"], "n must be at least 1"),
        (["windows", file + "x", "-n", "2"], "cannot read"),
        (["windows", file, "-n", "2", "-o", file], "the same file"),
    ]:
        assert main(arguments) == 1
        assert message in capsys.readouterr().err
    assert len(cf.read_trace(file)) == 10
