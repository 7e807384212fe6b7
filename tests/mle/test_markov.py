"""Integer kernels and Markov bases."""

import itertools
import json
import shutil
import subprocess
from collections import Counter, defaultdict

import numpy as np
import pytest

from crnfast import mle
from crnfast.errors import ArgumentError, ArgumentTypeError, TooLargeError

CUBIC = [[4, 2, 3, 1], [0, 2, 1, 3]]
BASIS = [(1, 1, -2, 0), (0, 2, -1, -1)]


def fibres(matrix, top):
    """The fibres of degree up to `top` of a matrix with a row of ones."""
    n = matrix.shape[1]
    found = defaultdict(set)
    for degree in range(1, top + 1):
        for cells in itertools.combinations_with_replacement(range(n), degree):
            point = np.bincount(cells, minlength=n)
            found[tuple(matrix @ point)].add(tuple(point))
    return found.values()


def n_pieces(fibre, neighbours):
    left, count = set(fibre), 0
    while left:
        stack, count = [left.pop()], count + 1
        while stack:
            reached = neighbours(stack.pop(), left)
            left -= reached
            stack += reached
    return count


@pytest.mark.parametrize("seed", range(12))
def test_moves_connect_small_fibres_and_none_is_spare(seed):
    matrix = np.vstack([np.ones(6, int), np.random.default_rng(seed).integers(-1, 3, (1 + seed % 2, 6))])
    moves = mle.markov_basis(matrix)
    steps = np.vstack([moves, -moves])
    needed = 0
    for fibre in fibres(matrix, 5):
        assert n_pieces(fibre, lambda v, left: left & set(map(tuple, (v + steps).tolist()))) == 1
        # Lower degrees join the points that share a cell, and each further piece takes one move.
        needed += n_pieces(fibre, lambda v, left: {w for w in left if any(map(min, v, w))}) - 1
    assert np.count_nonzero(moves.clip(min=0).sum(axis=1) <= 5) == needed


def test_reference_designs(reference_data):
    for design in json.loads((reference_data / "log-affine/designs.json").read_text()):
        matrix = np.array(design["A"])
        moves = mle.markov_basis(matrix)
        assert len(moves) == design["markov_size"], design["name"]
        assert not (matrix @ moves.T).any()
        assert len(mle.integer_kernel(matrix)) == matrix.shape[1] - design["rank"]
        if design["moves_by_degree"]:
            assert Counter(map(str, moves.clip(min=0).sum(axis=1))) == design["moves_by_degree"]


@pytest.mark.skipif(not shutil.which("4ti2-markov"), reason="needs 4ti2")
@pytest.mark.parametrize("seed", range(10))
def test_agrees_with_4ti2(seed, tmp_path):
    random = np.random.default_rng(seed)
    matrix = np.vstack([random.integers(1, 2 + seed**2, 8), random.integers(-2, 4, (seed % 4, 8))])
    np.savetxt(tmp_path / "p.mat", matrix, "%d", header=f"{len(matrix)} 8", comments="")
    subprocess.run(["4ti2-markov", "-q", "p"], cwd=tmp_path, check=True, capture_output=True)
    theirs, ours = np.loadtxt(tmp_path / "p.mar", int, skiprows=1, ndmin=2), mle.markov_basis(matrix)
    assert sorted((ours.clip(min=0) @ matrix.T).tolist()) == sorted((theirs.clip(min=0) @ matrix.T).tolist())
    assert mle.is_markov_basis(matrix, theirs) and not mle.is_markov_basis(matrix, theirs[:-1])


@pytest.mark.parametrize(
    ("moves", "index", "is_markov"),
    [
        (BASIS, 1, False),
        ([*BASIS, (1, -1, -1, 1)], 1, True),
        ([*BASIS, (1, -1, -1, 1), (2, 0, -3, 1)], 1, True),
        ([(-4, 0, 6, -2), (3, 3, -6, 0)], 6, False),
        ([(1, -3, 0, 2), (-1, -1, 2, 0)], 2, False),
    ],
)
def test_three_strengths_of_moves(moves, index, is_markov):
    assert mle.lattice_index(CUBIC, moves) == index
    assert mle.is_markov_basis(CUBIC, moves) is is_markov


