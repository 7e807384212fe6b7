from crnfast.expr import Tape
from crnfast.model.definition import Floats, Ints
from crnfast.model.values import Values

class PlainOverrides:
    def __init__(
        self,
        tape: Tape,
        inputs: Floats,
        sources: Ints,
        factors: Floats | None,
        ids: dict[str, int],
        amounts_start: int,
        kind: type[Values],
    ) -> None: ...
    def __call__(self, overrides: object) -> Values | None: ...
