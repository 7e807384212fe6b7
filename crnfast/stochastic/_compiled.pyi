from crnfast.model.definition import Arrays
from crnfast.stochastic.kinetics import Laws

class CompiledNetwork:
    def __init__(self, n_species: int, arrays: Arrays, laws: Laws | None) -> None: ...
