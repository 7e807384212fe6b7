"""FLINT's normal forms of integer matrices, as arrays of Python's integers."""

import pickle
import sys
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from crnfast.errors import TooLargeError

# In operations on bits. About here LLL, the slowest of the forms, takes a second.
MOST_UNINTERRUPTED_WORK = 3e8

# Nothing interrupts FLINT, so a long call gets a process of its own, which Ctrl-C can end.
PROGRAM = """
import pickle, sys
sys.path[:] = pickle.load(sys.stdin.buffer)
function, *arguments = pickle.load(sys.stdin.buffer)
pickle.dump(function(*arguments), sys.stdout.buffer)
"""


def normal_form(form: Literal["hnf", "lll", "nullspace", "rref"], matrix: NDArray[Any]) -> Any:
    """The results of that method of `flint.fmpz_mat`: a matrix, or a matrix and some numbers."""
    bits = int(np.abs(matrix).max(initial=0)).bit_length()
    if matrix.size * min(matrix.shape) * (8 + bits) <= MOST_UNINTERRUPTED_WORK:
        return _computed(form, matrix)
    import subprocess

    request = pickle.dumps(sys.path) + pickle.dumps((_computed, form, matrix))
    child = subprocess.run([sys.executable, "-P", "-c", PROGRAM], input=request, capture_output=True)
    if child.returncode:
        cause = child.stderr.decode(errors="replace").strip().rpartition("\n")[2] or "its process was killed"
        raise TooLargeError(
            f"reducing a matrix of shape {matrix.shape} failed ({cause}); use a smaller design"
        )
    return pickle.loads(child.stdout)


def _computed(form: str, matrix: NDArray[Any]) -> Any:
    from flint import fmpz_mat

    result = getattr(fmpz_mat(*matrix.shape, matrix.ravel().tolist()), form)()
    return (_array(result[0]), *map(int, result[1:])) if isinstance(result, tuple) else _array(result)


def _array(matrix: Any) -> NDArray[Any]:
    return np.array(list(map(int, matrix.entries())), object).reshape(matrix.nrows(), matrix.ncols())
