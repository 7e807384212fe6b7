"""The options that set the values with which a run starts."""

import argparse

from crnfast.cli.numbers import assignment
from crnfast.stochastic.rounding import ROUNDINGS


def add_values(group: argparse._ArgumentGroup) -> None:
    for option in ("--parameters", "--initial"):
        group.add_argument(
            option, type=assignment, nargs="+", action="extend", default=[], metavar="NAME=VALUE"
        )
    group.add_argument("--scale", type=float, metavar="N", help="molecules per unit of the model's amounts")
    group.add_argument("--rounding", choices=ROUNDINGS, help="accept initial amounts far from whole numbers")
