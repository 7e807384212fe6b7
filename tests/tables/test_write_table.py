import csv
import errno
import io
import sys

import numpy as np
import pytest

from crnfast.errors import ArgumentError, FileError, MissingFileError
from crnfast.tables import write_table, writing


@pytest.fixture
def written(tmp_path):
    def write(columns, name="table.csv"):
        write_table(columns, tmp_path / name)
        return (tmp_path / name).read_text(encoding="utf-8")

    return write


@pytest.fixture
def shown(monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    def show(columns):
        monkeypatch.setattr(sys, "stdout", Terminal())
        write_table(columns)
        return sys.stdout.getvalue().splitlines()

    return show


def cells(text, separator=","):
    return list(csv.reader(io.StringIO(text), delimiter=separator))


@pytest.mark.parametrize(("name", "separator"), [("t.csv", ","), ("t.TSV", "\t")])
def test_mixed_columns_keep_their_order(written, name, separator):
    table = {
        "t": np.array([0.0, 0.5]),
        "x": np.array([10.0, np.nan]),
        "name": ['say "a, b"', "Ω"],
        "n": np.array([-1, 2**63 - 1]),
        "key": np.array([0, 2**64 - 1], np.uint64),
        "other": [None, 2.0],
    }
    assert cells(written(table, name), separator) == [
        list(table),
        ["0", "10", 'say "a, b"', "-1", "0", ""],
        ["0.5", "nan", "Ω", str(2**63 - 1), str(2**64 - 1), "2"],
    ]


@pytest.mark.parametrize("container", [np.array, np.ndarray.tolist])
def test_floats_read_back_exactly(written, monkeypatch, container):
    monkeypatch.setattr(writing, "CELLS_AT_ONCE", 1000)
    rng = np.random.default_rng(1)
    edges = [
        np.inf,
        np.nan,
        -np.inf,
        5e-324,
        1.7976931348623157e308,
        2.0**53 + 2,
        1e22,
        0.1 + 0.2,
        10.0,
        1.05,
    ]
    values = np.concatenate([edges, rng.integers(0, 2**64, 5000, np.uint64).view(float), rng.poisson(9, 990)])
    matrix = rng.permutation(values).reshape(-1, 3)
    rows = cells(written({name: container(column) for name, column in zip("abc", matrix.T, strict=True)}))
    np.testing.assert_array_equal([list(map(float, row)) for row in rows[1:]], matrix)


@pytest.mark.parametrize("dtype", ["float16", "float32", ">f8", "longdouble"])
def test_other_float_types_are_plain_numbers(written, dtype):
    assert written({"x": np.array([0.25, 3, -0.0], dtype)}) == "x\n0.25\n3\n0\n"


def test_missing_values_are_empty_cells_and_keep_their_row(written):
    assert cells(written({"x": np.ma.array([1.5, 2.5], mask=[True, False])})) == [["x"], [""], ["2.5"]]
    assert cells(written({"x": ["", "a"]})) == [["x"], [""], ["a"]]


def test_a_table_without_rows_has_its_header(written, shown):
    assert written({"a": [], "b": np.empty(0)}) == "a,b\n"
    assert shown({"a": [], "b": np.empty(0)}) == ["a  b"]


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-A1", "@SUM(A1)", "  =1", "-1+A1", "\uff1d1+1"])
@pytest.mark.parametrize("container", [list, np.array, lambda texts: [*texts[:-1], None]])
def test_formulas_stay_text(written, text, container):
    rows = cells(written({text: container(["plain", text, "last"])}))
    assert rows[:3] == [["'" + text], ["plain"], ["'" + text]]


@pytest.mark.parametrize("text", ["a;=1+1;", 'a;"=1+1"'])
def test_no_formula_appears_when_a_spreadsheet_splits_at_semicolons(written, text):
    pieces = cells(written({"n": [1], "name": [text]}), ";")[1]
    assert pieces[1].startswith("'")


def test_negative_numbers_and_reactions_are_left_alone(written):
    assert written({"x": ["-1.5e-3", "A + B -> C"], "y": [-2, -0.5]}) == "x,y\n-1.5e-3,-2\nA + B -> C,-0.5\n"


def test_control_characters_are_spelled_out(written, shown):
    table = {"a\tb": ["\x1b[2J", "\r=1", "two\nlines", "\u202e", "\udcff"]}
    expected = [r"a\tb", r"\x1b[2J", r"\r=1", r"two\nlines", r"\u202e", r"\udcff"]
    assert written(table).splitlines() == shown(table) == expected


def test_a_terminal_gets_aligned_columns(shown):
    table = {
        "name": ["=a", "結合", "e\u0301"],
        "n": [None, 7, 123456789012],
        "x": np.array([1 / 3, 2, np.nan]),
    }
    assert shown(table) == [
        "name             n           x",
        "=a                  0.33333333",
        "結合             7           2",
        "e\u0301     123456789012         nan",
    ]


def test_alignment_holds_across_parts(shown, monkeypatch):
    monkeypatch.setattr(writing, "CELLS_AT_ONCE", 64)
    assert shown({"n": np.arange(1001)}) == [f"{each:>4}" for each in ["n", *range(1001)]]


def test_a_pipe_gets_csv(capsys):
    write_table({"a": [1], "b": [1 / 3]})
    assert capsys.readouterr().out == "a,b\n1,0.3333333333333333\n"


def test_output_that_cannot_show_a_name_says_so(monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "ascii"))
    with pytest.raises(FileError, match=r"in ascii, cannot show '\\u03a9'"):
        write_table({"Ω": [1]})


@pytest.mark.parametrize(
    ("failure", "raised"),
    [(OSError(errno.ENOSPC, "No space left"), FileError), (KeyboardInterrupt(), KeyboardInterrupt)],
)
def test_a_failed_write_leaves_the_older_file_and_nothing_else(tmp_path, monkeypatch, failure, raised):
    class Failing:
        def __str__(self):
            raise failure

    monkeypatch.setattr(writing, "CELLS_AT_ONCE", 64)
    path = tmp_path / "table.csv"
    path.write_text("older")
    with pytest.raises(raised):
        write_table({"x": [*range(5000), Failing()]}, path)
    assert path.read_text() == "older"
    assert list(tmp_path.iterdir()) == [path]


def test_a_descriptor_that_appends_keeps_what_its_file_held(tmp_path):
    path = tmp_path / "log"
    path.write_text("older\n")
    with path.open("a") as log:
        write_table({"x": [1]}, f"/dev/fd/{log.fileno()}")
    assert path.read_text() == "older\nx\n1\n"


def test_bad_arguments_are_refused(tmp_path):
    with pytest.raises(ArgumentError, match="equal lengths"):
        write_table({"a": [1], "b": []}, tmp_path / "t.csv")
    with pytest.raises(MissingFileError, match="cannot write"):
        write_table({"a": [1]}, tmp_path / "absent" / "t.csv")
    with pytest.raises(FileError, match="folder"):
        write_table({"a": [1]}, tmp_path)
    assert not list(tmp_path.iterdir())
