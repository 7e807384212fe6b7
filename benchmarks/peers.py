"""The other simulators, each behind one interface and in every configuration that can be its fastest.

None records a trace, and none reads a model through crnfast, so their event counts are an independent check.
"""

import re
import subprocess
import sys
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from importlib.metadata import distribution
from pathlib import Path
from time import process_time
from typing import Any, NamedTuple

import bngsim
import rebop
import roadrunner

from .timing import best_seconds

SEED = 1
INSTANT = 1e-12
NAMES = ("rebop", "bngsim", "roadrunner", "run_network")

# Past these sizes a configuration is far behind, and setting it up would take most of the benchmark's time.
REBOP_DENSE_SPECIES = 100
BNGSIM_COMPILED_REACTIONS = 100
ROADRUNNER_REACTIONS = 300

# rebop and roadrunner count no events, so every reaction gets this extra product.
TALLY = "tally"


class Description(NamedTuple):
    """A network for the peers that do not read `.net` files."""

    initial: dict[str, int]
    reactions: list[tuple[float, list[str], list[str]]]

    @classmethod
    def read(cls, path: Path) -> "Description":
        net = bngsim.parse_net_file(path)
        values = {name: value for name, value, *_ in net["parameters"]}
        return cls(
            {f"s{i}": round(amount) for i, (_, amount, _) in enumerate(net["species"])},
            [
                (
                    values[reaction["rate_law"]] * reaction["stat_factor"],
                    [f"s{i}" for i in reaction["reactants"]],
                    [f"s{i}" for i in reaction["products"]],
                )
                for reaction in net["reactions"]
            ],
        )

    def with_tally(self) -> "Description":
        reactions = [(rate, reactants, [*products, TALLY]) for rate, reactants, products in self.reactions]
        return Description(self.initial | {TALLY: 0}, reactions)

    def sbml(self) -> str:
        species = "".join(
            f'<species id="{name}" compartment="cell" initialAmount="{amount}" hasOnlySubstanceUnits="true"/>'
            for name, amount in self.initial.items()
        )
        reactions = "".join(sbml_reaction(i, *reaction) for i, reaction in enumerate(self.reactions))
        return (
            '<?xml version="1.0"?>'
            '<sbml xmlns="http://www.sbml.org/sbml/level2/version4" level="2" version="4">'
            '<model><listOfCompartments><compartment id="cell" size="1"/></listOfCompartments>'
            f"<listOfSpecies>{species}</listOfSpecies><listOfReactions>{reactions}</listOfReactions>"
            "</model></sbml>"
        )


def sbml_reaction(index: int, rate: float, reactants: list[str], products: list[str]) -> str:
    def side(tag: str, names: list[str]) -> str:
        references = (
            f'<speciesReference species="{s}" stoichiometry="{n}"/>' for s, n in Counter(names).items()
        )
        return f"<{tag}>{''.join(references)}</{tag}>" if names else ""

    factors = "".join(
        f"<apply><minus/><ci>{name}</ci><cn>{taken}</cn></apply>" if taken else f"<ci>{name}</ci>"
        for name, needed in Counter(reactants).items()
        for taken in range(needed)
    )
    return (
        f'<reaction id="r{index}" reversible="false">'
        f"{side('listOfReactants', reactants)}{side('listOfProducts', products)}"
        '<kineticLaw><math xmlns="http://www.w3.org/1998/Math/MathML">'
        f"<apply><times/><cn>{rate!r}</cn>{factors}</apply></math></kineticLaw></reaction>"
    )


class Run(NamedTuple):
    t_end: float
    seconds: float
    n_events: int


class Peer(ABC):
    """One configuration of a simulator with a model loaded. Every run starts afresh with the same seed."""

    name: str
    variant = ""

    @abstractmethod
    def call(self, t_end: float) -> Any:
        """The cheapest public call that simulates up to `t_end`."""

    @abstractmethod
    def count(self, t_end: float, result: Any) -> int:
        """The number of events behind a result of `call`."""

    @cached_property
    def set_up_seconds(self) -> float:
        self.call(INSTANT)  # The first call may build tables that later ones reuse.
        return best_seconds(lambda: self.call(INSTANT), repeats=3)

    def run(self, t_end: float) -> Run:
        """A run whose time leaves out what a call costs before its first event."""
        set_up = self.set_up_seconds
        start = process_time()
        result = self.call(t_end)
        return Run(t_end, process_time() - start - set_up, self.count(t_end, result))


