"""Exact stochastic simulation: one driver, one file for each method, and three ways to call them."""

from crnfast.stochastic.ensembles import ensemble
from crnfast.stochastic.simulation import simulate
from crnfast.stochastic.simulator import Simulator

__all__ = ["Simulator", "ensemble", "simulate"]
