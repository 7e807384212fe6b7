"""Rates of change: the values of rateOf, and rate rules that can be solved ahead of a stochastic run."""

from crnfast.errors import ModelError
from crnfast.expr import Call, Expression, Name, Number, chain
from crnfast.io.sbml.contents import TIME, Contents, rate_of
from crnfast.io.sbml.kinetics import factors_of, product_of, terms_of
from crnfast.io.sbml.symbols import Symbols

ZERO, ONE = Number(0.0), Number(1.0)


def rate_formulas(contents: Contents) -> dict[str, Expression]:
    """A rule for each rateOf that the model reads. They read fluxes by their reactions' names."""
    return {rate_of(name): _rate(contents, name) for name in sorted(contents.rates_read)}


def _rate(contents: Contents, name: str) -> Expression:
    species = contents.species.get(name)
    size = species.compartment if species and not species.means_amount else None
    if name in contents.rate_rules:
        return contents.rate_rules[name]
    if name not in contents.values or size in contents.rules:
        raise ModelError(
            f"{contents.place(name)}: SBML does not define rateOf({name}) for a reaction, or where an "
            "assignment rule sets the symbol or its compartment"
        )
    rate: Expression = ZERO
    if species and not species.is_boundary:
        terms = [
            chain("multiply", Number(sign), stoichiometry, Name(reaction.name))
            for reaction in contents.reactions
            for sign, side in ((-1.0, reaction.reactants), (1.0, reaction.products))
            for each, stoichiometry in side
            if each == name
        ]
        rate = chain("add", ZERO, *terms)
        if species.conversion_factor:
            rate = chain("multiply", rate, Name(species.conversion_factor))
    if size in contents.rate_rules:
        rate = chain("subtract", rate, chain("multiply", Name(name), contents.rate_rules[size]))  # type: ignore[index]
    return chain("divide", rate, Name(size)) if size else rate


def with_solved_rate_rules(contents: Contents, symbols: Symbols) -> tuple[Contents, set[str]]:
    """Turns each x' = a + b x + c t that has constants a, b and c, and not both b and c, into a rule for x.

    Also gives the parameters that those constants read. An event that sets x moves the solution's origin.
    """
    values, rules, rate_rules = dict(contents.values), dict(contents.rules), dict(contents.rate_rules)
    events, constants = list(contents.events), set()
    for name, tree in contents.rate_rules.items():
        coefficients = _coefficients(tree, name, symbols)
        setters = [i for i, event in enumerate(events) if name in dict(event.assignments)]
        size = symbols.size_of(name)
        if (
            coefficients is None
            or any(events[i].delay and events[i].values_at_trigger for i in setters)
            or (size and not symbols.set_by_events.isdisjoint(symbols.sources_of(size)))
        ):
            continue
        origin, since = f"{name}(origin)", f"{name}(since)"
        values[origin], values[since] = values.pop(name), ZERO
        rules[name] = _solution(Name(origin), Name(since), *coefficients)
        del rate_rules[name]
        constants |= {each for tree in coefficients if tree for each in symbols.parameters_behind(tree)}
        for i in setters:
            pairs = [(origin if each == name else each, value) for each, value in events[i].assignments]
            events[i] = events[i]._replace(assignments=(*pairs, (since, TIME)))
    return contents._replace(values=values, rules=rules, rate_rules=rate_rules, events=events), constants


def _coefficients(tree: Expression, name: str, symbols: Symbols) -> list[Expression | None] | None:
    terms: dict[Expression, list[Expression]] = {ONE: [], Name(name): [], TIME: []}
    for term, sign in terms_of(tree):
        factors = factors_of(term)
        varying = [pair for pair in factors if not symbols.is_constant(pair[0])]
        constant = product_of([(Number(float(sign)), 1), *(pair for pair in factors if pair not in varying)])
        if product_of(varying) not in terms or not symbols.changing.isdisjoint(symbols.sources_of(constant)):
            return None
        terms[product_of(varying)].append(constant)
    if terms[Name(name)] and terms[TIME]:
        return None
    return [chain("add", *each) if each else None for each in terms.values()]


def _solution(
    origin: Name, since: Name, a: Expression | None, b: Expression | None, c: Expression | None
) -> Expression:
    elapsed = chain("subtract", TIME, since)
    slope = a or ZERO
    if c is not None:
        slope = chain("add", slope, chain("multiply", c, Number(0.5), chain("add", TIME, since)))
    straight = chain("add", origin, chain("multiply", slope, elapsed))
    if b is None:
        return straight
    # The time appears once, which keeps the bounds on it tight.
    offset, growth = chain("divide", slope, b), Call("exp", (chain("multiply", b, elapsed),))
    curved = chain("subtract", chain("multiply", chain("add", origin, offset), growth), offset)
    return Call("if", (b, curved, straight))
