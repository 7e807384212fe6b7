"""What the commands on a trace's windows share."""

import argparse
import sys
from typing import Any

from crnfast.cli.numbers import whole
from crnfast.cli.output import check_output
from crnfast.errors import ArgumentError
from crnfast.io import MODEL_SUFFIXES
from crnfast.tables import write_table
from crnfast.trace import Trace, read_trace
from crnfast.trace.keys import VIEWS, View

DEFAULT_ROWS = 20


def add_window_options(parser: argparse.ArgumentParser, view: View) -> None:
    parser.add_argument("file", metavar="FILE", help="a trace file or an event history")
    parser.add_argument(
        "--view",
        choices=VIEWS,
        default=view,
        help="compare events by order, by number of each type, or by presence (default: %(default)s)",
    )
    parser.add_argument(
        "--stride",
        type=_stride,
        default=1,
        metavar="S",
        help="start a window every S events (default: 1), or 'tile' for its length",
    )
    parser.add_argument("--by-rule", action="store_true", help="label each event by the rule that made it")
    parser.add_argument(
        "--top",
        type=_n_rows,
        metavar="K",
        help=f"give the first K rows, or 'all' (default: {DEFAULT_ROWS}, or all with -o)",
    )
    parser.add_argument("--threads", type=whole, metavar="T", help="default: the usable cores")
    parser.add_argument("-o", "--output", metavar="TABLE", help="write the table to this CSV or TSV file")


def load_trace(args: argparse.Namespace, file: str | None = None) -> Trace:
    file = args.file if file is None else file
    check_output(args, file)
    if file.lower().endswith(MODEL_SUFFIXES):
        raise ArgumentError(f"{file} is a model; record a trace of it with crnfast simulate --trace")
    trace = read_trace(file)
    if not trace.complete:
        print(f"{file} is incomplete; using its {len(trace):,} whole events.", file=sys.stderr)
    return trace.by_rule() if args.by_rule else trace


def rows_wanted(args: argparse.Namespace) -> int | None:
    top: int | None = args.top
    return DEFAULT_ROWS if top is None and args.output is None else top


def show(summary: str, columns: dict[str, Any], n_rows: int, args: argparse.Namespace) -> None:
    """Gives the summary on standard error, so that standard output is only the table."""
    print(summary, file=sys.stderr)
    write_table(columns, args.output)
    if (n_shown := len(next(iter(columns.values())))) < n_rows:
        print(f"These are the first {n_shown:,} of {n_rows:,} rows; --top gives more.", file=sys.stderr)


def _stride(text: str) -> int | str:
    return text if text == "tile" else whole(text)


def _n_rows(text: str) -> int:
    if text == "all":
        return sys.maxsize
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"give a number of rows or 'all', not {text!r}")
    return int(text)
