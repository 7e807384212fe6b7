"""Exact, fast simulation of chemical reaction networks, and statistics of their event traces."""

from crnfast._runtime import built as _built  # noqa: F401

# isort: split
import lazy_loader as _lazy_loader

from crnfast._runtime.version import VERSION as __version__  # noqa: F401

# __init__.pyi lists the public names. Each part loads on first use, so a program pays only for its own.
__getattr__, __dir__, __all__ = _lazy_loader.attach_stub(__name__, __file__)
