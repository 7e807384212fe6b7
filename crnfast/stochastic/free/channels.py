"""From rules to channels: what each draws its reactants from, what its rate is, and what it must test."""

from collections.abc import Iterator
from functools import cached_property
from itertools import combinations, product
from math import inf
from typing import NamedTuple

from crnfast.errors import UnsupportedError
from crnfast.expr import Expression, Name, Number, names_in, substitute
from crnfast.model.standard_laws import STANDARD_LAWS, standard_law
from crnfast.rules._rewriting import Edit
from crnfast.rules.compiled import CompiledRules
from crnfast.rules.counting import counter_of, energy_counter
from crnfast.rules.definition import REACTANT_COUNTS, Rule, placing_errors
from crnfast.rules.rates import ONE, arrhenius, ratio, volumes
from crnfast.rules.rule_compiler import compile_rule
from crnfast.rules.symmetry import pattern_symmetry, rule_symmetry
from crnfast.stochastic.free._records import Meeting, Timing
from crnfast.stochastic.free.laws import Factors, factors_of
from crnfast.stochastic.free.molecularity import NO_TESTS, Contacts, ProductTests
from crnfast.stochastic.free.rewrites import Rewrite, RootedProgram
from crnfast.stochastic.free.sketches import Shape, Sketch
from crnfast.stochastic.free.watches import Local, Wanted, Watch, Watches

# No local observable passes this.
MOST_LOCAL = 2.0**53


class Channel(NamedTuple):
    rule: int
    rewrite: Rewrite
    picks: list[tuple[Watch | None, Watch]]  # The loose and the exact watch of each reactant.
    rate: Expression
    law: Expression | None
    is_total: bool
    meeting: Meeting
    tests: ProductTests
    site: int
    energies: list[tuple[Watch, str]]  # Each with the input that takes its change.


class Rules:
    """A model's rules in a program of their own, which the records of a network-free run then join."""

    def __init__(self, compiled: CompiledRules) -> None:
        self.compiled, d = compiled, compiled.definition
        self.program = program = RootedProgram(compiled.layout, compiled.compartments)
        self.n_alike = [slot[3] for slot in compiled.layout.slots]
        self.observables = {
            name: counter_of(program, each, d.options) for name, each in d.observables.items()
        }
        positions = [compile_rule(program, rule, self.observables, False).position for rule in d.rules]
        self.rewrites = [Rewrite(program.code, each, compiled.layout) for each in positions]
        self.contacts = Contacts(
            compiled.layout, [seed.species for seed in d.seeds], self.rewrites, d.binds_within
        )

    def meeting(self, rewrite: Rewrite) -> Meeting:
        if self.contacts.may_meet_within(rewrite):
            is_loose = self.compiled.definition.binds_within and not rewrite.does(
                Edit.DELETE_COMPLEX, Edit.MOVE_COMPLEX
            )
            return Meeting.UNSHARED if is_loose else Meeting.APART
        roots = [each.shape.steps[0].kind for each in rewrite.reactants]
        return Meeting.APART if any(a == b for a, b in combinations(roots, 2)) else Meeting.UNCHECKED

    def strict_tests(self, r: int) -> ProductTests:
        return self.contacts.product_tests(
            self.rewrites[r], self.compiled.definition.rules[r].delete_molecules
        )

    def takes_species(self, rule: Rule, rewrite: Rewrite) -> bool:
        """Whether each reactant is one species, which it matches once."""
        return not self.compiled.definition.compartments and all(
            not (each.shape.is_wide or each.required or each.forbidden)
            and pattern_symmetry(pattern) == 1
            and self.contacts.is_species(Sketch([each.shape], self.n_alike))
            for each, pattern in zip(rewrite.reactants, rule.reactants.patterns, strict=True)
        )

    def depend_on_molecularity(self) -> bool:
        """Whether NFsim's meaning of some rule may differ from that in a network."""
        return any(
            self.meeting(each) == Meeting.UNSHARED
            or self.strict_tests(r) != NO_TESTS
            # NFsim saturates the total of a pattern's matches, and a network each species.
            or (rule.rate.law == "MM" and not self.takes_species(rule, each))
            for r, (rule, each) in enumerate(zip(self.compiled.definition.rules, self.rewrites, strict=True))
        )


