"""`crnfast query`: what follows, or precedes, a pattern of events."""

import argparse
import operator
from functools import reduce
from typing import Any

import numpy as np

from crnfast.causal.conditions import Condition, at_least, at_most, contains
from crnfast.causal.parsing import EXAMPLE, parse_condition
from crnfast.causal.plan import DIRECTIONS
from crnfast.causal.queries import Query, query
from crnfast.causal.shuffling import SHUFFLES
from crnfast.cli.numbers import whole
from crnfast.cli.window_options import add_window_options, load_trace, rows_wanted, show
from crnfast.errors import ArgumentError
from crnfast.trace.keys import VIEWS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--before", type=whole, required=True, metavar="N1", help="events in the earlier part"
    )
    parser.add_argument("--after", type=whole, required=True, metavar="N2", help="events in the later part")
    parser.add_argument("--gap", type=whole, default=0, metavar="G", help="events to skip between the parts")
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
    parser.add_argument("more", nargs="*", default=[], metavar="FILE", help="more traces of the same model")
    parser.add_argument("--before-view", choices=VIEWS, help="another view for the earlier part")
    parser.add_argument("--after-view", choices=VIEWS, help="another view for the later part")

    add = parser.add_argument_group(
        "conditions", "A window is selected if it meets all that are given."
    ).add_argument
    add("--at-least", type=whole, action="append", default=[], metavar="F", help="F or more events...")
    add("--at-most", type=whole, action="append", default=[], metavar="F", help="F or fewer events...")
    add("--of", nargs="+", action="extend", metavar="NAME", help="...of these events, rules or ids")
    add(
        "--contains",
        nargs="+",
        action="append",
        default=[],
        metavar="NAME",
        help="these events, in this order",
    )
    add("--where", action="append", default=[], metavar="TEXT", help=f"any condition, such as '{EXAMPLE}'")

    add = parser.add_argument_group("baseline").add_argument
    add("--baseline", action="store_true", help="test each event type's count against shuffled traces")
    add(
        "--shuffle",
        choices=SHUFFLES,
        help="shuffle locally, which allows for drift (default), or the whole trace",
    )
    add("--reach", type=whole, metavar="L", help="how many events on each side of a window are local")
    add("--shuffles", type=whole, metavar="K", help="shuffles to draw for the fractions (default: 20)")
    add("--seed", type=whole, help="the seed of those shuffles (default: 0)")


def run(args: argparse.Namespace) -> None:
    condition = _condition(args)
    answer = query(
        [load_trace(args, file) for file in (args.file, *args.more)],
        condition,
        before=args.before,
        after=args.after,
        gap=args.gap,
        direction=args.direction,
        view=(args.before_view or args.view, args.after_view or args.view),
        stride=args.stride,
        threads=args.threads,
    )
    if args.exclusive:
        answer = answer.exclusive
    options = {name: getattr(args, name) for name in ("shuffle", "reach", "shuffles", "seed")}
    options = {name: value for name, value in options.items() if value is not None}
    if args.baseline or options:
        _show_baseline(answer, options, args)
        return
    n_rows = 0 if answer.maximum is None else int(np.count_nonzero(answer.maximum))
    show(answer.summary(), answer.to_columns(rows_wanted(args)), n_rows, args)


def _condition(args: argparse.Namespace) -> Condition:
    if bool(args.of) != bool(args.at_least or args.at_most):
        raise ArgumentError("--at-least and --at-most go with --of, which names the events to count")
    if len(args.at_least) > 1 or len(args.at_most) > 1:
        raise ArgumentError("--at-least and --at-most each count all of --of, once; use --where for more")
    conditions = [
        *(at_least(count, args.of) for count in args.at_least),
        *(at_most(count, args.of) for count in args.at_most),
        *map(contains, args.contains),
        *map(parse_condition, args.where),
    ]
    if not conditions:
        raise ArgumentError("give a condition: --at-least or --at-most with --of, --contains or --where")
    return reduce(operator.and_, conditions)


def _show_baseline(answer: Query, options: dict[str, Any], args: argparse.Namespace) -> None:
    baseline = answer.baseline(**options)
    ids = baseline.ranking[: rows_wanted(args)]
    columns = baseline.to_columns(len(ids))
    columns["minimum"], columns["maximum"] = (
        ids if each is None else each[ids] for each in (answer.minimum, answer.maximum)
    )
    lines = [
        answer.overview(),
        baseline.fractions_in_words() if answer.n_selected else "",
        baseline.summary(),
    ]
    show("\n".join(filter(None, lines)), columns, len(baseline.ranking), args)
