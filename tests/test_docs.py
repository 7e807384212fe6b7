"""The examples in the manual run, and its links lead somewhere."""

import os
import pty
import re
import shlex
import subprocess
import sys
import termios
from contextlib import suppress
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE
    )


@pytest.fixture
def clone(tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    return tmp_path


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name
)
def test_python_examples_run(page, clone):
    (clone / "page.py").write_text("\n".join(blocks(page, "python")), encoding="utf-8")
    done = subprocess.run([sys.executable, "page.py"], cwd=clone, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr


def run_on_a_terminal(arguments, folder):
    """The exit status, and all that was shown."""
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 100))
    with subprocess.Popen(
        [sys.executable, "-m", *arguments], cwd=folder, stdout=terminal, stderr=terminal
    ) as process:
        os.close(terminal)
        shown = b""
        with suppress(OSError):  # How Linux says that the other end has closed.
            while chunk := os.read(screen, 1 << 16):
                shown += chunk
    os.close(screen)
    return process.returncode, shown.decode()


@pytest.mark.parametrize("page", ["README.md", "docs/commands.md"])
def test_commands_run_on_a_terminal(page, clone):
    lines = [line for block in blocks(ROOT / page, "sh") for line in block.splitlines()]
    commands = [shlex.split(line) for line in lines if line.startswith("crnfast ")]
    assert commands
    for arguments in commands:
        status, shown = run_on_a_terminal(arguments, clone)
        assert status == 0, shown


def test_the_quickstart_finds_bursts():
    output = subprocess.check_output([sys.executable, ROOT / "examples/quickstart.py"], text=True)
    assert "sequences of three events" in output and "at least 14 of transcribe" in output


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(
        r"\]\((?!http)([\w./-]*)(?:#([\w-]+))?\)", page.read_text(encoding="utf-8")
    ):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings
            ]
