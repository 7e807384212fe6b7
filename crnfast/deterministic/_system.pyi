from crnfast.deterministic._tolerance import Tolerance
from crnfast.model import Values
from crnfast.model._kinetics import Jacobian, Kinetics
from crnfast.model.definition import Floats

class System:
    def __init__(
        self, kinetics: Kinetics, jacobian: Jacobian, values: Values, state: Floats, tolerance: Tolerance
    ) -> None: ...
