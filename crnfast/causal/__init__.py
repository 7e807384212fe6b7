"""What follows, or precedes, a pattern of events in a trace."""

from crnfast.causal.baselines import Baseline
from crnfast.causal.conditions import Condition, at_least, at_most, contains
from crnfast.causal.discovery import discover
from crnfast.causal.effects import Effect, Effects, Intervention
from crnfast.causal.grids import Grid, grid
from crnfast.causal.interventions import intervene
from crnfast.causal.probabilities import Conditionals, Pair, conditionals
from crnfast.causal.queries import Query, query
from crnfast.causal.statements import Discoveries, Statement

__all__ = [
    "Baseline",
    "Condition",
    "Conditionals",
    "Discoveries",
    "Effect",
    "Effects",
    "Grid",
    "Intervention",
    "Pair",
    "Query",
    "Statement",
    "at_least",
    "at_most",
    "conditionals",
    "contains",
    "discover",
    "grid",
    "intervene",
    "query",
]
