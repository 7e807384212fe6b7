"""BNGL, the language of BioNetGen's rule-based models."""

from crnfast.io.bngl.reader import read_bngl

__all__ = ["read_bngl"]
