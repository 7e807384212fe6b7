"""`crnfast convert`: a model as a BioNetGen network or as SBML."""

import argparse
import sys
from pathlib import Path

from crnfast.cli.rule_options import add_bounds, network_of
from crnfast.errors import ArgumentError
from crnfast.io import SBML_SUFFIXES, load
from crnfast.io.net_writer import NetWriter, write_net
from crnfast.io.sbml.writer import sbml_text, write_sbml
from crnfast.tables import check_destination

FORMATS = {".net": "net", **dict.fromkeys(SBML_SUFFIXES, "sbml")}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a .bngl, .net, SBML or Antimony file")
    outputs = parser.add_mutually_exclusive_group()
    outputs.add_argument(
        "target", nargs="?", metavar="FILE", help="a .net, .xml or .sbml file; by default standard output"
    )
    outputs.add_argument("-o", "--output", metavar="FILE", help="the same")
    parser.add_argument("--to", choices=("net", "sbml"), help="the format; by default that of FILE, or net")
    add_bounds(parser)


def run(args: argparse.Namespace) -> None:
    output = args.target or args.output or "-"
    kind = args.to or "net"
    if output != "-":
        kind = FORMATS.get(Path(output).suffix.lower(), "")
        if not kind:
            raise ArgumentError(f"{output} must end in .net, or for SBML in .xml or .sbml")
        if args.to not in (None, kind):
            raise ArgumentError(f"--to {args.to} does not fit the name {output}")
        check_destination(output, args.model)
    network = network_of(load(args.model), args)
    if output != "-":
        (write_net if kind == "net" else write_sbml)(network, output)
    elif kind == "sbml":
        sys.stdout.buffer.write(sbml_text(network).encode())
    else:
        d = network.definition
        sys.stdout.write(NetWriter(d).text(d.parameters, d.initial))
