"""The benchmark models, each a BioNetGen `.net` file with an end time.

`python -m benchmarks.models FOLDER` writes them all, and their end times as `t_end.json`.
"""

import argparse
import json
import os
import random
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path


class Unavailable(Exception):
    """A model's file is missing. The message says why."""


@dataclass(frozen=True)
class Model:
    name: str
    t_end: float
    text: Callable[[], str]

    def write(self, folder: Path) -> Path:
        path = folder / f"{self.name}.net"
        path.write_text(self.text(), encoding="utf-8")
        return path


@dataclass
class NetFile:
    """A mass-action network on its way to a `.net` file. Species start at zero unless `initial` has them."""

    initial: dict[str, int]
    reactions: list[tuple[list[str], list[str], float]] = field(default_factory=list)

    def add(self, reactants: str, products: str, rate: float, back: float | None = None) -> None:
        """Adds a reaction, and its reverse if `back` is given. Each side is names with spaces between."""
        self.reactions.append((reactants.split(), products.split(), rate))
        if back is not None:
            self.add(products, reactants, back)

    def text(self) -> str:
        species = dict.fromkeys(name for left, right, _ in self.reactions for name in left + right)
        number = {name: i for i, name in enumerate(species, 1)}
        constants = {rate: f"k{i}" for i, (_, _, rate) in enumerate(self.reactions, 1)}

        def side(names: list[str]) -> str:
            return ",".join(map(str, sorted(number[name] for name in names))) or "0"

        blocks = {
            "parameters": [f"{name} {rate:.6g}" for rate, name in constants.items()],
            "species": [f"{name}() {self.initial.get(name, 0)}" for name in species],
            "reactions": [f"{side(a)} {side(b)} {constants[rate]}" for a, b, rate in self.reactions],
            "groups": ["first 1"],
        }
        lines = []
        for block, rows in blocks.items():
            lines += [f"begin {block}", *(f"{i:5} {row}" for i, row in enumerate(rows, 1)), f"end {block}"]
        return "\n".join(lines) + "\n"


def published(name: str) -> str:
    """A network of the Catalyst benchmarks (GitHub: SciML/Catalyst_PLOS_COMPBIO_2023, MIT licence)."""
    folder = os.environ.get("CRNFAST_DATA")
    if not folder or not (path := Path(folder, "benchmarks", f"{name}.net")).is_file():
        raise Unavailable(f"set CRNFAST_DATA to a folder that holds benchmarks/{name}.net")
    return path.read_text(encoding="utf-8")


def vilar() -> str:
    """The circadian oscillator of Vilar, Kueh, Barkai and Leibler (2002), with its published rates."""
    net = NetFile({"Da": 1, "Dr": 1})
    net.add("Da A", "DaA", 1, back=50)
    net.add("Dr A", "DrA", 1, back=100)
    net.add("Da", "Da Ma", 50)
    net.add("DaA", "DaA Ma", 500)
    net.add("Dr", "Dr Mr", 0.01)
    net.add("DrA", "DrA Mr", 50)
    net.add("Ma", "Ma A", 50)
    net.add("Mr", "Mr R", 5)
    net.add("A R", "C", 2)
    net.add("C", "R", 1)
    for name, decay in {"Ma": 10, "Mr": 0.5, "A": 1, "R": 0.2}.items():
        net.add(name, "", decay)
    return net.text()


def brusselator() -> str:
    """A limit cycle with thousands of molecules and a third-order step."""
    net = NetFile({"X": 1000, "Y": 2000})
    net.add("", "X", 5000, back=5)
    net.add("X", "Y", 50)
    net.add("X X Y", "X X X", 2.5e-5)
    return net.text()


def repressilator() -> str:
    """Three genes in a ring. The protein of each shuts the next by binding two sites."""
    net = NetFile({"G0": 1, "G1": 1, "G2": 1, "P0": 100})
    for i in range(3):
        repressor = f"P{(i - 1) % 3}"
        net.add(f"G{i} {repressor}", f"Half{i}", 1, back=224)
        net.add(f"Half{i} {repressor}", f"Shut{i}", 1, back=9)
        net.add(f"G{i}", f"G{i} M{i}", 0.5)
        net.add(f"Shut{i}", f"Shut{i} M{i}", 5e-4)
        net.add(f"M{i}", f"M{i} P{i}", 0.167)
        net.add(f"M{i}", "", 0.0058)
        net.add(f"P{i}", "", 0.0012)
    return net.text()


