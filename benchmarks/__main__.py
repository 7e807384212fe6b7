"""Runs crnfast and its peers side by side on one core, and prints Markdown tables."""

import argparse
import platform
from fnmatch import fnmatchcase
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

from cpuinfo import get_cpu_info

import crnfast as cf
from crnfast._runtime._cpu import CHOSEN

from .models import MODELS, write_all
from .pinning import pin

# A section is a module of this folder with a function `report(files)`.
SECTIONS = sorted(
    path.stem for path in Path(__file__).parent.glob("[!_]*.py") if "\ndef report(" in path.read_text()
)
DEFAULT_SECTIONS = [name for name in SECTIONS if not name.startswith("long_")]
PACKAGES = (
    "numpy", "scipy", "rebop", "bngsim", "libroadrunner", "bionetgen", "python-copasi", "stumpy",
    "statsmodels",
)  # fmt: skip


def main() -> None:
    parser = argparse.ArgumentParser(
        "python -m benchmarks",
        description=__doc__,
        epilog="Published networks come from $CRNFAST_DATA/benchmarks. Files are written under $TMPDIR.",
    )
    parser.add_argument(
        "-s",
        "--sections",
        nargs="+",
        choices=SECTIONS,
        default=DEFAULT_SECTIONS,
        help="default: all but those named long_*, which write up to 9 GB",
    )
    parser.add_argument(
        "-m",
        "--models",
        nargs="+",
        default=["*"],
        metavar="NAME",
        help="names or patterns, such as 'enzyme_*'",
    )
    options = parser.parse_args()
    for pattern in options.models:
        if not any(fnmatchcase(model.name, pattern) for model in MODELS):
            parser.error(f"no model matches {pattern!r}; choose from {', '.join(m.name for m in MODELS)}")
    models = [m for m in MODELS if any(fnmatchcase(m.name, pattern) for pattern in options.models)]

    pin()
    describe_machine()

    with TemporaryDirectory() as folder:
        files = write_all(models, Path(folder))
        for section in options.sections:
            # On demand, so that a section loads only the peers that it needs.
            import_module(f"benchmarks.{section}").report(files)


def describe_machine() -> None:
    cpu = get_cpu_info()
    print(f"- One core of {cpu.get('brand_raw')} (family {cpu.get('family')}, model {cpu.get('model')})")
    print(f"- {platform.system()}, Python {platform.python_version()}, crnfast {cf.__version__} ({CHOSEN})")
    print("-", ", ".join(f"{name} {version(name)}" for name in PACKAGES))


if __name__ == "__main__":
    main()
