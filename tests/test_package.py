import re
import shutil
import subprocess
import sys
import tomllib
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
(CONTRACT,) = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["importlinter"]["contracts"]
ROWS = {part.strip(): row for row, parts in enumerate(CONTRACT["layers"]) for part in parts.split("|")}
IMPORT = re.compile(r"^[ \t]*(?:from +(\S+) +)?c?import +(\([^)]*\)|.*)", re.MULTILINE)


def forbidden_imports(source, package):
    """What Cython `source` takes from crnfast's top level, or from a part that is not below its own."""
    own, forbidden = package.split(".")[1], []
    for origin, names in IMPORT.findall(re.sub(r"#.*|\\\n", "", source)):
        for name in re.findall(r"([\w.*]+)(?:\s+as\s+\w+)?", names):
            full = f"{resolve_name(origin, package)}.{name}" if origin else name
            top, part, *_ = *full.split("."), ""
            if top == "crnfast" and part != own and ROWS.get(part, -1) <= ROWS[own]:
                forbidden.append(full)
    return forbidden


def test_cython_files_obey_the_layers():
    """import-linter reads only Python files."""
    files = [path.relative_to(ROOT) for path in ROOT.glob("crnfast/**/*.p[yx][xd]")]
    assert {path.suffix for path in files} == {".pyx", ".pxd"}
    found = {
        path: forbidden_imports((ROOT / path).read_text(), ".".join(path.parent.parts)) for path in files
    }
    assert {path: names for path, names in found.items() if names} == {}


@pytest.mark.parametrize(
    "source",
    [
        "from crnfast.stochastic._run cimport Run",
        "cimport numpy, crnfast.stochastic._run as run",
        "def f():\n    from crnfast.model import Network",
        "from crnfast import (\n    errors,  # (below)\n    cli,\n)",
        "from ..stochastic._run cimport Run",
        "from crnfast import simulate",
        "import crnfast",
    ],
)
def test_the_layer_check_sees_each_form_of_import(source):
    assert len(forbidden_imports(source, "crnfast.trace")) == 1


def test_a_source_folder_that_is_not_built_says_what_to_do(tmp_path):
    shutil.copytree(
        ROOT / "crnfast", tmp_path / "crnfast", ignore=shutil.ignore_patterns("*.so", "__pycache__")
    )
    # Without `site`, no editable install can supply the missing modules.
    done = subprocess.run(
        [sys.executable, "-S", "-E", "-c", "import crnfast"], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.stderr.count("Traceback") == 1
    assert re.match(r"ImportError: .*another folder.*pip install -e \.", done.stderr.splitlines()[-1])


def test_every_public_name_loads():
    names = {}
    exec("from crnfast import *", names)
    assert {"simulate", "integrate", "steady_state", "RuleModel", "mle", "write_report"} < names.keys()
