"""`crnfast info`: what a model or a trace holds."""

import argparse
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np

from crnfast.cli.output import check_output
from crnfast.errors import ArgumentError
from crnfast.expr import names_in, to_text
from crnfast.expr.text import shortened
from crnfast.io import MODEL_SUFFIXES, load
from crnfast.model import Network
from crnfast.tables import printable, write_table
from crnfast.tables.writing import Column
from crnfast.trace import Trace, read_trace

COMMONEST_SHOWN = 10
TABLES = {
    "reactions": "list a model's reactions",
    "species": "list a model's species",
    "counts": "list how often each of a trace's event types fired",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a model (.net) or a trace")
    tables = parser.add_mutually_exclusive_group()
    for name, summary in TABLES.items():
        tables.add_argument(f"--{name}", dest="table", action="store_const", const=name, help=summary)
    parser.add_argument("-o", "--output", metavar="FILE", help="write that list to this CSV file")


def run(args: argparse.Namespace) -> None:
    is_model = Path(args.file).suffix.lower() in MODEL_SUFFIXES
    if args.table is None and args.output is not None:
        raise ArgumentError("-o saves a list; choose --reactions, --species or --counts")
    if args.table is not None and is_model == (args.table == "counts"):
        raise ArgumentError(
            f"--{args.table} needs {'a trace' if is_model else 'a .net model'}, not {args.file}"
        )
    check_output(args, args.file)
    if args.table == "reactions":
        write_table(_reactions(load(args.file)), args.output)
    elif args.table == "species":
        write_table(_species(load(args.file)), args.output)
    elif args.table == "counts":
        write_table(_counts(read_trace(args.file)), args.output)
    else:
        for line in _describe_model(load(args.file)) if is_model else _describe_trace(read_trace(args.file)):
            print(printable(line))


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


def _describe_trace(trace: Trace) -> Iterator[str]:
    counts = trace.counts
    facts = {
        "events": f"{len(trace):,}",
        "event types": f"{trace.n_types:,} ({np.count_nonzero(counts):,} fired)",
        "rules": trace.rules and f"{len(set(trace.rules)):,}",
        "blocks": None if trace.block_starts is None else f"{len(trace.block_starts):,}",
        "event times": "recorded" if trace.has_times else "not recorded",
        "start time": trace.t_start,
        "end time": trace.t_end,
        "complete": "yes" if trace.complete else "no: the recording was interrupted",
        "stopped by": trace.status,
        "method": trace.method,
        "seed": trace.seed,
        "run": trace.run,
    }
    yield from _aligned({name: str(fact) for name, fact in facts.items() if fact is not None})
    yield from _section("Parameters", {name: f"{value:.8g}" for name, value in trace.parameters.items()})
    commonest = [i for i in np.argsort(-counts, kind="stable")[:COMMONEST_SHOWN] if counts[i]]
    width = len(f"{counts.max(initial=0):,}")
    shares = {trace.names[i]: f"{counts[i]:{width},}  {counts[i] / len(trace):6.1%}" for i in commonest}
    yield from _section("Commonest events (--counts lists all)", shares)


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


def _counts(trace: Trace) -> dict[str, Column]:
    return {**_identities(trace.names, trace.rules), "count": trace.counts}


def _identities(names: tuple[str, ...], rules: tuple[str, ...] | None = None) -> dict[str, Column]:
    return {"id": range(len(names)), "name": names, **({"rule": rules} if rules else {})}


def _section(title: str, rows: Mapping[str, str]) -> Iterator[str]:
    if rows:
        yield from ("", title)
        yield from (f"  {line}" for line in _aligned(rows))


def _aligned(rows: Mapping[str, str]) -> Iterator[str]:
    width = max(map(len, rows))
    return (f"{name:{width}}  {text}" for name, text in rows.items())
