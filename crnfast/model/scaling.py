"""From a model's own units, such as concentrations, to numbers of molecules."""

from collections.abc import Callable, Container, Iterable
from functools import partial

from crnfast.expr import Call, Chain, Expression, Name, Number, chain, names_in, substitute
from crnfast.model.definition import Definition, EventDefinition, Law, Placement
from crnfast.model.scope import Scope

# A function of this name is one molecule in the units in which laws read amounts.
ONE_MOLECULE = "_one_molecule"


def scale(definition: Definition, order: Iterable[str], molecules_per_unit: float) -> Definition:
    """Rates and amounts take the factor when they are evaluated, so only expressions of amounts change here.

    An observable that is a weighted sum of species becomes a count. Any other expression may mix amounts
    with parameters, so it reads amounts in the old units and keeps its meaning. `order` puts each observable
    after those that it reads.
    """
    counts = set(definition.species)

    def in_old_units(tree: Expression) -> Expression:
        read = counts.intersection(names_in(tree))
        return substitute(
            tree, {each: chain("divide", Name(each), Number(molecules_per_unit)) for each in read}
        )

    def in_molecules(name: str, value: Expression) -> Expression:
        return chain("multiply", value, Number(molecules_per_unit)) if name in counts else value

    def scaled_event(event: EventDefinition) -> EventDefinition:
        return event._replace(
            trigger=in_old_units(event.trigger),
            assignments=tuple(
                (name, in_molecules(name, in_old_units(tree))) for name, tree in event.assignments
            ),
            delay=in_old_units(event.delay) if event.delay else None,
            priority=in_old_units(event.priority) if event.priority else None,
        )

    observables = dict(definition.observables)
    for name in order:
        if name not in observables:
            continue
        if _is_weighted_sum(observables[name], counts):
            counts.add(name)
        elif name in definition.placements:
            observables[name] = chain("multiply", in_old_units(observables[name]), Number(molecules_per_unit))
            counts.add(name)
        else:
            observables[name] = in_old_units(observables[name])
    functions = {name: in_old_units(tree) for name, tree in definition.functions.items()}
    if ONE_MOLECULE in functions:
        functions[ONE_MOLECULE] = chain("divide", functions[ONE_MOLECULE], Number(molecules_per_unit))
    return definition._replace(
        observables=observables,
        functions=functions,
        laws=tuple(Law(in_old_units(law.expression), law.whole) for law in definition.laws),
        events=tuple(map(scaled_event, definition.events)),
        molecules_per_unit=definition.molecules_per_unit * molecules_per_unit,
        stochastic_form=definition.stochastic_form
        and partial(_scaled_form, definition.stochastic_form, molecules_per_unit),
        in_moles="",
        original=None,
        placements={
            name: Placement(in_old_units(placement.size), placement.holds_amount, means_amount=True)
            for name, placement in definition.placements.items()
        },
        starts={},
    )


def _scaled_form(form: Callable[[], Definition], molecules_per_unit: float) -> Definition:
    definition = form()
    return scale(definition, Scope(definition).order, molecules_per_unit)


def _is_weighted_sum(tree: Expression, counts: Container[str]) -> bool:
    if isinstance(tree, Number):
        return tree.value == 0
    if isinstance(tree, Name):
        return tree.name in counts
    if isinstance(tree, Chain) and tree.operations[0] in ("multiply", "divide"):
        factors = zip(("multiply", *tree.operations), tree.operands, strict=True)
        named = [(operation, operand) for operation, operand in factors if names_in(operand)]
        return len(named) == 1 and named[0][0] == "multiply" and _is_weighted_sum(named[0][1], counts)
    operation = tree.operation if isinstance(tree, Call) else tree.operations[0]
    return operation in ("add", "subtract", "negate") and all(
        _is_weighted_sum(operand, counts) for operand in tree.operands
    )
