"""Derivatives of fluxes and initial amounts by parameters, through everything that is derived from them."""

from collections.abc import Sequence

import numpy as np

from crnfast.errors import unknown_name
from crnfast.expr import Number, TapeBuilder
from crnfast.expr._tape import Load
from crnfast.expr.derivative import gradients
from crnfast.model._kinetics import Kinetics, Products
from crnfast.model.definition import Definition, Floats
from crnfast.model.kinetics import law_partials
from crnfast.model.scope import Scope
from crnfast.model.sweep import Sweep
from crnfast.model.values import Values


class ParameterSlopes:
    """Holds the derivative of each expression by the parameters that it names, and chains them."""

    def __init__(
        self, definition: Definition, scope: Scope, kinetics: Kinetics, factors: Floats | None
    ) -> None:
        self._definition, self._scope, self._kinetics, self._factors = definition, scope, kinetics, factors
        trees = [*definition.parameters.values(), *definition.rates, *definition.initial]
        n = len(definition.parameters)
        in_order = [scope.parameters[name] for name in scope.order if name in scope.parameters]
        derived = [i for i in (*in_order, *range(n, len(trees))) if not isinstance(trees[i], Number)]
        builder = TapeBuilder({}, scope.parameters)
        slopes = gradients(builder, [builder.emit(trees[i]) for i in derived], Load.PARAMETER)
        self._links = [(i, read) for i, gradient in zip(derived, slopes, strict=True) for read in gradient]
        self._tape = builder.build(register for gradient in slopes for register in gradient.values())
        if definition.laws:
            partials, tape = law_partials(kinetics, *scope.law_builder(), Load.PARAMETER)
            self._law_inputs = partials.by
            self._laws = Products(
                kinetics.n_species, partials.reaction, partials.start, partials.factor, tape
            )

    def __call__(
        self, x: Floats, values: Values, sweep: Sweep, names: Sequence[str]
    ) -> tuple[Floats, Floats]:
        d, ids, n_runs = self._definition, self._scope.parameters, len(x)
        parameters, rates = np.ascontiguousarray(values.parameters), np.ascontiguousarray(values.rates)
        slopes = self._tape.each(np.empty(0), parameters)
        law_slopes = self._laws.each(x, rates, parameters, 0.0) if d.laws else None
        overridden = {ids[name] for name in sweep.parameters}
        n, n_reactions = len(ids), len(d.rate_index)
        sources = np.concatenate([n + d.rate_index, n + len(d.rates) + np.arange(len(d.species))])

        fluxes = np.empty((n_runs, len(names), n_reactions))
        amounts = np.empty((n_runs, len(names), len(d.species)))
        for column, name in enumerate(names):
            if name not in ids:
                raise unknown_name("parameter", name, ids)
            change, moved = np.zeros((n_runs, n + len(d.rates) + len(d.species))), {ids[name]}
            change[:, ids[name]] = 1
            for k, (target, read) in enumerate(self._links):
                if read in moved and target not in overridden:
                    change[:, target] += slopes[:, k] * change[:, read]
                    moved.add(target)
            scaled = change.take(sources, 1) * (1 if self._factors is None else self._factors[n:])
            amounts[:, column] = scaled[:, n_reactions:]
            fluxes[:, column] = self._kinetics.each(x, scaled[:, :n_reactions].copy(), parameters, 0.0)
            if law_slopes is not None:
                used = np.flatnonzero(np.isin(self._law_inputs, list(moved)))
                terms = law_slopes[:, used] * change[:, self._law_inputs[used]]
                np.add.at(fluxes[:, column].T, self._laws.reaction[used], terms.T)
        amounts[..., [self._scope.species[name] for name in sweep.initial]] = 0
        return fluxes, amounts
