"""Plots of arrays with labels."""

from crnfast.plot.time_courses import plot_time_courses

__all__ = ["plot_time_courses"]
