"""What the engines return."""

from crnfast.results.ensemble import Ensemble
from crnfast.results.result import Result
from crnfast.results.samples import Samples
from crnfast.results.start import Start, Startable

__all__ = ["Ensemble", "Result", "Samples", "Start", "Startable"]
