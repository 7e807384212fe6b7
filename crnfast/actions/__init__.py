"""Carries out the actions of a BNGL file."""

from crnfast.actions.runner import run_actions

__all__ = ["run_actions"]
