"""Refuses, on import, a source folder that was never built. It comes before any compiled module."""

from importlib.util import find_spec
from pathlib import Path

if find_spec("crnfast._runtime._cpu") is None:
    raise ImportError(
        f"crnfast was imported from {Path(__file__).parents[1]}, a source folder with no compiled modules "
        "for this Python; start Python in another folder to use an installed crnfast, or build this one "
        f"with `pip install -e .` in {Path(__file__).parents[2]}"
    )
