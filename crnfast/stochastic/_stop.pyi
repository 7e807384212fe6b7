from crnfast.expr import Tape
from crnfast.stochastic._compiled import CompiledNetwork

class Condition:
    def __init__(self, tape: Tape, compiled: CompiledNetwork) -> None: ...

class Watch:
    def __init__(self, condition: Condition) -> None: ...
