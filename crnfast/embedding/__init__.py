"""The interface through which C and Cython extensions step a `Simulator`."""

from pathlib import Path


def get_include() -> str:
    """The folder of crnfast_api.h and crnfast_api.pxd, for the include paths of a compiler and of Cython."""
    return str(Path(__file__).with_name("include"))
