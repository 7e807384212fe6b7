"""`crnfast simulate`: samples go out as a table, and a summary goes to standard error."""

import argparse
import sys
import time
from decimal import Decimal

from crnfast.io import load
from crnfast.stochastic import simulate
from crnfast.stochastic._run import METHODS
from crnfast.stochastic.rounding import ROUNDINGS
from crnfast.tables import write_table

ENDINGS = {
    "t_end": "reached the end time",
    "max_events": "reached the limit on events",
    "stop_when": "the stop condition holds",
    "exhausted": "no reaction can fire",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", help="a BioNetGen .net file")
    end = parser.add_argument_group("when to end (give at least one)")
    end.add_argument("--t-end", type=float, metavar="T")
    end.add_argument("--max-events", type=_whole, metavar="N")
    end.add_argument("--stop-when", metavar="CONDITION", help="such as 'I == 0'")
    end.add_argument("--times", type=float, nargs="+", metavar="T", help="sample at these times")

    table = parser.add_argument_group("the table of samples")
    table.add_argument("--n-points", type=_whole, metavar="N", help="evenly spaced samples (default: 101)")
    table.add_argument(
        "--outputs",
        nargs="+",
        metavar="NAME",
        help="default: the observables, or the species if there are none",
    )
    table.add_argument("--species", action="store_true", help="add a column for every species")
    table.add_argument(
        "-o", "--output", metavar="FILE", help="a .csv or .tsv file (default: standard output)"
    )

    trace = parser.add_argument_group("the trace of events")
    trace.add_argument("--trace", metavar="FILE", help="record every event in this .arrow file")
    trace.add_argument(
        "--trace-times", action=argparse.BooleanOptionalAction, default=True, help="keep event times"
    )
    trace.add_argument("--trace-from", type=float, metavar="T", help="record only the events after this time")

    run = parser.add_argument_group("the run")
    run.add_argument("--seed", type=_whole, help="default: a new one, which is reported")
    run.add_argument("--run", type=_whole, default=0, help="which of the seed's independent runs")
    run.add_argument("--method", choices=METHODS, default="auto")
    run.add_argument("--t-start", type=float, metavar="T")
    for option in ("--parameters", "--initial"):
        run.add_argument(
            option, type=_assignment, nargs="+", action="extend", default=[], metavar="NAME=VALUE"
        )
    run.add_argument("--scale", type=float, metavar="N", help="molecules per unit of the model's amounts")
    run.add_argument("--rounding", choices=ROUNDINGS, help="accept initial amounts far from whole numbers")


def run(args: argparse.Namespace) -> None:
    model = load(args.model)
    if args.scale is not None:
        model = model.scaled(args.scale)
    outputs = args.outputs or list(model.observables)
    if args.species or not outputs:
        outputs = list(dict.fromkeys([*outputs, *model.species]))
    began = time.perf_counter()
    result = simulate(
        model,
        args.t_end,
        times=args.times,
        n_points=args.n_points,
        max_events=args.max_events,
        stop_when=args.stop_when,
        seed=args.seed,
        run=args.run,
        method=args.method,
        trace=False if args.trace is None else args.trace,
        trace_times=args.trace_times,
        trace_from=args.trace_from,
        parameters=dict(args.parameters),
        initial=dict(args.initial),
        t_start=args.t_start,
        outputs=outputs,
        rounding=args.rounding,
    )
    print(
        f"{result.n_events:,} events in {time.perf_counter() - began:.2f} s with seed {result.seed}; "
        f"ended at time {result.t_final:g}: {ENDINGS[result.status]}",
        file=sys.stderr,
    )
    write_table({"time": result.times, **dict(zip(result.names, result.values.T, strict=True))}, args.output)


def _whole(text: str) -> int:
    """Reads 1000000 and 1e6 alike, and a long seed exactly."""
    try:
        number = Decimal(text)
        if abs(number) < 10**30 and number == int(number):
            return int(number)
    except ArithmeticError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a whole number")


def _assignment(text: str) -> tuple[str, float]:
    name, _, value = text.rpartition("=")
    try:
        if name:
            return name.strip(), float(value)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not of the form NAME=NUMBER")
