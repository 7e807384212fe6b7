"""`crnfast info`: what a model holds."""

import argparse
from collections import Counter
from collections.abc import Iterator, Mapping

import numpy as np

from crnfast.errors import ArgumentError
from crnfast.expr import names_in, to_text
from crnfast.expr.text import shortened
from crnfast.io import load
from crnfast.model import Network
from crnfast.tables import printable, write_table
from crnfast.tables.writing import Column

TABLES = {
    "reactions": "list a model's reactions",
    "species": "list a model's species",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a model (.net)")
    tables = parser.add_mutually_exclusive_group()
    for name, summary in TABLES.items():
        tables.add_argument(f"--{name}", dest="table", action="store_const", const=name, help=summary)
    parser.add_argument("-o", "--output", metavar="FILE", help="write that list to this CSV file")


def run(args: argparse.Namespace) -> None:
    if args.table is None and args.output is not None:
        raise ArgumentError("-o saves a list; choose --reactions or --species")
    model = load(args.file)
    if args.table is None:
        for line in _describe_model(model):
            print(printable(line))
    else:
        write_table(_reactions(model) if args.table == "reactions" else _species(model), args.output)


def _describe_model(model: Network) -> Iterator[str]:
    orders = np.bincount(np.diff(model.arrays.reactant_start))
    rules = Counter(model.reaction_rules or ())
    yield from _aligned(
        {
            "species": f"{len(model.species):,}" + (f" ({len(model.fixed):,} fixed)" if model.fixed else ""),
            "reactions": f"{len(model.reaction_names):,}",
            **{f"  of order {order}": f"{count:,}" for order, count in enumerate(orders) if count},
            "rules": f"{len(rules):,}" if rules else "not recorded",
            "parameters": f"{len(model.parameters):,}",
            "observables": f"{len(model.observables):,}",
        }
    )
    yield from _section("Reactions of each rule", {rule: f"{count:,}" for rule, count in rules.items()})
    parameters = {name: f"{value:.8g}" for name, value in model.parameters.items()}
    for name, tree in model.definition.parameters.items():
        if names_in(tree):
            parameters[name] += f" = {shortened(to_text(tree))}"
    yield from _section("Parameters", parameters)
    yield from _section("Observables", {name: shortened(text) for name, text in model.observables.items()})


def _reactions(model: Network) -> dict[str, Column]:
    reactions = list(model.reactions)
    return {
        **_identities(model.reaction_names, model.reaction_rules),
        "rate": model.values().rates,
        "expression": [str(reaction.rate) for reaction in reactions],
        "equation": [reaction.equation for reaction in reactions],
    }


def _species(model: Network) -> dict[str, Column]:
    fixed = set(model.fixed)
    return {
        **_identities(model.species),
        "initial": model.values().initial,
        "fixed": ["yes" if name in fixed else "no" for name in model.species],
    }


def _identities(names: tuple[str, ...], rules: tuple[str, ...] | None = None) -> dict[str, Column]:
    return {"id": range(len(names)), "name": names, **({"rule": rules} if rules else {})}


def _section(title: str, rows: Mapping[str, str]) -> Iterator[str]:
    if rows:
        yield from ("", title)
        yield from (f"  {line}" for line in _aligned(rows))


def _aligned(rows: Mapping[str, str]) -> Iterator[str]:
    width = max(map(len, rows))
    return (f"{name:{width}}  {text}" for name, text in rows.items())
