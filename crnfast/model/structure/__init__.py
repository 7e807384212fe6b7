"""What follows from a network's reactions alone: the theory of Horn, Jackson and Feinberg, and siphons."""

from crnfast.model.structure.structure import SiphonTest, Structure

__all__ = ["SiphonTest", "Structure"]
