from typing import Any

from crnfast.deterministic._events import Events
from crnfast.deterministic._system import System
from crnfast.deterministic.switches import Switches
from crnfast.model.definition import Floats
from crnfast.results.outputs import Outputs

class Course:
    time: float
    n_steps: int
    n_sampled: int
    system: Any
    bad_flux: tuple[int, float, float] | None
    def __init__(
        self,
        system: System,
        switches: Switches,
        t_start: float,
        t_end: float,
        max_steps: int,
        times: Floats,
        table: Floats,
        outputs: Outputs,
        events: Events | None,
    ) -> None: ...
    def use(self, system: System) -> None: ...
    def take_turn(self) -> str: ...
