"""Rule-based models: site graphs, matching and network generation."""

from crnfast.rules.model import RuleModel, as_network

__all__ = ["RuleModel", "as_network"]
