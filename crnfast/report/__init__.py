"""One self-contained page of findings about a model or a trace."""

from crnfast.report.page import write_report

__all__ = ["write_report"]
