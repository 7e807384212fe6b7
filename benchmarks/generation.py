"""Network generation: crnfast against BNG2.pl."""

import os
import re
import resource
import subprocess
import sys
import warnings
from collections.abc import Sequence
from importlib.metadata import distribution
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import crnfast as cf
from crnfast.errors import TruncationWarning
from crnfast.io import write_net
from crnfast.io.bngl.statements import ACTIONS

from . import table
from .models import Model
from .timing import best_seconds

PUBLISHED = (
    "benchmarks/multistate",
    "benchmarks/multisite2",
    "bngl/models/pattern_counting",
    "bngl/models/prion2_YTLedits",
    "bngl/models/Zhang_2021",
    "bngl/models/fceri_ji",
    "benchmarks/egfr_net",
    "benchmarks/BCR",
)
_OTHER_ACTION = re.compile(
    rf"^\s*({'|'.join(set(ACTIONS) - {'generate_network', 'setOption'})})\s*\((.*\\\s*\n)*.*", re.MULTILINE
)


def report(files: dict[Model, Path]) -> None:
    compare("Network generation", PUBLISHED)


def compare(title: str, names: Sequence[str]) -> None:
    table.heading(
        title,
        "CPU seconds from a `.bngl` file to its network. `BNG2.pl` and `crnfast convert` are whole processes "
        "that also write the `.net` file; `load` and `network()` are timed after imports, and `write_net` "
        "apart. The networks must agree in their species, their sizes and their rate equations.",
    )
    if not (data := os.environ.get("CRNFAST_DATA")):
        print("\nSet CRNFAST_DATA to the folder of published models.")
        return
    table.columns(
        *("model", "species", "reactions", "BNG2.pl", "load", "load and network", "speed-up", "write_net"),
        *("crnfast convert", "speed-up"),
    )
    for name in names:
        with (
            TemporaryDirectory() as folder,
            warnings.catch_warnings(action="ignore", category=TruncationWarning),
        ):
            table.row(Path(name).name, *_cells(Path(data, f"{name}.bngl"), Path(folder)))


def _cells(source: Path, folder: Path) -> list[str]:
    path, written = folder / "model.bngl", folder / "ours.net"
    text = _OTHER_ACTION.sub("", source.read_text(encoding="utf-8", errors="replace"))
    generates = re.search(r"^\s*generate_network", text, re.MULTILINE)
    path.write_text(text if generates else text + "\ngenerate_network()\n", encoding="utf-8")
    system = "mac" if sys.platform == "darwin" else "linux"
    program = distribution("bionetgen").locate_file(f"bionetgen/bng-{system}/BNG2.pl")
    theirs = _process_seconds("perl", program, "--outdir", folder, path)
    command = min(
        _process_seconds(sys.executable, "-m", "crnfast", "convert", path, written) for _ in range(2)
    )
    model = cf.load(path)
    network = model.network()
    loading, ours = best_seconds(lambda: cf.load(path)), best_seconds(lambda: cf.load(path).network())
    agree = _agree(model, cf.load(folder / "model.net"))
    ratios = [table.ratio(theirs / each) if agree else "answers differ" for each in (ours, command)]
    return [
        *(f"{len(network.species):,}", f"{len(network.reactions):,}", f"{theirs:.2f}", f"{loading:.4f}"),
        *(f"{ours:.4f}", ratios[0], f"{best_seconds(lambda: write_net(network, written)):.4f}"),
        *(f"{command:.2f}", ratios[1]),
    ]


def _process_seconds(*command: object) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(list(map(str, command)), check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def _agree(model: cf.RuleModel, theirs: cf.Network) -> bool:
    ours, names = model.network(), list(map(model.species_name, theirs.species))
    if sorted(names) != sorted(ours.species) or len(ours.reactions) != len(theirs.reactions):
        return False
    ids = {name: i for i, name in enumerate(ours.species)}
    order, x = [ids[name] for name in names], np.random.default_rng(1).uniform(1, 2, len(names))
    expected = theirs.rhs(x[order])
    return np.allclose(ours.rhs(x)[order], expected, rtol=1e-6, atol=1e-9 * np.abs(expected).max())