def toggle() -> str:
    """Two single-copy genes that repress each other through dimers, with about ten proteins."""
    net = NetFile({"GA": 1, "GB": 1})
    for own, other in ("AB", "BA"):
        net.add(f"G{own}", f"G{own} {own}", 4)
        net.add(own, "", 0.5)
        net.add(f"{own} {own}", f"Dimer{own}", 0.1, back=2)
        net.add(f"G{other} Dimer{own}", f"Shut{other}", 2, back=0.5)
    return net.text()


def switches(size: int) -> str:
    """Single-copy genes with a few proteins each, every one repressed by another chosen at random."""
    rng = random.Random(size)
    genes = size // 5
    net = NetFile({f"On{i}": 1 for i in range(genes)})
    for i in range(genes):
        repressor = f"P{(i + rng.randrange(1, genes)) % genes}"
        net.add(f"On{i} {repressor}", f"Off{i}", rng.uniform(0.5, 2), back=rng.uniform(0.5, 2))
        net.add(f"On{i}", f"On{i} P{i}", rng.uniform(2, 6))
        net.add(f"Off{i}", f"Off{i} P{i}", 0.2)
        net.add(f"P{i}", "", 1)
    return net.text()


def diffusion(size: int) -> str:
    """Molecules that hop around a ring, one to a site on average."""
    sites = size // 2
    net = NetFile({f"X{i}": 1 for i in range(sites)})
    for i in range(sites):
        net.add(f"X{i}", f"X{(i + 1) % sites}", 1, back=1)
    return net.text()


def exchange(size: int) -> str:
    """Random steps A + B <-> C + D, with three molecules a species and rates over three decades."""
    rng = random.Random(size)
    species = [f"X{i}" for i in range(max(6, size // 4))]
    net = NetFile(dict.fromkeys(species, 3))
    steps = size // 2
    for step in range(steps):
        a, b, c, d = rng.sample(species, 4)
        rate = 10 ** (3 * step / steps - 2)
        # Equal rates both ways keep the molecules spread over all species.
        net.add(f"{a} {b}", f"{c} {d}", rate, back=rate)
    return net.text()


def enzyme(size: int) -> str:
    """Substrates that compete for three molecules of one enzyme, so most events change every binding rate."""
    rng = random.Random(size)
    substrates = -(-size // 4)
    net = NetFile({"E": 3} | {f"S{i}": 3 for i in range(substrates)})
    for i in range(substrates):
        net.add(f"E S{i}", f"ES{i}", rng.uniform(0.4, 1.2) / substrates, back=rng.uniform(0.5, 1.5))
        net.add(f"ES{i}", f"E P{i}", rng.uniform(0.5, 1.5))
        net.add(f"P{i}", f"S{i}", 5 / substrates)
    return net.text()


PUBLISHED = {"multistate": 3000, "multisite2": 100, "egfr_net": 30, "BCR": 0.3, "fceri_gamma2": 100}
SIZES = (10, 50, 200, 1000, 5000)

MODELS = [
    *(Model(name, t_end, partial(published, name)) for name, t_end in PUBLISHED.items()),
    Model("vilar", 1000, vilar),
    Model("brusselator", 10, brusselator),
    Model("repressilator", 10_000, repressilator),
    Model("toggle", 50_000, toggle),
    *(Model(f"switches_{size}", 500_000 / size, partial(switches, size)) for size in SIZES),
    *(Model(f"diffusion_{size}", 500_000 / size, partial(diffusion, size)) for size in SIZES),
    *(Model(f"exchange_{size}", 50_000 / size, partial(exchange, size)) for size in SIZES),
    *(Model(f"enzyme_{size}", 50_000, partial(enzyme, size)) for size in SIZES),
]


def write_all(models: list[Model], folder: Path) -> dict[Model, Path]:
    """The file of each model that is available. Prints why any other is not."""
    files = {}
    for model in models:
        try:
            files[model] = model.write(folder)
        except Unavailable as reason:
            print(f"- Skipped {model.name}: {reason}")
    return files


def main() -> None:
    parser = argparse.ArgumentParser(description="Write the benchmark models and their end times.")
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    end_times = {model.name: model.t_end for model in write_all(MODELS, folder)}
    (folder / "t_end.json").write_text(json.dumps(end_times, indent=1) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
