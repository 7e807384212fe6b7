"""Imports of packages that only some calls need."""

import importlib
from typing import Any

from crnfast.errors import MissingPackageError


def import_optional(package: str, needed_by: str) -> Any:
    try:
        return importlib.import_module(package)
    except ImportError as error:
        raise MissingPackageError(f"{needed_by} needs {package}; run: pip install {package}") from error
