"""`crnfast run`: the actions of a BNGL file."""

import argparse
from collections import Counter

from crnfast.actions import run_actions
from crnfast.cli.rule_options import add_limits, add_molecularity
from crnfast.errors import ArgumentError
from crnfast.io import load
from crnfast.rules import RuleModel
from crnfast.tables import printable

MOST_LISTED_PER_FOLDER = 30


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a .bngl file")
    parser.add_argument(
        "-o", "--output", "--outdir", default=".", metavar="FOLDER", help="where to write; by default here"
    )
    parser.add_argument("--seed", type=int, help="fixes the stochastic runs that have no seed in the file")
    add_molecularity(parser)
    add_limits(parser)


def run(args: argparse.Namespace) -> None:
    model = load(args.model, molecularity=args.molecularity)
    if not isinstance(model, RuleModel) or not model.definition.actions:
        raise ArgumentError(f"{args.model} has no actions; use crnfast simulate or crnfast convert")
    files = run_actions(
        model, args.output, seed=args.seed, max_species=args.max_species, max_size=args.max_size
    )
    sizes = Counter(file.parent for file in files)
    lines = [
        str(file)
        if sizes[file.parent] <= MOST_LISTED_PER_FOLDER
        else f"{file.parent}/ ({sizes[file.parent]:,} files)"
        for file in files
    ]
    for line in dict.fromkeys(lines):
        print(printable(line))
