"""Traces of events: in memory, in files, and their windows."""

from crnfast.trace.reading import read_trace
from crnfast.trace.trace import Trace

__all__ = ["Trace", "read_trace"]