class Channels:
    """The channels of all the rules, with the watches and the ranged inputs that they need."""

    def __init__(self, rules: Rules) -> None:
        self._rules, self._compiled, self._definition = rules, rules.compiled, rules.compiled.definition
        self._n_alike = rules.n_alike
        self.watches = Watches(self._n_alike)
        self.ranges: dict[str, tuple[float, float]] = {}
        self.all: list[Channel] = []
        with placing_errors(self._definition.path) as place:
            for r, rule in enumerate(self._definition.rules):
                place.line = rule.line
                if not (rules.rewrites[r].edits or rules.rewrites[r].creates):
                    continue  # What changes nothing is no event, in a network too.
                self._check(rule, rules.rewrites[r])
                self.all += [
                    self._channel(r, rule, shapes, homes)
                    for shapes, homes in self._placings(rules.rewrites[r])
                ]

    def _check(self, rule: Rule, rewrite: Rewrite) -> None:
        law = rule.rate.law
        if rule.priority:
            construct = "a priority"
        elif any(each.fixed for each in (*rule.reactants.patterns, *rule.products.patterns)):
            construct = "$ on one of its patterns"
        elif rule.rate.locals and law in STANDARD_LAWS:
            construct = f"a local function within the law {law}"
        elif law == "Arrhenius" and (rule.total_rate or not rewrite.stays_within):
            construct = "an Arrhenius law, and has TotalRate or creates, deletes or moves molecules"
        elif (
            law in STANDARD_LAWS
            and (law, self._definition.molecularity) != ("MM", "nfsim")
            and not self._rules.takes_species(rule, rewrite)
        ):
            construct = f"the law {law}, which is one of species, on reactants that are patterns"
        else:
            return
        raise UnsupportedError(
            f"the rule {rule.name!r} has {construct}, which a network-free run cannot follow exactly; "
            "simulate the model's network instead"
        )

    def _placings(self, rewrite: Rewrite) -> Iterator[tuple[list[Shape], list[int]]]:
        """Where several reactants can meet, which sets the rate: their patterns there, and their homes."""
        shapes, rows = [each.shape for each in rewrite.reactants], self._compiled.compartments.rows()
        if len(shapes) < 2 or len(rows) == 1:
            yield shapes, []
            return
        options = [
            [
                (home, placed)
                for home in range(1, len(rows))
                if (placed := _placed(each, home, rows, self._n_alike))
            ]
            for each in shapes
        ]
        for choice in product(*options):
            homes = sorted({home for home, _ in choice}, key=rows.__getitem__)
            if len(homes) == 1 or (
                len(homes) == 2 and rows[homes[0]][0] != rows[homes[1]][0] and _touch(rows, *homes)
            ):
                yield [shape for _, shape in choice], [home for home, _ in choice]

    def _channel(self, r: int, rule: Rule, shapes: list[Shape], homes: list[int]) -> Channel:
        d, rewrite = self._definition, self._rules.rewrites[r]
        value, is_total, energies = rule.rate.arguments[0], rule.total_rate, []
        counts = [f"reactant_{i + 1}" for i in range(len(shapes))]
        if rule.rate.law == "Arrhenius":
            energies = self._energy_changes(rewrite)
            changes = [
                ratio([Number(weight), Name(name), energy], []) for _, name, weight, energy in energies
            ]
            value = arrhenius(rule, rule.rate.arguments, changes)
        elif rule.rate.law:
            value, is_whole, _ = standard_law(
                rule.rate.law, rule.rate.arguments, counts, f"the rule {rule.name!r}"
            )
            is_total |= is_whole
        counted = [
            name for name in names_in(value) if name in (*REACTANT_COUNTS, *counts) and name not in d.lines
        ]
        if extra := set(counted) - set(counts):
            raise UnsupportedError(f"the rule {rule.name!r} reads {min(extra)}(), but has no such reactant")
        if counted and rule.rate.locals:
            raise UnsupportedError(f"the rule {rule.name!r} reads both {counted[0]}() and a local function")
        varying = {*counted, *(name for _, name, _, _ in energies)}
        factors = factors_of(
            value,
            rule.rate.locals,
            lambda each: self._compiled.varies(each) or not varying.isdisjoint(names_in(each)),
        )
        inputs: dict[str, Expression] = {}
        picks = [
            self._pick(rule, rewrite, p, shape, factors, inputs, counts[p] in counted)
            for p, shape in enumerate(shapes)
        ]
        unit = Number(d.molecules_per_unit)
        inputs |= {
            name: ratio([Name(exact.name)], [unit])
            for name, (_, exact) in zip(counts, picks, strict=True)
            if name in counted
        }

        # The skeleton scales each rate as one of order 0.
        above, below = (
            volumes(self._compiled, homes, self._homes_of_products(rewrite))
            if homes or not shapes
            else ([], [])
        )
        if rule.total_rate:
            above, below = [], []
        else:
            below = [
                *below,
                Number(float(rule_symmetry(rule, self._compiled.rules[r].changes))),
                *[unit] * (0 if is_total else len(shapes)),
            ]
        return Channel(
            r,
            rewrite,
            picks,
            ratio([factors.constant, *above], below),
            factors.law and substitute(factors.law, inputs),
            is_total,
            self._rules.meeting(rewrite),
            self._rules.strict_tests(r) if d.molecularity == "strict" else NO_TESTS,
            max(homes, key=self._compiled.compartments.rows().__getitem__, default=0),
            [(watch, name) for watch, name, _, _ in energies],
        )

    def _homes_of_products(self, rewrite: Rewrite) -> list[int]:
        """Of a rule that has no reactants."""
        rows = self._compiled.compartments.rows()
        return [
            each.compartment
            or max((rewrite.after.states[m] for m in each.molecules), key=lambda home: (rows[home][0], home))
            for each in rewrite.products
        ]

    def _pick(
        self,
        rule: Rule,
        rewrite: Rewrite,
        p: int,
        shape: Shape,
        factors: Factors,
        inputs: dict[str, Expression],
        is_counted: bool,
    ) -> tuple[Watch | None, Watch]:
        """Adds to `inputs` what stands for each of the reactant's local observables."""
        reactant, code = rewrite.reactants[p], self._rules.program.code
        in_law, steps, own = names_in(factors.law or ONE), list(reactant.local_steps), []
        for local in rule.rate.locals:
            if local.part[0] == p:
                counter = self._rules.observables[local.observable]
                step, steps = steps[0], steps[len(counter.terms) :]
                is_ranged = local.name in in_law
                name = f"{local.observable} at {step}" + f" of {p} in {rule.name}" * is_ranged
                inputs[local.name], self.ranges[name] = (
                    Name(name),
                    (inf, -inf) if is_ranged else (0, MOST_LOCAL),
                )
                own.append(
                    Local(
                        name,
                        counter,
                        tuple([Shape.at(code, term.plan) for term in counter.terms]),
                        step,
                        is_ranged,
                    )
                )
        # With no centre, or with MatchOnce, a complex counts once however often it matches.
        once = (shape.once or not reactant.centre) and self._rules.contacts.may_be_joined(
            rewrite.before, reactant.place, reactant.place
        )
        weight = substitute(factors.weights[p], inputs) if p in factors.weights else None
        wanted = Wanted(
            shape, reactant.centre, tuple(own), weight, reactant.required, reactant.forbidden, once
        )
        exact = self.watches.add(wanted)
        if not wanted.is_wide:
            return exact, exact
        first = shape.parts()[0]
        if is_counted or any(each.is_ranged for each in own) or max(reactant.centre, default=0) not in first:
            return None, exact
        return self.watches.add(Wanted(Shape(shape.select(first).steps), reactant.centre)), exact

    @cached_property
    def _energies(self) -> list[tuple[Watch, float, Expression]]:
        energies = []
        for pattern, energy, _ in self._definition.energies:
            (term,) = energy_counter(self._rules.program, pattern).terms
            shape = Shape.at(self._rules.program.code, term.plan)
            if shape.is_wide or shape.once:
                raise UnsupportedError(
                    f"the energy pattern {pattern} asks about a whole complex, "
                    "which a network-free run cannot follow"
                )
            energies.append(
                (self.watches.add(Wanted(shape, None, is_energy=True), Timing.ENERGY), term.weight, energy)
            )
        return energies

    def _energy_changes(self, rewrite: Rewrite) -> list[tuple[Watch, str, float, Expression]]:
        """The energy patterns whose counts the rule may change. Each change is an input with a range."""
        ranges = {watch: [0, 0] for watch, _, _ in self._energies}
        seen = set()
        for sight, site, (images, is_sure), is_after in self.watches.overlays(rewrite, Timing.ENERGY):
            key = sight.watch, frozenset(images.items()), is_after
            if key not in seen:
                seen.add(key)
                most = sight.sketch.ways(site, self._n_alike)
                low, high = (is_sure, most) if is_after else (-most, -is_sure)
                ranges[sight.watch] = [ranges[sight.watch][0] + low, ranges[sight.watch][1] + high]
        changes = []
        for watch, weight, energy in self._energies:
            low, high = ranges[watch]
            if low or high:
                name = f"change of {watch.name} in {rewrite.position}"
                self.ranges[name] = low, high
                changes.append((watch, name, weight, energy))
        return changes


def _touch(rows: list[tuple[int, int]], a: int, b: int) -> bool:
    return a == b or rows[a][1] == b or rows[b][1] == a


def _placed(shape: Shape, home: int, rows: list[tuple[int, int]], n_alike: list[int]) -> Shape | None:
    """The pattern in complexes of one compartment, or None if it cannot lie there."""
    sketch, is_surface = Sketch([shape], n_alike), rows[home][0]
    stated = {sketch.states[m] for m in sketch.molecules()} - {0}
    if shape.compartment not in (0, home) or not all(
        each == home or (is_surface and not rows[each][0] and _touch(rows, each, home)) for each in stated
    ):
        return None
    if is_surface:
        return shape._replace(compartment=0 if home in stated else home)
    beside_surface = any(rows[each][0] and _touch(rows, each, home) for each in range(1, len(rows)))
    return Shape((shape.steps[0]._replace(state=home), *shape.steps[1:]), home * beside_surface, shape.once)
