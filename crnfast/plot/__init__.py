"""Plots of arrays with labels."""

from crnfast.plot.fractions import plot_fractions
from crnfast.plot.frequencies import plot_frequencies
from crnfast.plot.profile import plot_profile
from crnfast.plot.raster import plot_raster
from crnfast.plot.spread import plot_spread
from crnfast.plot.time_courses import plot_time_courses
from crnfast.plot.transitions import plot_transition_ratios, plot_transitions

__all__ = [
    "plot_fractions",
    "plot_frequencies",
    "plot_profile",
    "plot_raster",
    "plot_spread",
    "plot_time_courses",
    "plot_transition_ratios",
    "plot_transitions",
]
