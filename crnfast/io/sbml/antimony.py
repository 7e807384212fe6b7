"""Antimony, which its library turns into SBML."""

import re
from pathlib import Path
from threading import Lock

import antimony

from crnfast.errors import ModelError

_LIBRARY = Lock()  # It keeps the models that it reads in global state.


def sbml_from_antimony(text: str, path: Path) -> str:
    """The file's main model, with its submodels joined."""
    if text.lstrip().startswith("<"):
        return text
    with _LIBRARY:
        try:
            antimony.addDirectory(str(path.resolve().parent))
            if antimony.loadAntimonyString("\n".join([*text.replace("\xa0", " ").splitlines(), ""])) < 0:
                message = _last_error()
                start = re.match(r"Error in model string(, line \d+): *", message)
                line, cause = (start[1], message[start.end() :]) if start else ("", message)
                raise ModelError(f"{path}{line}: the file is not valid Antimony: {cause}")
            sbml: str | None = antimony.getSBMLString(antimony.getMainModuleName())
            if not sbml:
                raise ModelError(f"{path}: Antimony cannot write the model as SBML: {_last_error()}")
            return sbml
        finally:
            antimony.clearPreviousLoads()
            antimony.clearDirectories()


def _last_error() -> str:
    try:
        message = antimony.getLastError()
    except UnicodeDecodeError as error:  # It quotes one byte of a character that it does not know.
        message = error.object.decode(errors="replace")
    # It may quote many of libSBML's errors, each a rule, a reference and a cause. The first cause will do.
    message = re.sub(r"\d+ SBML error.*?\nReference:[^\n]*\s*(\S[^\n]*).*", r"\1", message, flags=re.DOTALL)
    return " ".join(message.split())
