"""What each action does."""

import secrets
from collections.abc import Callable, Iterable, Mapping
from itertools import count
from pathlib import Path
from typing import NamedTuple

import numpy as np

from crnfast._runtime.arguments import whole_number
from crnfast._runtime.files import AnyPath, as_path
from crnfast._runtime.memory import require_memory
from crnfast.actions.folder import Folder
from crnfast.actions.network_free import simulate_network_free
from crnfast.actions.options import Options, as_text
from crnfast.actions.state import State
from crnfast.actions.time_courses import integrated, sample_times, simulated
from crnfast.errors import (
    ArgumentTypeError,
    Error,
    ModelError,
    SimulationError,
    TooLargeError,
    UnsupportedError,
    unknown_name,
)
from crnfast.expr import Expression, Number
from crnfast.io.bngl.arguments import Value, arguments_of, bounds_of, options_of
from crnfast.io.bngl.statements import ACTIONS, EXPORTS, REFUSED, SETTINGS
from crnfast.model.definition import Floats
from crnfast.rules import RuleModel
from crnfast.rules.definition import Action, warn
from crnfast.rules.generation import DEFAULT_LIMITS, Limits, checked_limits

SIMULATION_OPTIONS = (
    *("method", "prefix", "suffix", "continue", "t_start", "t_end", "n_steps", "n_output_steps"),
    *("sample_times", "seed", "atol", "rtol", "steady_state", "stop_if", "max_sim_steps"),
    *("output_step_interval", "print_functions", "print_CDAT", "print_end"),
    # These tune only how BioNetGen goes about it.
    *("sparse", "verbose", "update_interval", "expand", "print_on_stop", "get_final_state"),
)
SCAN_OPTIONS = (
    *("parameter", "par_min", "par_max", "n_scan_pts", "log_scale", "par_scan_vals", "reset_conc"),
    *("parallel", "num_cores"),
)
LARGEST_SILENT_ROUNDING = 0.05


class Ending(NamedTuple):
    """The last row of a .gdat file."""

    names: list[str]
    values: Floats


def run_actions(
    model: RuleModel,
    folder: AnyPath = ".",
    *,
    seed: int | None = None,
    max_species: int = DEFAULT_LIMITS.max_species,
    max_size: int = DEFAULT_LIMITS.max_size,
) -> list[Path]:
    """Carries out the actions of a model's file in order, and lists the files that they wrote in `folder`.

    `seed` fixes the stochastic runs that have no seed of their own. The limits are those of `network`.
    """
    if not isinstance(model, RuleModel):
        raise ArgumentTypeError(f"only a RuleModel, from a .bngl file, has actions, not {model!r}")
    seed = secrets.randbits(63) if seed is None else whole_number("seed", seed)
    output = Folder(as_path(folder), model.definition.path)
    runner = _Runner(model, output, seed, checked_limits(max_species, max_size))
    runner.run()
    return list(runner.folder.written)


