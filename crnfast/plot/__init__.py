"""Plots of arrays with labels."""

from crnfast.plot.fractions import plot_fractions
from crnfast.plot.frequencies import plot_frequencies
from crnfast.plot.time_courses import plot_time_courses

__all__ = ["plot_fractions", "plot_frequencies", "plot_time_courses"]
