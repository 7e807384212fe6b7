"""`crnfast query`: what follows, or precedes, a pattern of events."""

import argparse

import numpy as np

from crnfast.causal.conditions import at_least
from crnfast.causal.queries import DIRECTIONS, query
from crnfast.cli.window_options import add_window_options, load_trace, rows_wanted, show


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--at-least", type=int, required=True, metavar="F", help="select windows with F or more events..."
    )
    parser.add_argument(
        "--of",
        nargs="+",
        action="extend",
        required=True,
        metavar="NAME",
        help="...of these events, rules or ids",
    )
    parser.add_argument("--before", type=int, required=True, metavar="N1", help="events in the earlier part")
    parser.add_argument("--after", type=int, required=True, metavar="N2", help="events in the later part")
    parser.add_argument(
        "--direction",
        choices=DIRECTIONS,
        default="causal",
        help="causal selects by the earlier part, anti-causal by the later (default: causal)",
    )
    parser.add_argument(
        "--exclusive", action="store_true", help="keep only windows whose response no unselected window has"
    )
    add_window_options(parser, view="multiset")


def run(args: argparse.Namespace) -> None:
    answer = query(
        load_trace(args),
        at_least(args.at_least, args.of),
        before=args.before,
        after=args.after,
        direction=args.direction,
        view=args.view,
        stride=args.stride,
    )
    if args.exclusive:
        answer = answer.exclusive
    n_rows = 0 if answer.maximum is None else int(np.count_nonzero(answer.maximum))
    show(answer.summary(), answer.to_columns(rows_wanted(args)), n_rows, args)
