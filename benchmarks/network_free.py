"""Network-free runs: crnfast against NFsim, and how an event's cost follows the size of the model."""

import os
import re
import subprocess
import sys
import warnings
from importlib.metadata import distribution
from pathlib import Path
from statistics import geometric_mean
from tempfile import TemporaryDirectory

import numpy as np

import crnfast as cf
from crnfast.errors import ModelWarning
from crnfast.io.bngl.statements import ACTIONS

from . import table
from .models import Model
from .timing import best_seconds, seconds_of

# The file, the end time, and NFsim's fastest flags that give the right answer.
CASES = {
    "A": ("event-traces/modelA", 100, "-utl 3"),
    "B": ("event-traces/modelB", 100, "-utl 3"),
    "C": ("event-traces/modelC", 100, "-utl 3"),
    "D": ("event-traces/modelD", 100, "-bscb -utl 3"),
    "E": ("event-traces/modelE", 50, "-utl 2"),
    "push_pull": ("benchmarks/network-free/push_pull", 250, "-notf"),
    "egfr_net": ("benchmarks/network-free/egfr_net", 200, "-notf -utl 2"),
    "poly": ("benchmarks/network-free/poly", 3000, "-notf -utl 2"),
    "ANx_noActivity": ("benchmarks/network-free/ANx_noActivity", 5000, "-utl 2"),
    "tlbr_performance": ("benchmarks/network-free/tlbr_performance", 20000, "-bscb -cb -utl 3"),
    "tlbr": ("benchmarks/network-free/tlbr", 300, "-bscb -cb -utl 3"),
}
SAMPLES = 100
FREE = {"method": "network-free", "seed": 1}
_ACTION = re.compile(rf"^\s*({'|'.join(ACTIONS)}|simulate_\w+)\s*\(.*", re.MULTILINE)
_MEMORY = """
import resource, sys, time, crnfast as cf
model = cf.load(sys.argv[1])
began = time.process_time()
cf.simulate(model, max_events=10**6, parameters={"Lig_tot": 9.4e6, "Rec_tot": 6e5}, method="network-free")
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.process_time() - began)
"""


def report(files: dict[Model, Path]) -> None:
    table.heading(
        "Network-free simulation",
        f"CPU nanoseconds for each real event, with {SAMPLES} samples of every observable. NFsim's "
        "time is that of its loop, without reading the model or making the molecules, and its null "
        "events are not counted. crnfast's is a whole call of `simulate` on a compiled model, and includes "
        "making the molecules. The numbers of events must agree within 5%.",
    )
    if not (data := os.environ.get("CRNFAST_DATA")):
        print("\nSet CRNFAST_DATA to the folder of published models.")
        return
    with TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore", category=ModelWarning):
        table.columns("model", "NFsim's flags", "events", "NFsim", "crnfast", "speed-up")
        gains = [_race(name, Path(data), Path(folder)) for name in CASES]
        table.row("geometric mean", "", "", "", "", table.ratio(geometric_mean(gains)))
        _sizes(Path(data))


def _race(name: str, data: Path, folder: Path) -> float:
    file, t_end, flags = CASES[name]
    path = data / f"{file}.bngl"
    n_theirs, theirs = _nfsim(path, folder, t_end, flags)
    model = cf.load(path)
    n_ours = cf.simulate(model, t_end, **FREE).n_events
    if abs(n_ours / n_theirs - 1) > 0.05:
        raise AssertionError(f"{name}: {n_ours:,} events, but NFsim has {n_theirs:,}")
    ours = best_seconds(lambda: cf.simulate(model, t_end, n_points=SAMPLES + 1, **FREE), repeats=3)
    costs = 1e9 * theirs / n_theirs, 1e9 * ours / n_ours
    table.row(name, f"`{flags}`", f"{n_ours:,}", *map(table.figure, costs), table.ratio(costs[0] / costs[1]))
    return costs[0] / costs[1]


def _nfsim(path: Path, folder: Path, t_end: float, flags: str) -> tuple[int, float]:
    """Its real events, and the seconds that they took."""
    system = "mac" if sys.platform == "darwin" else "linux"
    home = distribution("bionetgen").locate_file(f"bionetgen/bng-{system}")
    text = _ACTION.sub("", path.read_text(encoding="utf-8", errors="replace"))
    (folder / "model.bngl").write_text(text + "\nwriteXML()\n", encoding="utf-8")
    line = f"-xml model.xml -sim {t_end} -oSteps {SAMPLES} -seed 1 {flags}".split()
    for command in ["perl", f"{home}/BNG2.pl", "model.bngl"], [f"{home}/bin/NFsim", *line]:
        said = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True).stdout
    ((n_events, seconds, n_null),) = re.findall(
        r"simulated (\d+) reactions in (\S+)s.*Null events: (\d+)", said, re.S
    )
    return int(n_events) - int(n_null), float(seconds)


def _sizes(data: Path) -> None:
    table.heading(
        "Network-free cost against size",
        "CPU nanoseconds for each event after a warm-up, as the molecules grow in number at the same "
        "concentrations. In `tlbr` the largest complex is a gel, which grows with the model, unless "
        "`beta`, the strength of cross-linking, is low.",
    )
    table.columns("model", "molecules", "largest complex", "ns per event")
    enzymes, tlbr = (data / f"{CASES[name][0]}.bngl" for name in ("E", "tlbr"))
    for scale in 1, 10, 100:
        amounts = {"Rtot": 5360 * scale, "Ltot": 1160 * scale, "Atot": 5360 * scale}
        _cost("E", enzymes, amounts | {"kOnR": 0.01 / scale, "kOnL": 0.01 / scale}, 0.5)
    for label, beta, scale in ("tlbr, beta = 1", 1, 1), ("tlbr", 16.8, 1), ("tlbr", 16.8, 10):
        _cost(label, tlbr, {"beta": beta, "Lig_tot": 50_000 * scale, "Rec_tot": 3000 * scale}, 1000)
    said = subprocess.run([sys.executable, "-c", _MEMORY, tlbr], capture_output=True, text=True, check=True)
    peak, seconds = map(float, said.stdout.split())
    gigabytes = peak / (1e9 if sys.platform == "darwin" else 1e9 / 1024)
    print(
        f"\nA million events of `tlbr` among ten million molecules take "
        f"{gigabytes:.2f} GB and {seconds:.1f} s in all."
    )


def _cost(label: str, path: Path, parameters: dict[str, float], warm_up: float) -> None:
    simulator = cf.Simulator(cf.load(path), parameters=parameters, **FREE)
    simulator.advance(warm_up)
    n_events = 200_000
    seconds = min(seconds_of(lambda: simulator.advance(max_events=n_events)) for _ in range(2))
    complexes = simulator.complexes()
    sizes = np.array([name.count(".") + 1 for name in complexes])
    n_molecules = sizes @ list(complexes.values())
    table.row(label, f"{n_molecules:,}", f"{sizes.max():,}", table.figure(1e9 * seconds / n_events))
