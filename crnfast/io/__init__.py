"""Reading models from files, with one module per format."""

from crnfast._runtime.files import AnyPath, as_path, file_errors
from crnfast.errors import UnsupportedError
from crnfast.io.net import read_net
from crnfast.io.net_writer import write_net
from crnfast.model import Network
from crnfast.rules import RuleModel

__all__ = ["MODEL_SUFFIXES", "load", "write_net"]

_SBML = "SBML is not supported; load a .bngl or .net file, or build a Network"
UNSUPPORTED = {
    ".xml": _SBML,
    ".sbml": _SBML,
    ".ant": "Antimony is not supported; load a .bngl or .net file, or build a Network",
}
READABLE = (".bngl", ".net")
MODEL_SUFFIXES = (*READABLE, *UNSUPPORTED)


def load(path: AnyPath) -> Network | RuleModel:
    """A file's model: a `RuleModel` from `.bngl`, whose actions are not run, or a `Network` from `.net`."""
    file = as_path(path)
    suffix = file.suffix.lower()
    # Only comments hold text outside ASCII, so a byte of another encoding does no harm.
    with file_errors("read", path), file.open(encoding="utf-8-sig", errors="replace") as stream:
        text = stream.read() if suffix in READABLE else None
    if text is None:
        cause = UNSUPPORTED.get(suffix, "unknown format; a model's name must end in .bngl or .net")
        raise UnsupportedError(f"cannot load {file}: {cause}")
    if suffix == ".bngl":
        from crnfast.io.bngl import read_bngl

        return RuleModel(read_bngl(text, str(file)))
    return Network.from_definition(read_net(text, str(file)))
