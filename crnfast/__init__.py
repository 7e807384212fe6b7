"""Exact, fast simulation of chemical reaction networks, and statistics of their event traces."""

from crnfast._runtime import built as _built  # noqa: F401

# isort: split
from crnfast import causal, errors
from crnfast._runtime.progress import show_progress
from crnfast._runtime.version import VERSION as __version__
from crnfast.embedding import get_include
from crnfast.errors import Error
from crnfast.io import load
from crnfast.model import Network, Reaction
from crnfast.results import Ensemble, Result
from crnfast.stochastic import Simulator, ensemble, simulate
from crnfast.trace import Trace, read_trace

__all__ = [
    "Ensemble",
    "Error",
    "Network",
    "Reaction",
    "Result",
    "Simulator",
    "Trace",
    "__version__",
    "causal",
    "ensemble",
    "errors",
    "get_include",
    "load",
    "read_trace",
    "show_progress",
    "simulate",
]
