"""Reading models from files, with one module per format."""

import os
from pathlib import Path

from crnfast.errors import ArgumentTypeError, UnsupportedError, file_error
from crnfast.io.net import read_net
from crnfast.model import Network

_SBML = "SBML is not supported; load a BioNetGen .net file, or build a Network"
UNSUPPORTED = {
    ".bngl": "BNGL rules are not supported; run generate_network() in BioNetGen and load the .net file",
    ".xml": _SBML,
    ".sbml": _SBML,
    ".ant": "Antimony is not supported; load a BioNetGen .net file, or build a Network",
}
MODEL_SUFFIXES = (".net", *UNSUPPORTED)


def load(path: str | os.PathLike[str]) -> Network:
    """The model in a file. The suffix gives the format: `.net` for a BioNetGen network."""
    if not isinstance(path, str | os.PathLike):
        raise ArgumentTypeError(f"load takes the path of a model file, not {path!r}")
    file = Path(path)
    suffix = file.suffix.lower()
    try:
        # Only comments hold text outside ASCII, so a byte of another encoding does no harm.
        with file.open(encoding="utf-8-sig", errors="replace") as stream:
            text = stream.read() if suffix == ".net" else None
    except OSError as error:
        raise file_error("read", path, error) from None
    if text is None:
        cause = UNSUPPORTED.get(suffix, "unknown format; the name of a BioNetGen network must end in .net")
        raise UnsupportedError(f"cannot load {file}: {cause}")
    return Network.from_definition(read_net(text, str(file)))
