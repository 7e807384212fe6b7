"""Exact stochastic simulation: one driver, and one file for each method."""

from crnfast.stochastic.simulation import simulate

__all__ = ["simulate"]
