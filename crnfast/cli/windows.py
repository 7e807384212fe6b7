"""`crnfast windows`: the commonest windows of a trace."""

import argparse

from crnfast.cli.numbers import whole
from crnfast.cli.window_options import add_window_options, load_trace, rows_wanted, show


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-n", type=whole, required=True, help="the number of events in a window")
    add_window_options(parser, view="sequence")


def run(args: argparse.Namespace) -> None:
    trace = load_trace(args)
    histogram = trace.histogram(args.n, view=args.view, stride=args.stride, threads=args.threads)
    summary = f"{histogram.summary()}; the trace has {len(trace):,}."
    show(summary, histogram.to_columns(rows_wanted(args)), len(histogram), args)
