"""The options that commands share for their output."""

import argparse
from pathlib import Path

from crnfast.errors import ArgumentError
from crnfast.io import MODEL_SUFFIXES
from crnfast.tables import check_destination

NOT_TABLES = (".arrow", ".gz", ".ods", ".parquet", ".xls", ".xlsx", ".zip", *MODEL_SUFFIXES)


def add_columns(table: argparse._ArgumentGroup) -> None:
    """The options that choose a table's outputs, and their units."""
    table.add_argument(
        "--outputs",
        nargs="+",
        action="extend",
        metavar="NAME",
        help="default: the observables, and the species if there are none or the model is SBML",
    )
    table.add_argument("--species", action="store_true", help="add a column for every species")
    units = table.add_mutually_exclusive_group()
    for name, value in (("amounts", True), ("concentrations", False)):
        units.add_argument(
            f"--{name}", dest="amounts", action="store_const", const=value, help=f"SBML species as {name}"
        )


def check_output(args: argparse.Namespace, *other_files: str | None) -> None:
    """Refuses a bad `-o` before any work, and takes "-" for standard output."""
    if args.output == "-":
        args.output = None
    check_destination(args.output, *other_files)
    if args.output is not None and Path(args.output).suffix.lower() in NOT_TABLES:
        raise ArgumentError(f"-o writes a text table, which {args.output} would not be; name it .csv or .tsv")
