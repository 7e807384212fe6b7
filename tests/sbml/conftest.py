import pytest

import crnfast as cf

antimony = pytest.importorskip("antimony")
libsbml = pytest.importorskip("libsbml")


@pytest.fixture
def load(tmp_path):
    """The model of some text, Antimony unless it is XML. `=>` is irreversible there, and `->` reversible."""

    def loaded(text, name=None):
        data = text if isinstance(text, bytes) else text.encode()
        path = tmp_path / (name or ("model.xml" if b"<sbml" in data else "model.ant"))
        path.write_bytes(data)
        return cf.load(path)

    return loaded


@pytest.fixture
def rewritten(tmp_path):
    """Writes a model as SBML, has libSBML validate it, and gives the path."""

    def write(model):
        cf.write_sbml(model, path := tmp_path / "written.xml")
        document = libsbml.readSBMLFromFile(str(path))
        for category in (libsbml.LIBSBML_CAT_UNITS_CONSISTENCY, libsbml.LIBSBML_CAT_MODELING_PRACTICE):
            document.setConsistencyChecks(category, False)
        document.checkConsistency()
        assert not document.getNumErrors(libsbml.LIBSBML_SEV_ERROR), document.getErrorLog().toString()
        return path

    return write