class _Runner:
    def __init__(self, model: RuleModel, folder: Folder, seed: int, limits: Limits) -> None:
        self.definition, self.state, self.folder = model.definition, State(model, limits), folder
        self.name, self.subfolder, self.line = Path(self.definition.path).stem, "", 0
        self.seed, self.runs = seed, count()
        self.seeded_runs = count()
        self.has_generated = False
        self.saved_amounts: dict[str, Mapping[str, Expression]] = {"": self.state.seeds}
        self.saved_parameters: dict[str, Mapping[str, Expression]] = {}
        self.warned: set[tuple[int, str]] = set()

    def run(self) -> None:
        d = self.definition
        names = [action.name for action in d.actions]
        actions = d.actions[: names.index("quit")] if "quit" in names else d.actions
        try:
            # A slip in the last line should not come to light only after the runs before it.
            for action in (*actions, *d.protocol):
                self.line = action.line
                if action.name not in ACTIONS:
                    raise unknown_name("action", action.name, ACTIONS)
                if action.name not in EXPORTS + SETTINGS:
                    arguments_of(action)
            for action in actions:
                self.perform(action)
        except Error as error:
            cause = str(error).removeprefix(f"{d.path}: ").removeprefix(f"{d.path}, ")
            raise type(error)(f"{d.path}, line {self.line}: {cause}") from None

    def warn(self, message: str) -> None:
        if (self.line, message) not in self.warned:
            self.warned.add((self.line, message))
            warn(self.definition.path, self.line, message)

    def perform(self, action: Action, stem: str | None = None) -> Ending | None:
        """A `stem` replaces the prefix and the suffix of a simulation's files."""
        name, state, self.line = action.name, self.state, action.line
        if name in EXPORTS:
            self.warn(f"{name} is left out, since crnfast does not write that format")
        elif name in REFUSED:
            raise UnsupportedError(f"the action {name} is not supported")
        elif name == "simulate_protocol":
            return self.follow_protocol(stem or self.stem(self.options(action)))
        elif name.startswith("simulate"):
            options = self.options(action, SIMULATION_OPTIONS)
            if name != "simulate":
                options = options.with_values(method=name.removeprefix("simulate_"))
            return self.simulate(options, stem or self.stem(options))
        elif name in ("parameter_scan", "bifurcate"):
            if stem:
                raise UnsupportedError(f"a protocol cannot hold {name}")
            scan = self.scan if name == "parameter_scan" else self.bifurcate
            scan(self.options(action, SIMULATION_OPTIONS + SCAN_OPTIONS))
        elif name == "generate_network":
            self.generate(self.options(action))
        elif name in ("writeNetwork", "writeNET", "writeFile"):
            self.write_network(self.options(action))
        elif name == "writeSBML":
            self.write_sbml(self.options(action))
        elif name == "setParameter":
            state.set_parameter(*_name_and_value(action))
        elif name in ("setConcentration", "addConcentration"):
            self.set_amount(*_name_and_value(action), adding=name == "addConcentration")
        elif name not in SETTINGS:
            self.perform_with_label(name, _label(action))
        return None

    def perform_with_label(self, name: str, label: str) -> None:
        state = self.state
        if name == "saveConcentrations":
            self.saved_amounts[label] = state.amounts
        elif name == "resetConcentrations":
            state.amounts = _saved(self.saved_amounts, label, "concentrations")
        elif name == "saveParameters":
            self.saved_parameters[label] = state.parameters
        elif name == "resetParameters":
            state.parameters = _saved(self.saved_parameters, label, "parameters")
        elif name == "setModelName":
            self.name = label or self.name
        elif name == "setOutputDir":
            self.subfolder = label

    def options(self, action: Action, known: Iterable[str] | None = None) -> Options:
        given = options_of(action)
        for name in () if known is None else given.keys() - set(known):
            if name in ("netfile", "argfile"):
                raise UnsupportedError(f"the option {name} is not supported; put the whole model in one file")
            if name != "poplevel" and given.get("method") != "nf" and action.name != "simulate_nf":
                self.warn(f"the option {name} of {action.name} has no effect")
        return Options(given, self.state.number)

    def stem(self, options: Options, default_suffix: str = "") -> str:
        suffix = options.text("suffix", "") or default_suffix
        name = (options.text("prefix", "") or self.name) + (f"_{suffix}" if suffix else "")
        stem = str(Path(self.subfolder, name))
        self.folder.place(f"{stem}.net")
        return stem

    def generate(self, options: Options) -> None:
        bounds, before = bounds_of(options.given), self.state.bounds
        if self.has_generated and options.flag("continue", True):
            rounds = (
                None if None in (before.max_iter, bounds.max_iter) else sum([before[0] or 0, bounds[0] or 0])
            )
            bounds = bounds._replace(max_iter=rounds)
        self.state.bounds, self.has_generated = bounds, True
        if options.flag("write", True):
            self.folder.write_text(f"{self.stem(options)}.net", self.state.net_text())

    def write_network(self, options: Options) -> None:
        if options.text("format", "net") == "net":
            self.folder.write_text(f"{self.stem(options)}.net", self.state.net_text())
        else:
            self.warn("writeFile is left out, since crnfast does not write that format")

    def write_sbml(self, options: Options) -> None:
        from crnfast.io.sbml.writer import sbml_text

        name = f"{self.stem(options, 'sbml')}.xml"
        try:
            text = sbml_text(self.state.current_network())
        except (TooLargeError, UnsupportedError) as error:
            self.warn(f"writeSBML is left out: {error}")  # The runs after it may need no network.
        else:
            self.folder.write_text(name, text)

    def set_amount(self, text: str, value: Value, adding: bool) -> None:
        state = self.state
        species, amount = state.species(text), state.frozen(value)
        if adding:
            amount = Number(float(state.evaluated([amount, state.amounts.get(species, Number(0.0))]).sum()))
        state.amounts = {**state.amounts, species: amount}

    def simulate(self, options: Options, stem: str) -> Ending:
        state, d, method = self.state, self.definition, options.text("method")
        if method == "nf":
            names, course = simulate_network_free(state, options, self.folder, stem, self.streams, self.warn)
            return Ending(names, course.rows[-1])
        if method in ("pla", "psa") or "poplevel" in options:
            raise UnsupportedError(
                'approximate stochastic methods are not supported; use method=>"ssa" alone'
            )
        if method not in ("ode", "cvode", "ssa"):
            raise unknown_name("method", method, ("ode", "ssa", "nf"))
        if method == "ssa":
            # BioNetGen's SSA goes on generating as it runs, so no bound on rounds holds for it.
            state.bounds = (
                state.bounds._replace(max_iter=None) if "max_iter" in self.truncation() else state.bounds
            )
            self.check_rounding()
        species = state.network().species
        times = sample_times(state, options, len(species))
        names = [*d.observables, *(d.function_names if options.flag("print_functions") else ())]
        more = options.flag("continue")
        self.folder.write_text(f"{stem}.net", state.net_text())
        if method == "ssa":
            course = simulated(state, options, times, [*species, *names], self.streams(options))
        else:
            for name in sorted(options.given.keys() & {"max_sim_steps", "output_step_interval"}):
                self.warn(f"{name} counts the steps of BioNetGen's own ODE solver, so it has no effect")
            course = integrated(state, options, times, [*species, *names])
        amounts, values = np.hsplit(course.rows, [len(species)])
        kept = slice(None) if options.flag("print_CDAT", True) else [0, -1]
        headings = [f"S{i}" for i in range(1, len(species) + 1)]
        self.folder.write_course(f"{stem}.cdat", headings, course.times[kept], amounts[kept], more)
        self.folder.write_course(f"{stem}.gdat", names, course.times, values, more)
        state.set_amounts(species, amounts[-1])
        state.time = float(course.times[-1])
        if options.flag("print_end"):
            self.folder.write_text(f"{stem}_end.net", state.net_text())
        if course.unsettled:
            raise SimulationError(f"no steady state was reached by time {state.time:g}; raise t_end")
        return Ending(names, values[-1])

    def truncation(self) -> str:
        return self.state.network().definition.truncated

    def check_rounding(self) -> None:
        amounts = self.state.amount_values()
        moved = np.abs(np.rint(amounts) - amounts) > LARGEST_SILENT_ROUNDING * amounts
        if (moved := moved & (amounts > 0)).any():
            i = int(np.argmax(np.where(moved, amounts, 0)))
            self.warn(
                "the SSA counts molecules, so it rounds amounts, such as that of "
                f"{self.state.network().species[i]} from {amounts[i]:g} to {np.rint(amounts[i]):g}"
            )

    def streams(self, options: Options) -> Callable[[], tuple[int, int]]:
        """A seed in the file starts its first run again, except in a continuation."""
        if "seed" not in options:
            return lambda: (self.seed, next(self.runs))
        if not options.flag("continue"):
            self.seeded_runs = count()
        return lambda: (options.count("seed", least=0), next(self.seeded_runs))

    def follow_protocol(self, stem: str) -> Ending:
        line, protocol = self.line, self.definition.protocol
        if any(action.name == "simulate_protocol" for action in protocol):
            raise ModelError("the protocol calls itself")
        endings = [ending for action in protocol if (ending := self.perform(action, stem))]
        self.line = line
        if not endings:
            raise ModelError("the file has no protocol block with a simulation in it")
        return endings[-1]

    def scanned(self, options: Options, values: Floats, stem: str) -> tuple[list[str], Floats]:
        """The last outputs at each value of the parameter, which then keeps the last of them."""
        state, start = self.state, self.state.amounts
        endings = []
        for i, value in enumerate(values.tolist(), 1):
            state.set_parameter(options.text("parameter"), value)
            point = str(Path(stem, f"{Path(stem).name}_{i:05}"))
            is_protocol = options.text("method") == "protocol"
            endings.append(self.follow_protocol(point) if is_protocol else self.simulate(options, point))
            if options.flag("reset_conc", True):
                state.amounts = start
        return endings[0].names, np.array([ending.values for ending in endings])

    def scan(self, options: Options) -> None:
        parameter, values = options.text("parameter"), _scan_values(options)
        stem = self.stem(options, parameter)
        names, rows = self.scanned(options, values, stem)
        self.folder.write_scan(f"{stem}.scan", [parameter, *names], np.column_stack([values, rows]))

    def bifurcate(self, options: Options) -> None:
        """Scans up and then down, each point starting where the last one ended."""
        options, values, stem = options.with_values(reset_conc=0.0), _scan_values(options), self.stem(options)
        names, up = self.scanned(options, values, f"{stem}_forward")
        _, down = self.scanned(options, values[::-1], f"{stem}_backward")
        for name, forward, backward in zip(names, up.T, down[::-1].T, strict=True):
            headings = options.text("parameter"), f"{name}_fwd", f"{name}_bwd"
            rows = np.column_stack([values, forward, backward])
            self.folder.write_scan(f"{stem}_bifurcation_{name}.scan", headings, rows)


