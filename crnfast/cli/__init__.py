"""The `crnfast` command. Each subcommand is a module with `add_arguments(parser)` and `run(args)`."""

import argparse
import importlib
import os
import signal
import sys
import warnings
from collections.abc import Sequence

from crnfast._runtime.progress import show_progress
from crnfast._runtime.version import VERSION
from crnfast.errors import Error
from crnfast.tables import printable

COMMANDS = {
    "report": "analyse a model or a trace, and write one page of findings",
    "simulate": "simulate a model exactly, and optionally record every event",
    "windows": "count the n-tuples of events in a trace",
    "query": "ask what follows, or precedes, a pattern of events",
    "steady": "find steady states, for one condition or a table of them",
    "run": "carry out the actions of a BNGL file",
    "convert": "write a model in another format",
    "info": "describe a model or a trace",
    "mle": "fit a log-affine model to counts, and test the fit",
    "infer": "infer reactions from the time series of several experiments",
}


def main(argv: Sequence[str] | None = None) -> int:
    """Runs one command and returns its exit status."""
    try:
        args = _parse(sys.argv[1:] if argv is None else argv)
        with show_progress(), warnings.catch_warnings():
            warnings.showwarning = _show_warning
            args.command_function(args)
        print(end="", flush=True)  # Unlike sys.stdout.flush, this allows for a closed standard output.
    except BrokenPipeError:
        # The reader, such as `head`, has all it wants. Keep the flush at exit from failing too.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except (Error, OSError, MemoryError, UnicodeEncodeError) as error:
        print(f"crnfast: error: {printable(str(error)) or 'out of memory'}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("crnfast: interrupted", file=sys.stderr)
        return 128 + signal.SIGINT
    return 0


def _show_warning(message: Warning | str, *_: object, **__: object) -> None:
    print(f"crnfast: warning: {printable(str(message))}", file=sys.stderr)


def _parse(argv: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="crnfast", description="Simulate reaction networks and study their events."
    )
    parser.add_argument("--version", action="version", version=f"crnfast {VERSION}")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=f"{summary.capitalize()}.")
        # Import only the command that runs, so that start-up stays short.
        if argv and argv[0] == name:
            module = importlib.import_module(f"crnfast.cli.{name}")
            module.add_arguments(command)
            command.set_defaults(command_function=module.run)
    return parser.parse_args(argv)
