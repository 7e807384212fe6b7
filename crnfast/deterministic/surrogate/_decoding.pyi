from crnfast.model.definition import Floats

def decode(
    targets: Floats, states: Floats, powers: Floats, units: Floats, scale: Floats, least: Floats, most: Floats
) -> None: ...