class Rebop(Peer):
    name = "rebop"

    def __init__(self, network: Description, *, sparse: bool) -> None:
        self.variant = "sparse" if sparse else "dense"
        self.sparse = sparse
        self.initial = network.initial
        self.system = self.build(network)
        # Counted in an untimed twin, so that the tally costs rebop nothing.
        self.twin = self.build(network.with_tally())
        self.counts: dict[float, int] = {}

    @staticmethod
    def build(network: Description) -> rebop.Gillespie:
        system = rebop.Gillespie()
        for reaction in network.reactions:
            system.add_reaction(*reaction)
        return system

    def call(self, t_end: float) -> Any:
        return self.system.run(self.initial, t_end, 1, rng=SEED, sparse=self.sparse, var_names=["s0"])

    def count(self, t_end: float, result: Any) -> int:
        if t_end not in self.counts:
            twin = self.twin.run(self.initial, t_end, 1, rng=SEED, sparse=self.sparse, var_names=[TALLY])
            self.counts[t_end] = int(twin[TALLY][-1])
        return self.counts[t_end]


class Bngsim(Peer):
    name = "bngsim"

    def __init__(self, path: Path, *, compiled: bool = False) -> None:
        self.variant = "compiled" if compiled else ""
        model = bngsim.Model.from_net(path)
        self.simulator = bngsim.Simulator(model, method="ssa", codegen=None if compiled else False)

    def call(self, t_end: float) -> Any:
        return self.simulator.run(t_span=(0, t_end), n_points=2, seed=SEED, start="initial")

    def count(self, t_end: float, result: Any) -> int:
        return int(result.solver_stats["n_steps"])


class Roadrunner(Peer):
    name = "roadrunner"

    def __init__(self, network: Description) -> None:
        self.runner = roadrunner.RoadRunner(network.with_tally().sbml())
        self.runner.setIntegrator("gillespie")
        self.runner.integrator.variable_step_size = False
        self.runner.timeCourseSelections = [TALLY]

    def call(self, t_end: float) -> Any:
        self.runner.reset()
        self.runner.integrator.seed = SEED
        return self.runner.simulate(0, t_end, 2)

    def count(self, t_end: float, result: Any) -> int:
        return round(result[-1, 0])


class RunNetwork(Peer):
    name = "run_network"

    def __init__(self, path: Path) -> None:
        self.path = path
        system = "mac" if sys.platform == "darwin" else "linux"
        self.program = distribution("bionetgen").locate_file(f"bionetgen/bng-{system}/bin/run_network")

    def call(self, t_end: float) -> str:
        options = ["-p", "ssa", "-h", SEED, "--cdat", 0, "--fdat", 0, "-o", self.path.with_suffix("")]
        command = [str(word) for word in (self.program, *options, self.path, t_end, 1)]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout

    def count(self, t_end: float, result: str) -> int:
        return round(float(re.findall(r"TOTAL STEPS: (\S+)", result)[-1]))

    def run(self, t_end: float) -> Run:
        # Its own clock leaves out start-up and loading, and ticks in hundredths of a second.
        report = self.call(t_end)
        return Run(t_end, float(re.findall(r"Propagation took (\S+)", report)[-1]), self.count(t_end, report))


def load_peers(path: Path) -> Iterator[Peer]:
    network = Description.read(path)
    yield Rebop(network, sparse=True)
    if len(network.initial) <= REBOP_DENSE_SPECIES:
        yield Rebop(network, sparse=False)
    yield Bngsim(path)
    if len(network.reactions) <= BNGSIM_COMPILED_REACTIONS:
        yield Bngsim(path, compiled=True)
    if len(network.reactions) <= ROADRUNNER_REACTIONS:
        yield Roadrunner(network)
    yield RunNetwork(path)
