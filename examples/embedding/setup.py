"""Builds both examples against the installed crnfast: `python setup.py build_ext -i`."""

from Cython.Build import cythonize
from setuptools import Extension, setup

import crnfast

include = [crnfast.get_include()]
setup(
    name="crnfast-embedding-examples",
    py_modules=[],
    ext_modules=[
        Extension("tally", ["tally.c"], include_dirs=include),
        *cythonize(Extension("division", ["division.pyx"], include_dirs=include), include_path=include),
    ],
)
