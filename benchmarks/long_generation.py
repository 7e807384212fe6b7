"""The largest benchmark network, which takes BNG2.pl over a minute."""

from pathlib import Path

from .generation import compare
from .models import Model


def report(files: dict[Model, Path]) -> None:
    compare("Generation of a large network", ["benchmarks/fceri_gamma2"])
