"""SBML and Antimony. Only reading needs their libraries, which load on first use."""

from pathlib import Path

from crnfast.errors import MissingPackageError
from crnfast.model.definition import Definition


def read_sbml(path: Path) -> Definition:
    """The definition in an SBML file, or in an Antimony one if its name ends in .ant."""
    try:
        from crnfast.io.sbml.document import document_of
        from crnfast.io.sbml.reader import read_contents

        document = document_of(path)
    except ImportError as error:
        raise MissingPackageError(
            f"reading {path} needs python-libsbml, and for Antimony also antimony; "
            "they are the extra crnfast[sbml], or run: pip install python-libsbml antimony"
        ) from error
    from crnfast.io.sbml.translation import translate

    return translate(read_contents(document))
