"""A network as lists, dicts, text and numbers, for files that carry their model with them."""

from typing import Any

import numpy as np

from crnfast.expr import parse, to_text
from crnfast.model.definition import MAX_ORDER, Definition, Law, Placement, Terms
from crnfast.model.network import Network

_NAMED = ("parameters", "observables", "functions")


def to_plain(network: Network) -> dict[str, Any]:
    d = network.definition
    return {
        "species": d.species,
        "fixed": [int(species) for species in d.fixed],
        "initial": [*map(to_text, d.initial)],
        **{field: {name: to_text(tree) for name, tree in getattr(d, field).items()} for field in _NAMED},
        "reactions": network.reaction_names,
        "terms": [array.tolist() for array in d.terms],
        "rates": [*map(to_text, d.rates)],
        "rate_index": d.rate_index.tolist(),
        "laws": [(to_text(law.expression), law.whole) for law in d.laws],
        "law_index": None if d.law_index is None else d.law_index.tolist(),
        "molecules_per_unit": d.molecules_per_unit,
        "stands_for_rules": d.stands_for_rules,
        "placements": {name: (to_text(size), *kinds) for name, (size, *kinds) in d.placements.items()},
        "starts": dict(d.starts),
    }


def from_plain(plain: dict[str, Any]) -> Network:
    """Raises ValueError, TypeError or LookupError if the parts do not fit together."""
    n_species, n_reactions, n_laws = len(plain["species"]), len(plain["reactions"]), len(plain["laws"])
    start, species, amount = plain["terms"]
    if start != sorted(start) or len(amount) != len(species):
        raise ValueError("the terms of its reactions are out of order")
    return Network.from_definition(
        Definition(
            species=tuple(plain["species"]),
            fixed=tuple(plain["fixed"]),
            initial=tuple(map(parse, plain["initial"])),
            terms=Terms(
                _integers(start, n_reactions + 1, 0, len(species) + 1),
                _integers(species, len(species), 0, n_species),
                _integers(amount, len(species), -MAX_ORDER, 2**31),
            ),
            rates=tuple(map(parse, plain["rates"])),
            rate_index=_integers(plain["rate_index"], n_reactions, 0, len(plain["rates"])),
            naming=tuple(plain["reactions"]),
            laws=tuple(Law(parse(text), whole) for text, whole in plain["laws"]),
            law_index=_integers(plain["law_index"], n_reactions, -1, n_laws) if n_laws else None,
            molecules_per_unit=plain["molecules_per_unit"],
            stands_for_rules=plain["stands_for_rules"],
            placements={
                name: Placement(parse(size), *kinds)
                for name, (size, *kinds) in plain.get("placements", {}).items()
            },
            starts=plain.get("starts", {}),
            **{field: {name: parse(text) for name, text in plain[field].items()} for field in _NAMED},  # type: ignore[arg-type]
        )
    )


def _integers(values: list[int], length: int, least: int, end: int) -> Any:
    """Kernels trust these as indices."""
    if len(values) != length or not all(least <= value < end for value in values):
        raise ValueError("the arrays of its model do not fit together")
    return np.array(values, np.int32)
