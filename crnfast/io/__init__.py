"""Reading models from files, with one module per format."""

from crnfast._runtime.files import AnyPath, as_path, file_errors
from crnfast.errors import UnsupportedError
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


def load(path: AnyPath) -> Network:
    """The model in a file. The suffix gives the format: `.net` for a BioNetGen network."""
    file = as_path(path)
    suffix = file.suffix.lower()
    # Only comments hold text outside ASCII, so a byte of another encoding does no harm.
    with file_errors("read", path), file.open(encoding="utf-8-sig", errors="replace") as stream:
        text = stream.read() if suffix == ".net" else None
    if text is None:
        cause = UNSUPPORTED.get(suffix, "unknown format; the name of a BioNetGen network must end in .net")
        raise UnsupportedError(f"cannot load {file}: {cause}")
    return Network.from_definition(read_net(text, str(file)))
