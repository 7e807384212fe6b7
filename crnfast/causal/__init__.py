"""What follows, or precedes, a pattern of events in a trace."""

from crnfast.causal.conditions import Condition, at_least
from crnfast.causal.queries import Query, query

__all__ = ["Condition", "Query", "at_least", "query"]
