"""Inference: which reactions are real, from many experiments, and rate constants, from traces."""

import lazy_loader as _lazy_loader

# __init__.pyi lists the public names.
__getattr__, __dir__, __all__ = _lazy_loader.attach_stub(__name__, __file__)
