from crnfast.model.definition import Arrays

class CompiledNetwork:
    def __init__(self, n_species: int, arrays: Arrays) -> None: ...
