"""Takes a model's contents out of libSBML, and checks that they have one meaning."""

import math
import warnings
from collections.abc import Iterator, Mapping
from typing import Any

import libsbml

from crnfast.errors import ModelError, ModelWarning, UnsupportedError, unknown_name
from crnfast.expr import Expression, Name, Number, chain
from crnfast.io.sbml.contents import XMLNS, Contents, Reaction, Species, Unit
from crnfast.io.sbml.document import Document
from crnfast.io.sbml.mathml import NAN, ONE, ZERO, MathReader
from crnfast.model.definition import EventDefinition


def read_contents(document: Document) -> Contents:
    return _Reader(document).contents()


def _each(model: Any, kind: str, plural: str = "") -> Iterator[Any]:
    """Quicker than iterating over libSBML's lists."""
    return map(getattr(model, f"get{kind}"), range(getattr(model, f"getNum{plural or kind + 's'}")()))


def _is_marked(element: Any) -> bool:
    return bool(element.isSetAnnotation() and XMLNS in element.getAnnotationString())


def _unit(element: Any) -> Unit:
    kind = libsbml.UnitKind_toString(element.getKind())
    return Unit(kind, element.getExponentAsDouble(), element.getScale(), element.getMultiplier())


class _Reader:
    def __init__(self, document: Document) -> None:
        self._document, self._model = document, document.sbml.getModel()
        self._level = self._model.getLevel()
        self._elements: dict[str, Any] = {}  # Of every symbol.
        self._lines: dict[str, int] = {}
        self._species: dict[str, Species] = {}
        self._values: dict[str, Expression] = {}
        self._amounts: dict[str, Expression] = {}
        self._rules: dict[str, Expression] = {}
        self._rate_rules: dict[str, Expression] = {}
        self._unset: dict[str, str] = {}  # The kind of each symbol that nothing has given a value.
        self._targets: set[str] = set()  # Of rules, initial assignments and events.
        self._pinned: set[str] = set()
        self._known_units: dict[str, tuple[Unit, ...]] = {}
        functions = {each.getId(): each for each in _each(self._model, "FunctionDefinition")}
        self._math = MathReader(self._elements, functions)

    def contents(self) -> Contents:
        model = self._model
        self._read_symbols()
        # Formulas may read any reaction or species reference, so all are declared first.
        sides = [
            (self._declare(each), each, self._side(each, "Reactant"), self._side(each, "Product"))
            for each in _each(model, "Reaction")
        ]
        self._read_rules()
        events = [event for i, each in enumerate(_each(model, "Event")) if (event := self._event(each, i))]
        set_by_events = {name for event in events for name, _ in event.assignments}
        self._targets |= set_by_events
        reactions = [self._reaction(*each) for each in sides]
        self._check_unset(set_by_events)
        if lawless := [each[0] for each in sides if self._unset.get(each[0])]:
            self._warn(lawless, "reaction", "has no kinetic law, so it never fires")
        return Contents(
            self._document.path,
            self._lines,
            self._species,
            {name: tree for name, tree in self._values.items() if name not in self._rules},
            self._amounts,
            self._rules,
            self._rate_rules,
            reactions,
            events,
            self._math.read,
            self._math.rates_read,
            self._pinned,
            _is_marked(model),
        )

    def _place(self, element: Any) -> str:
        path, has_lines = self._document.path, self._document.has_lines
        return f"{path}, line {element.getLine()}" if has_lines else path

    def _declare(self, element: Any) -> str:
        name: str = element.getId()
        if self._elements.setdefault(name, element) is not element:
            raise ModelError(f"{self._place(element)}: the id {name!r} is used twice; rename one of them")
        if self._document.has_lines:
            self._lines[name] = element.getLine()
        return name

    def _tree(self, element: Any, what: str, local: Mapping[str, Expression] = {}) -> Expression | None:
        """None if the element or its formula is missing, and so has no effect."""
        node = None if element is None else element.getMath()
        try:
            return None if node is None else self._math.tree(node, local)
        except ModelError as error:
            raise type(error)(f"{self._place(element)}: {what} {error}") from None

    def _require(self, element: Any, kind: str, name: str, known: Any) -> None:
        if name not in known:
            raise ModelError(f"{self._place(element)}: {unknown_name(kind, name, known)}")

    def _read_symbols(self) -> None:
        model, compartments = self._model, {}
        for element in _each(model, "Compartment"):
            name = self._declare(element)
            compartments[name] = name if element.getSpatialDimensionsAsDouble() != 0 else None
            self._values[name] = Number(element.getSize()) if element.isSetSize() else ONE
            if not element.isSetSize() and compartments[name] and self._level > 1:
                self._unset[name] = "compartment"
        parameters = set()
        for element in _each(model, "Parameter"):
            parameters.add(name := self._declare(element))
            self._values[name] = Number(element.getValue()) if element.isSetValue() else NAN
            if not element.isSetValue():
                self._unset[name] = "parameter"
        common_factor = model.getConversionFactor()
        common_units = model.getSubstanceUnits() if self._level > 2 else "substance"
        for element in _each(model, "Species", "Species"):
            name, compartment = self._declare(element), element.getCompartment()
            self._require(element, "compartment", compartment, compartments)
            if factor := element.getConversionFactor() or common_factor:
                self._require(element, "conversion factor", factor, parameters)
                self._math.read.add(factor)
            species = self._species[name] = Species(
                compartments[compartment],
                element.getHasOnlySubstanceUnits() or not compartments[compartment],
                element.getBoundaryCondition() or element.getConstant(),
                factor,
                self._units(element.getSubstanceUnits() or common_units),
            )
            self._read_initial(element, name, species)

    def _read_initial(self, element: Any, name: str, species: Species) -> None:
        size = Name(species.compartment) if species.compartment else ONE
        if element.isSetInitialConcentration():
            if element.isSetInitialAmount():
                raise ModelError(
                    f"{self._place(element)}: species {name!r} has both an initial amount and a concentration"
                )
            value = Number(element.getInitialConcentration())
            self._values[name] = chain("multiply", value, size) if species.means_amount else value
            return
        if not element.isSetInitialAmount():
            self._unset[name] = "species"
        amount = self._amounts[name] = ZERO if name in self._unset else Number(element.getInitialAmount())
        self._values[name] = amount if species.means_amount else chain("divide", amount, size)

    def _side(self, reaction: Any, kind: str) -> list[tuple[Any, str]]:
        side = []
        for reference in _each(reaction, kind):
            name = self._declare(reference) if reference.isSetId() else ""
            if name:
                self._values[name] = self._stoichiometry(reference)
            side.append((reference, name))
        return side

    def _stoichiometry(self, reference: Any) -> Expression:
        value = reference.getStoichiometry()
        if self._level == 1:
            value /= reference.getDenominator()
        return ONE if value == 1 or math.isnan(value) else Number(value)

    def _target(self, element: Any, name: str, what: str, taken: Any, varies: bool = True) -> None:
        """Checks that `element` may set this symbol."""
        self._require(element, "symbol", name, self._values)
        target = self._elements[name]
        if name in taken:
            cause = "which something else sets too"
        elif varies and self._level > 1 and target.getConstant() and not self._is_old_reference(target):
            cause = 'which is constant; mark it constant="false"'
        else:
            if self._document.has_lines and what != "an event":
                self._lines[name] = element.getLine()
            return
        raise ModelError(f"{self._place(element)}: {what} sets {name!r}, {cause}")

    def _is_old_reference(self, element: Any) -> bool:
        return bool(self._level < 3 and element.getTypeCode() == libsbml.SBML_SPECIES_REFERENCE)

    def _read_rules(self) -> None:
        ruled: set[str] = set()
        for rule in _each(self._model, "Rule"):
            if rule.isAlgebraic() and rule.isSetMath():
                raise UnsupportedError(
                    f"{self._place(rule)}: algebraic rules are not supported; write it as an assignment rule"
                )
            name = rule.getVariable()
            if (tree := self._tree(rule, f"the rule for {name!r}")) is not None:
                self._target(rule, name, "a rule", ruled)
                ruled.add(name)
                (self._rate_rules if rule.isRate() else self._rules)[name] = tree
        assigned = set(self._rules)
        for assignment in _each(self._model, "InitialAssignment"):
            name = assignment.getSymbol()
            if (tree := self._tree(assignment, f"the initial assignment to {name!r}")) is not None:
                self._target(assignment, name, "an initial assignment", assigned, varies=False)
                assigned.add(name)
                self._values[name] = tree
        self._targets = ruled | assigned
        for name in assigned:
            self._amounts.pop(name, None)
            self._unset.pop(name, None)

    def _reaction(self, name: str, element: Any, *sides: list[tuple[Any, str]]) -> Reaction:
        if element.getFast():
            raise UnsupportedError(
                f"{self._place(element)}: reaction {name!r} is marked fast, and fast reactions are not "
                "supported; give it large rate constants instead"
            )
        reactants, products = ([self._term(name, *each) for each in side] for side in sides)
        law, local = element.getKineticLaw(), {}
        for each in () if law is None else _each(law, "Parameter"):
            own = f"{name}.{each.getId()}"
            if own in self._values or not each.isSetValue():
                raise ModelError(f"{self._place(each)}: the local parameter {own!r} needs one value")
            self._values[own], local[each.getId()] = Number(each.getValue()), Name(own)
        tree = self._tree(law, f"the law of reaction {name!r}", local)
        if tree is None:
            self._unset[name] = "reaction"
        return Reaction(name, reactants, products, tree or ZERO, element.getReversible(), _is_marked(element))

    def _term(self, reaction: str, reference: Any, own_name: str) -> tuple[str, Expression]:
        name = reference.getSpecies()
        self._require(reference, "species", name, self._species)
        if (name in self._rules or name in self._rate_rules) and not self._species[name].is_boundary:
            raise ModelError(
                f"{self._place(reference)}: both reaction {reaction!r} and a rule change species {name!r}; "
                'mark it boundaryCondition="true" if only the rule should'
            )
        if self._level == 2 and reference.isSetStoichiometryMath():
            what = f"the stoichiometry of {name!r} in reaction {reaction!r}"
            if (tree := self._tree(reference.getStoichiometryMath(), what)) is not None:
                if own_name:
                    self._rules[own_name] = tree
                return name, tree
        if own_name in self._targets:
            return name, Name(own_name)
        if own_name:
            self._pinned.add(own_name)
        return name, self._stoichiometry(reference)

    def _event(self, element: Any, index: int) -> EventDefinition | None:
        name = element.getId() or f"event {index + 1}"
        what, trigger = f"event {name!r}", element.getTrigger()
        condition = self._tree(trigger, f"the trigger of {what}")
        assignments: dict[str, Expression] = {}
        for each in _each(element, "EventAssignment"):
            target = each.getVariable()
            if (tree := self._tree(each, f"the assignment to {target!r} in {what}")) is not None:
                self._target(each, target, "an event", self._rules if target in self._rules else assignments)
                assignments[target] = tree
        if condition is None or not assignments:
            return None
        if self._document.has_lines:
            self._lines.setdefault(name, element.getLine())
        return EventDefinition(
            name,
            condition,
            tuple(assignments.items()),
            self._tree(element.getDelay(), f"the delay of {what}"),
            self._tree(element.getPriority(), f"the priority of {what}"),
            not trigger.getInitialValue(),
            trigger.getPersistent(),
            element.getUseValuesFromTriggerTime(),
        )

    def _check_unset(self, set_by_events: set[str]) -> None:
        if not self._unset:
            return
        needed = (self._math.read - set_by_events) | set(self._rate_rules)
        for name, kind in self._unset.items():
            if kind == "parameter" and name in needed:
                raise ModelError(f"{self._place(self._elements[name])}: parameter {name!r} has no value")
        needed |= {
            each.compartment
            for name, each in self._species.items()
            if each.compartment and not (each.means_amount and (name in self._amounts or name in self._rules))
        }
        if names := [name for name, kind in self._unset.items() if kind == "compartment" and name in needed]:
            self._warn(names, "compartment", "has no size, so 1 is used")
        if names := [name for name, kind in self._unset.items() if kind == "species"]:
            self._warn(names, "species", "has no initial value, so 0 is used")

    def _warn(self, names: list[str], kind: str, cause: str) -> None:
        more = f" (and so for {len(names) - 1:,} more)" if len(names) > 1 else ""
        place = self._place(self._elements[names[0]])
        warnings.warn(f"{place}: {kind} {names[0]!r} {cause}{more}", ModelWarning, stacklevel=2)

    def _units(self, name: str) -> tuple[Unit, ...]:
        """Level 2's default for `substance` declares nothing."""
        if name not in self._known_units:
            definition = self._model.getUnitDefinition(name)
            units = [Unit(name)] if definition is None else list(map(_unit, _each(definition, "Unit")))
            is_valid = all(libsbml.UnitKind_isValidUnitKindString(each.kind, 3, 2) for each in units)
            self._known_units[name] = tuple(units) if is_valid else ()
        return self._known_units[name]