def _scan_values(options: Options) -> Floats:
    if "par_scan_vals" in options and not all(
        name in options for name in ("par_min", "par_max", "n_scan_pts")
    ):
        return np.array(options.numbers("par_scan_vals"))
    low, high = options.number("par_min"), options.number("par_max")
    n_points = options.count("n_scan_pts", least=1 if low == high else 2)
    require_memory(1000 * n_points, "the scan", "lower n_scan_pts")
    if not options.flag("log_scale"):
        return np.linspace(low, high, n_points)
    if min(low, high) <= 0:
        raise ModelError("with log_scale, par_min and par_max must be above 0")
    return np.geomspace(low, high, n_points)


def _name_and_value(action: Action) -> tuple[str, Value]:
    arguments = arguments_of(action)
    if len(arguments) != 2 or not isinstance(arguments[0], str):
        raise ModelError(f"{action.name} takes a name in quotes and a value")
    return arguments[0], arguments[1]


def _label(action: Action) -> str:
    arguments = arguments_of(action)
    if len(arguments) > 1:
        raise ModelError(f"{action.name} takes at most one argument, a name in quotes")
    return as_text(arguments[0]) if arguments and arguments[0] else ""


def _saved(saved: dict[str, Mapping[str, Expression]], label: str, what: str) -> Mapping[str, Expression]:
    if label not in saved:
        raise ModelError(f"no {what} were saved{f' as {label!r}' if label else ''} before this")
    return saved[label]
