"""What the engines return."""

from crnfast.results.result import Result

__all__ = ["Result"]
