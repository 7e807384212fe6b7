"""`crnfast mle`, and the example."""

import csv
import io
import runpy
from pathlib import Path

import pytest
from numpy.testing import assert_allclose

from crnfast.cli import main

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def mle(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(text, *options):
        Path("t.csv").write_text(text, encoding="utf-8")
        status = main(["mle", "t.csv", *options])
        out, err = capsys.readouterr()
        return status, list(csv.DictReader(io.StringIO(out))), err

    return run


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("hair,eye,count\nred,blue,3\nred,green,1\nfair,green,4\n", ["--margins", "Hair", "eye"]),
        ('"","hair","eye","Freq"\n"1","red","blue",3\n"2","red","green",1\n"3","fair","green",4\n', []),
        ("hair;eye;people\nred;blue;3\nfair;green;4\nred;green;1\n", ["--count", "people"]),
        ("Survey\n\nhair,blue,green\nred,3,1\nfair,0,4\n", ["--columns", "eye", "--method", "network"]),
        ("type,ill,n\nAA,Y,3\nAA,N,1\nAa,Y,0\nAa,N,4\n", []),
        ("# The counts of people\nhair,blue,green\nred,3,1\nfair,0,4\n\n", []),
        ("Counts, by hair\nhair,blue,green\nred,3,1\nfair,0,4\n", []),
        (",blue,green\nred,3,1\nfair,0,4\n", []),
        ("dose,1,2\n10,3,1\n20,0,4\n", ["--rows", "dose"]),
    ],
)
def test_long_and_wide_forms(mle, text, options):
    status, rows, summary = mle(text, *options)
    assert status == 0 and "X2 = 4.8, df = 1" in summary
    assert_allclose(
        [[float(row["observed"]), float(row["expected"])] for row in rows],
        [[3, 1.5], [1, 2.5], [0, 1.5], [4, 2.5]],
    )


def test_margins_and_the_exact_test(mle):
    text = (EXAMPLES / "seedlings.csv").read_text()
    status, rows, summary = mle(
        text, "--columns", "growth", "--margins", "light,soil", "light:growth", "--exact", "--seed", "1"
    )
    assert status == 0 and "df = 4" in summary and "Monte Carlo error" in summary
    assert (rows[0]["growth"], float(rows[0]["expected"])) == ("dead", pytest.approx(17 * 14 / 35))


def test_structural_zeros(mle):
    status, rows, summary = mle("from,a,b,c\na,-,5,2\nb,3,-,7\nc,4,1,-\n", "--impossible", "-")
    assert status == 0 and len(rows) == 6 and "df = 1" in summary


def test_a_design_matrix(mle):
    Path("a.txt").write_text("0 1 2\n2 1 0\n")
    Path("c.txt").write_text("1,2,1\n")
    status, rows, summary = mle("count\n1\n2\n7\n", "--design", "a.txt", "--weights", "c.txt")
    assert status == 0 and "t: 0.8, 0.2" in summary
    assert_allclose([float(row["probability"]) for row in rows], [0.04, 0.32, 0.64])
    assert "a column for each cell" in mle("1,2\n", "--design", "a.txt")[2]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("a,b,count\nx,y,1\nx,y,2\n", [], "line 3: this row has the levels of line 2"),
        ("a,b,count\nx,y,1\nx,z,-2\n", [], "line 3: the count in count is negative"),
        ("a,b,count\nx,y,1.200\nx,z,2\n", [], "line 2: count '1.200'"),
        ("a,b,count\nx,y,1\n,z,2\n", [], "line 3: a is empty"),
        ("a,b,count\nx,y,1\nx,z,2\n", ["--margins", "a,c"], "unknown factor 'c'"),
        ("a,b,people\nx,y,1\nx,z,2\n", [], "--count"),
        ("a,b,people\n1,1,5\n1,2,2\n2,1,3\n", [], "--count"),
        ("a,x,y,Total\nu,1,2,3\nv,1,2,3\n", [], "would count twice"),
        ("a,x,y,All\nu,1,2,3\nv,4,2,6\nAll,5,4,9\n", [], "is the sum of the others"),
        ("u,5,2,9\nv,1,2,3\n", [], "add the header"),
        ("a,x,y\nu,1,\nv,1,2\n", [], "line 2: y is empty"),
        ("a,b,count\nx,y,n/a\nx,z,2\n", [], "line 2: count 'n/a'"),
        ("a,b,count\nRed,y,1\nred,z,2\nfair,z,2\n", [], "line 3: a has both 'Red' and 'red'"),
        ("a,Y,N\nu,1,2\nv,3,4\n", [], "N could be the counts"),
        ("id,a,b,count\n1,x,y,1\n2,x,z,2\n3,w,y,3\n4,w,z,4\n", [], "id differs in every row"),
        ("a,x,y\n", [], "no counts"),
    ],
)
def test_doubtful_tables_are_refused(mle, text, options, message):
    status, rows, error = mle(text, *options)
    assert (status, rows) == (1, []) and message in error


def test_the_example_reaches_the_markov_rates(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(EXAMPLES / "growing_moves.py"))
    last_rates = [float(line.split()[-1]) for line in capsys.readouterr().out.splitlines()]
    assert last_rates[::2] == [0.25, 1] and last_rates[3] < 0.01
    assert Path("growing_moves.png").exists()
