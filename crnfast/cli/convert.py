"""`crnfast convert`: a model as a BioNetGen network."""

import argparse
import sys
from pathlib import Path

from crnfast.cli.rule_options import add_bounds, network_of
from crnfast.errors import ArgumentError
from crnfast.io import load
from crnfast.io.net_writer import NetWriter, write_net
from crnfast.tables import check_destination


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a .bngl or .net file")
    outputs = parser.add_mutually_exclusive_group()
    outputs.add_argument(
        "target", nargs="?", metavar="FILE", help="the .net file; by default standard output"
    )
    outputs.add_argument("-o", "--output", metavar="FILE", help="the same")
    add_bounds(parser)


def run(args: argparse.Namespace) -> None:
    output = args.target or args.output or "-"
    if output != "-":
        if Path(output).suffix.lower() != ".net":
            raise ArgumentError(f"only BioNetGen networks can be written, so {output} must end in .net")
        check_destination(output, args.model)
    network = network_of(load(args.model), args)
    if output == "-":
        d = network.definition
        sys.stdout.write(NetWriter(d).text(d.parameters, d.initial))
    else:
        write_net(network, output)
