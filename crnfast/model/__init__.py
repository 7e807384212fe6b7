"""Reaction networks."""

from crnfast.model.definition import Arrays
from crnfast.model.event import Event
from crnfast.model.network import Network
from crnfast.model.reaction import Reaction
from crnfast.model.values import Values

__all__ = ["Arrays", "Event", "Network", "Reaction", "Values"]
