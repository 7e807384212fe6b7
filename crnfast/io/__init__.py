"""Reading and writing models, with one module per format."""

from crnfast._runtime.files import AnyPath, as_path, file_errors
from crnfast.errors import ArgumentError, UnsupportedError
from crnfast.io.net import read_net
from crnfast.io.net_writer import write_net
from crnfast.io.sbml import read_sbml
from crnfast.io.sbml.writer import write_sbml
from crnfast.model import Network
from crnfast.rules import RuleModel

__all__ = ["MODEL_SUFFIXES", "load", "write_net", "write_sbml"]

SBML_SUFFIXES = (".xml", ".sbml")
MODEL_SUFFIXES = (".bngl", ".net", *SBML_SUFFIXES, ".ant")


def load(path: AnyPath, *, molecularity: str | None = None) -> Network | RuleModel:
    """A file's model: a `RuleModel` from `.bngl`, whose actions are not run, or else a `Network`.

    Networks come from BioNetGen's `.net`, from SBML (`.xml` or `.sbml`) and from Antimony (`.ant`).
    `molecularity`, "strict" or "nfsim", replaces the meaning of `+` that a BNGL file's actions call for.
    """
    file = as_path(path)
    suffix = file.suffix.lower()
    if molecularity is not None and suffix != ".bngl":
        raise ArgumentError(f"molecularity is for the rules of a .bngl file, and {file} has none")
    if suffix in (*SBML_SUFFIXES, ".ant"):
        return Network.from_definition(read_sbml(file))
    # Only comments hold text outside ASCII, so a byte of another encoding does no harm.
    with file_errors("read", path), file.open(encoding="utf-8-sig", errors="replace") as stream:
        text = stream.read() if suffix in MODEL_SUFFIXES else None
    if text is None:
        raise UnsupportedError(
            f"cannot load {file}: unknown format; a model's name must end in {' or '.join(MODEL_SUFFIXES)}"
        )
    if suffix == ".bngl":
        from crnfast.io.bngl import read_bngl

        model = RuleModel(read_bngl(text, str(file)))
        return model if molecularity is None else model.with_molecularity(molecularity)
    return Network.from_definition(read_net(text, str(file)))