def test_the_kernel_is_more_than_cleared_denominators():
    assert mle.lattice_index([[2, 1, 1]], [(1, -2, 0), (1, 0, -2)]) == 2
    assert mle.lattice_index([[2, 1, 1]], mle.integer_kernel([[2, 1, 1]])) == 1


@pytest.mark.parametrize("shape", [(1, 3), (2, 2), (3, 4), (9, 8)])
def test_independence_has_the_closed_basis(shape):
    model = mle.LogAffineModel.independence(shape)
    assert sorted(model.markov_basis().tolist()) == sorted(mle.markov_basis(model.A).tolist())


def test_an_order_of_lifts_that_swells_is_given_up():
    matrix = [
        [16, 27, 26, 23, 22, 17, 17, 25],
        [2, 6, 6, 2, 2, 5, 6, 0],
        [0, 1, 3, 1, 3, 3, 6, 5],
        [1, 5, 5, 4, 4, 2, 5, 0],
        [4, 6, 6, 2, 2, 4, 2, 5],
    ]
    assert len(mle.markov_basis(matrix, max_moves=20_000)) == 1117


def test_small_kernels_and_large_entries():
    assert mle.markov_basis(np.eye(3)).shape == (0, 3)
    assert mle.is_markov_basis(np.eye(3), []) and mle.lattice_index(np.eye(3), []) == 1
    assert mle.markov_basis([[1, 10**15]]).tolist() == [[10**15, -1]]
    assert len(mle.markov_basis([[1, 1, 1, 1], [0, 1, 10**5, 10**10]])) == 2
    assert len(mle.markov_basis([[-3, -4, -5]])) == 3


@pytest.mark.parametrize("matrix", [[[1, 2**70]], [[2**40, -1, 0], [0, 2**40, -1], [0, 0, 0]]])
def test_overflow_is_detected(matrix):
    with pytest.raises(OverflowError, match="integer overflow"):
        mle.integer_kernel(matrix)


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        ([[1, -1]], "fibres of this matrix are infinite"),
        ([[1, 0, 1]], "fibres of this matrix are infinite"),
        ([[1, 0.5]], "whole numbers"),
        ([1, 2], "must be a matrix"),
        ([[1, 2], [1]], "equal lengths"),
        ([[]], "a row and a column"),
        ([["a"]], "must hold integers"),
    ],
)
def test_bad_matrices(matrix, message):
    with pytest.raises((ArgumentError, ArgumentTypeError), match=message):
        mle.markov_basis(matrix)


def test_limits():
    model = mle.LogAffineModel.hierarchical((4, 4, 4), [(0, 1), (0, 2), (1, 2)])
    with pytest.raises(TooLargeError, match="limit of 200 moves; raise max_moves"):
        model.markov_basis(max_moves=200)
    with pytest.raises(TooLargeError, match="raise max_seconds"):
        model.markov_basis(max_seconds=0.01)
    with pytest.raises(TooLargeError, match="max_moves"):
        mle.LogAffineModel.independence((100, 100)).markov_basis()
    with pytest.raises(TooLargeError, match="at most 2,500 cells"):
        mle.LogAffineModel.independence((30, 30, 30)).markov_basis()


def test_a_long_reduction_gives_the_same_in_its_own_process(monkeypatch):
    kernel = mle.integer_kernel([[3, 5, 7, 11]])
    monkeypatch.setattr("crnfast.mle.normal_forms.MOST_UNINTERRUPTED_WORK", 500)
    assert (mle.integer_kernel([[3, 5, 7, 11]]) == kernel).all()


@pytest.mark.parametrize(
    "call",
    [
        "hierarchical((5, 5, 5), [(0, 1), (0, 2), (1, 2)]).markov_basis()",
        "independence((35, 35)).integer_kernel",
    ],
)
def test_ctrl_c(interrupted, call):
    assert b"KeyboardInterrupt" in interrupted(f"cf.mle.LogAffineModel.{call}")
