"""From what an SBML model says to the definition of a network."""

from functools import partial

import numpy as np

from crnfast.expr import names_in
from crnfast.io.sbml.contents import Contents
from crnfast.io.sbml.events import translate_events
from crnfast.io.sbml.rates import rate_formulas, with_solved_rate_rules
from crnfast.io.sbml.reactions import Reactions
from crnfast.io.sbml.symbols import Symbols
from crnfast.model.definition import Definition, Source, Terms


def translate(contents: Contents) -> Definition:
    definition = _define(contents, pins=False)._replace(original=contents)
    if contents.is_continuous:
        return definition._replace(not_stochastic=f"{contents.path}: some reactions stand for rate rules")
    if definition.not_stochastic:
        return definition._replace(stochastic_form=partial(_stochastic_form, contents))
    return definition


def _stochastic_form(contents: Contents) -> Definition:
    """Gives up some overrides for an exact stochastic meaning, where the model has one."""
    solved, constants = with_solved_rate_rules(contents, _symbols(contents))
    # The rates that formulas read are those of the rules as they were written.
    solved = solved._replace(rules={**solved.rules, **rate_formulas(contents)}, rates_read=set())
    definition = _define(solved._replace(read=_fluxes_read(contents)), pins=True)
    return definition._replace(
        solved=tuple([name for name in contents.rate_rules if name not in solved.rate_rules]),
        set_once=frozenset(constants),
        not_stochastic=definition.not_stochastic or _reads_a_rate(contents),
    )


def _fluxes_read(contents: Contents) -> set[str]:
    return set(contents.read).union(*map(names_in, rate_formulas(contents).values()))


def _symbols(contents: Contents) -> Symbols:
    read = _fluxes_read(contents)
    fluxes = {each.name: each.law for each in contents.reactions if each.name in read}
    return Symbols(contents, {**contents.rules, **rate_formulas(contents), **fluxes})


def _reads_a_rate(contents: Contents) -> str:
    for name in sorted(contents.rates_read):
        if (
            name in contents.species
            and not contents.species[name].is_boundary
            and name not in contents.rate_rules
        ):
            return f"{contents.place(name)}: a formula reads the rate of change of species {name!r}"
    return ""


def _define(contents: Contents, pins: bool) -> Definition:
    symbols = _symbols(contents)
    reactions = Reactions(contents, symbols, pins)
    events = translate_events(contents, symbols)
    formulas = {
        name: symbols.held(tree)
        for name, tree in {**symbols.rules, **reactions.fluxes}.items()
        if name not in symbols.parameters
    }
    shown = [name for name in {**contents.species, **contents.rules} if name in formulas]
    observables = {name: formulas.pop(name) for name in shown if name.isidentifier()}
    lines = {
        **contents.lines,
        **{own: contents.lines[name] for name, own in symbols.starts.items() if name in contents.lines},
    }
    return Definition(
        species=tuple(symbols.states),
        fixed=tuple(sorted(symbols.states[name] for name in reactions.fixed)),
        initial=symbols.initial,
        parameters=symbols.parameters,
        observables=observables,
        terms=Terms(
            *(np.array(each, np.int32) for each in (reactions.start, reactions.species, reactions.amounts))
        ),
        rates=tuple(reactions.rates),
        rate_index=np.array(reactions.rate_index, np.int32),
        naming=tuple(reactions.names),
        source=Source(contents.path, lines, np.array(reactions.lines, np.int32)),
        functions=formulas,
        laws=tuple(reactions.laws),
        law_index=np.array(reactions.law_index, np.int32) if reactions.laws else None,
        events=events,
        not_stochastic=reactions.not_stochastic or _reads_a_rate(contents),
        in_moles=contents.in_moles(),
        placements=symbols.placements,
        starts={name: own for name, own in symbols.starts.items() if name in symbols.states},
        pinned=frozenset(reactions.pinned | contents.pinned),
    )
