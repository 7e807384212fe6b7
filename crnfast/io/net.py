"""BioNetGen's .net files. Their rates already hold the factor of 1/2 for a pair of like reactants."""

import re
from collections.abc import Iterator

import numpy as np

from crnfast.errors import ModelError, UnsupportedError
from crnfast.expr import (
    Chain,
    Expression,
    Name,
    Number,
    TapeBuilder,
    chain,
    names_in,
    parse,
)
from crnfast.expr.text import IDENTIFIER, NUMBER
from crnfast.io._net import scan_reactions
from crnfast.io.blocks import Block, split_blocks
from crnfast.io.net_kinetics import Kinetics
from crnfast.model import Network
from crnfast.model.definition import Definition, Ints, Numbering, Source, Terms

NETWORK_BLOCKS = ("parameters", "functions", "species", "reactions", "groups")
# These describe the rules that the network came from, and add nothing to it.
RULE_BLOCKS = ("compartments", "molecule types", "observables", "energy patterns", "reaction rules")

# For each block of named things: the pattern of an entry, and an example of one.
_ENTRIES = {
    "parameters": (rf"(?:[0-9]+\s+)?({IDENTIFIER})(?:\s*=\s*|\s+)(.+)", "1 k 0.5"),
    "functions": (rf"(?:[0-9]+\s+)?({IDENTIFIER})\s*(?:\([^)]*\))?[\s=]*(.+)", "1 f() 2*k"),
    "species": (r"(?:([0-9]{1,9})\s+)?([^\s0-9`][^\s`]*)\s+(.+)", "1 A(b) 100"),
    "groups": (r"(?:[0-9]+\s+)?([^\s0-9,][^\s,]*)(?:\s+(.+))?", "1 Total 1,2*3"),
}
# Begins a comment at the top of a network that bounds have cut short.
TRUNCATED = "# Truncated by "

_TRUNCATION = re.compile(rf"(?:#.*\n){{0,3}}?{TRUNCATED}(.+)")
_HEADER = re.compile(r"(?:version|setOption|substanceUnits)\s*\(.*\);?")
# The rules that made a reaction, and any words after them.
_RULES = re.compile(r"\s*(?!unit_conversion=)(\w[\w(),-]*)(?:\s+unit_conversion=.*|\s*#.*|(\s.*))?")
_CONVERSION = re.compile(r"unit_conversion=([^\s#]+)")


def read_net(text: str, path: str) -> Definition:
    return _Reader(text, path).read()


