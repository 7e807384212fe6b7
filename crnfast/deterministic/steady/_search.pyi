from threading import Event

from numpy.typing import ArrayLike

from crnfast.deterministic._sparse_lu import Pattern
from crnfast.model._kinetics import Jacobian, Kinetics, SparseMap
from crnfast.model.definition import Floats, Ints
from crnfast.model.values import Values

STABLE: int
UNPROVEN: int
ROOT: int
UPSTREAM: int
SINGULAR: int
DIVERGING: int
DOUBTFUL: int
UNSETTLED: int
INVALID: int
WATCH_NOTHING: int
WATCH_CALM: int
WATCH_DRIFT: int

class Equations:
    def __init__(
        self,
        kinetics: Kinetics,
        jacobian: Jacobian,
        balances: SparseMap,
        totals: SparseMap,
        assembly: SparseMap,
        pattern: Pattern,
        diagonal: Ints,
    ) -> None: ...

class Search:
    values: Values
    states: Floats
    outcomes: Ints
    iterations: Ints
    residuals: Floats
    history: list[float] | None
    damping: Floats | None
    ended: Event | None
    def __init__(self, equations: Equations, values: Values, n_rows: int) -> None: ...
    def newton(
        self,
        rows: ArrayLike | None = None,
        guesses: Floats | None = None,
        certify: bool = False,
        eased: bool = False,
    ) -> int: ...
    def certify(self, roots: Floats) -> int: ...
    def follow(self, rows: ArrayLike | None, watch: int, tolerance: float, most_steps: int) -> int: ...
