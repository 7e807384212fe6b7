"""A rule model, checked and in the form that the kernels read."""

import numpy as np

from crnfast.errors import ModelError
from crnfast.expr import Expression, names_in
from crnfast.rules._species import SpeciesTable
from crnfast.rules.compartments import Compartments
from crnfast.rules.counting import Counter, counter_of, energy_counter
from crnfast.rules.definition import Rule, RuleDefinition, placing_errors
from crnfast.rules.molecule_types import checked_layout
from crnfast.rules.patterns import WILDCARDS, End, Pattern
from crnfast.rules.ports import capacities_of, pattern_with_ports, with_ports
from crnfast.rules.program import NONE, Program
from crnfast.rules.rule_compiler import compile_rule


class CompiledRules:
    def __init__(self, definition: RuleDefinition) -> None:
        self._capacities = capacities_of(definition)
        self.definition = d = with_ports(definition, self._capacities) if self._capacities else definition
        self.layout = checked_layout(d)
        self.compartments = Compartments(d.compartments)
        self._program = program = Program(self.layout, self.compartments)
        self._varying = {*d.observables, *d.functions, "time()"}
        self.observables: dict[str, Counter] = {}
        self.energies: list[Counter] = []
        self.rules = []
        with placing_errors(d.path) as place:
            for name, observable in d.observables.items():
                place.line = observable.line
                self.observables[name] = counter_of(program, observable, d.options)
            for pattern, _, place.line in d.energies:
                self.energies.append(energy_counter(program, pattern))
            for rule in d.rules:
                place.line = rule.line
                self.rules.append(compile_rule(program, rule, self.observables, self.is_formula(rule)))
        tables = program.code, self.layout.slots or [(0, 0, 0, 0)], self.compartments.rows()
        self._tables = [np.array(each, np.int32) for each in tables]

    def varies(self, expression: Expression) -> bool:
        """Whether it follows the state or the time."""
        return not self._varying.isdisjoint(names_in(expression))

    def is_formula(self, rule: Rule) -> bool:
        """Whether BioNetGen takes the rule's rate for more than a constant."""
        rate = rule.rate
        if rule.total_rate or rate.law not in ("", "Arrhenius") or any(map(self.varies, rate.arguments)):
            return True
        is_plain = not (rate.law or rate.locals)
        return is_plain and any(
            name in self.definition.function_names for name in names_in(rate.arguments[0])
        )

    def seeded_table(self) -> SpeciesTable:
        """A new table that holds the seed species, in order."""
        table, seeds = SpeciesTable(*self._tables), self.definition.seeds
        with placing_errors(self.definition.path) as place:
            for i, (species, _, place.line) in enumerate(seeds):
                if (known := self._add_species(table, species)) != i:
                    raise ModelError(
                        f"{species} is the species of line {seeds[known].line} again; add up the two"
                    )
        return table

    def name_of(self, species: Pattern) -> str:
        species, table = pattern_with_ports(species, self._capacities), SpeciesTable(*self._tables)
        for molecule in species.molecules:
            self.layout.check(molecule)
        self._add_species(table, species)
        return self.names(table)[0]

    def _add_species(self, table: SpeciesTable, species: Pattern) -> int:
        if species.once or species.comparison:
            raise ModelError(f"{species} is a pattern that counts, not a species")
        fields: list[int] = []
        nodes: dict[End, int] = {}
        for m, molecule in enumerate(species.molecules):
            if any(site.bond in WILDCARDS for site in molecule.sites):
                raise ModelError(
                    f"{molecule} has a bond wildcard, but a species must give both ends of a bond"
                )
            pairs, offsets = self._program.nodes(molecule)
            nodes |= {(m, s): len(fields) // 3 + offset for s, offset in enumerate(offsets)}
            for slot, state in zip(pairs[::2], pairs[1::2], strict=True):
                fields += (slot, state, NONE)
        for end, other in species.partners.items():
            fields[3 * nodes[end] + 2] = nodes[other]
        return table.add_species(fields, self.compartments.id_of(species.compartment))

    def names(self, table: SpeciesTable) -> tuple[str, ...]:
        texts = [[text.encode() for text in each] for each in self.layout.texts]
        return table.names(texts, [name.encode() for name in self.compartments.names])