class _Reader:
    def __init__(self, text: str, path: str) -> None:
        self.path = path
        self.truncation = _TRUNCATION.match(text)
        self.blocks, outside = split_blocks(text, path)
        self.check_layout(outside)
        self.lines: dict[str, int] = {}
        self.parameter_texts = self.named_texts("parameters")
        function_texts = self.named_texts("functions")
        self.group_texts = self.named_texts("groups")
        self.kinetics = Kinetics(function_texts, self.group_texts, self.lines, self.place)

    def read(self) -> Definition:
        parameters = {
            name: self.kinetics.expression(text, self.lines[name])
            for name, text in self.parameter_texts.items()
        }
        species, fixed, initial = self.species()
        block = self.blocks["reactions"]
        terms, (numbers, lines, tail_index), tails = scan_reactions(
            block.text.encode(), self.path, block.line, len(species)
        )
        self.check_numbers(numbers, lines)
        # Tails are numbered as they first appear, so their running maximum rises at each new one.
        first_uses = np.flatnonzero(np.diff(np.maximum.accumulate(tail_index), prepend=-1))
        labels, conversions = [], {}
        known_rules = set()
        for i, (tail, line) in enumerate(zip(tails, lines[first_uses].tolist(), strict=True)):
            rate, _, comment = tail.partition("#")
            self.kinetics.add_rate(rate.strip(), line)
            rules = _RULES.fullmatch(comment.rstrip())
            labels.append(rules and "+".join(dict.fromkeys(rules[1].split(","))))
            if rules and not rules[2]:
                known_rules.add(labels[-1])
            if conversion := _CONVERSION.search(comment):
                conversions[i] = parse(conversion[1], self.place(line))
        labels = [label if label in known_rules else None for label in labels]
        definition = Definition(
            species=species,
            fixed=fixed,
            initial=initial,
            parameters=parameters,
            observables=self.groups(species),
            terms=Terms(*terms),
            rates=(),
            rate_index=tail_index,
            naming=Numbering(numbers, tuple(labels), tail_index),
            source=Source(self.path, self.lines, lines),
            truncated=self.truncation[1].strip() if self.truncation else "",
        )
        return _follow_volumes(self.kinetics.completed(definition), conversions)

    def place(self, line: int) -> str:
        return f"{self.path}, line {line}"

    def check_layout(self, outside: list[Block]) -> None:
        for stretch in outside:
            for line, entry in stretch.entries():
                if not _HEADER.fullmatch(entry):
                    raise ModelError(
                        f"{self.place(line)}: {entry[:40]!r} stands outside any block; the file is cut short "
                        "or is not a BioNetGen network, unless this is a comment that lacks its #"
                    )
        for name, block in self.blocks.items():
            if name not in NETWORK_BLOCKS + RULE_BLOCKS:
                raise UnsupportedError(f"{self.place(block.line - 1)}: a {name!r} block is not supported")
        for name in ["species", "reactions", *["groups"] * ("observables" in self.blocks)]:
            if name not in self.blocks:
                raise ModelError(
                    f"{self.path} has no {name} block; it is cut short or is not a BioNetGen network"
                )

    def check_numbers(self, numbers: Ints, lines: Ints) -> None:
        """Reaction numbers may have gaps, where lines were taken out, but names need them to be unique."""
        order = np.argsort(numbers, kind="stable")
        repeats = order[1:][np.diff(numbers[order]) == 0]
        if len(repeats):
            raise ModelError(
                f"{self.place(lines[repeats[0]])}: a second reaction {numbers[repeats[0]]}; renumber it"
            )

    def entries(self, block: str) -> Iterator[tuple[int, tuple[str, ...]]]:
        pattern, example = re.compile(_ENTRIES[block][0]), _ENTRIES[block][1]
        for line, entry in self.blocks.get(block, Block("", 0)).entries():
            if not (fields := pattern.fullmatch(entry)):
                raise ModelError(
                    f"{self.place(line)}: cannot read {entry[:60]!r}; {block} look like {example!r}"
                )
            yield line, fields.groups("")

    def declare(self, name: str, line: int) -> str:
        if self.lines.setdefault(name, line) != line:
            raise ModelError(f"{self.place(line)}: {name!r} is also defined on line {self.lines[name]}")
        return name

    def named_texts(self, block: str) -> dict[str, str]:
        return {self.declare(name, line): text for line, (name, text) in self.entries(block)}

    def species(self) -> tuple[tuple[str, ...], tuple[int, ...], tuple[Expression, ...]]:
        names, fixed, initial = [], [], []
        zero = Number(0.0)
        for i, (line, (number, name, amount)) in enumerate(self.entries("species")):
            if number and int(number) != i + 1:
                raise ModelError(f"{self.place(line)}: species {i + 1} must come next, not {number}")
            if "$" in name:
                fixed.append(i)
                name = name.replace("$", "")
            if name in self.group_texts or name in self.parameter_texts:
                name += (
                    "()"  # The same species to BioNetGen, and apart from a group or parameter of its name.
                )
            names.append(self.declare(name, line))
            initial.append(zero if amount == "0" else self.kinetics.expression(amount, line))
        return tuple(names), tuple(fixed), tuple(initial)

    def groups(self, species: tuple[str, ...]) -> dict[str, Expression]:
        names = {str(number): Name(name) for number, name in enumerate(species, 1)}
        weights: dict[str, Number] = {}
        groups = {}
        for group, text in self.group_texts.items():
            members: list[Expression] = []
            for member in text.split(",") if text else ():
                weight, star, number = member.strip().rpartition("*")
                if star and weight not in weights and re.fullmatch(f"-?{NUMBER}", weight):
                    weights[weight] = Number(float(weight))
                if number not in names or (star and weight not in weights):
                    raise ModelError(
                        f"{self.place(self.lines[group])}: {member[:40]!r} is not a species number "
                        f"from 1 to {len(species)}, or a weighted one such as 2*1"
                    )
                name = names[number]
                members.append(Chain(("multiply",), (weights[weight], name)) if star else name)
            groups[group] = chain("add", *members) if members else Number(0.0)
        return groups


def _follow_volumes(definition: Definition, conversions: dict[int, Expression]) -> Definition:
    """Makes rates follow overrides of compartment volumes.

    BioNetGen writes the volume's factor into a rate as a number, and its formula only in a comment.
    Multiplying by the formula over its default value leaves the default rate exactly as written.
    """
    known = definition.parameters.keys()
    formulas = {i: tree for i, tree in conversions.items() if names_in(tree) and known >= set(names_in(tree))}
    if not formulas:
        return definition
    network = Network.from_definition(definition)
    builder = TapeBuilder({}, {name: i for i, name in enumerate(known)})
    defaults = builder.build(map(builder.emit, formulas.values()))(np.empty(0), network.values().parameters)
    rates = list(definition.rates)
    for (i, formula), default in zip(formulas.items(), defaults.tolist(), strict=True):
        if 0 < default < np.inf:
            rates[i] = chain("multiply", rates[i], chain("divide", formula, Number(default)))
    return definition._replace(rates=tuple(rates))
