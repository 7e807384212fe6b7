import subprocess
import sys
import textwrap

import numpy as np
import pytest

import crnfast as cf
from crnfast.trace import file_recording, file_writer
from crnfast.trace.recording import Header

FACTS = (
    "names rules t_start t_end complete status seed run method library_version parameters species has_times"
)
ARRAYS = "events times counts blocks block_starts initial_state"


@pytest.fixture(scope="session")
def contents():
    """Everything that a trace tells, in a form that == compares."""

    def tell(trace):
        facts = {name: getattr(trace, name) for name in FACTS.split()}
        for name in ARRAYS.split():
            array = getattr(trace, name)
            facts[name] = None if array is None else (array.dtype, array.tolist())
        facts["changes"] = None if trace.changes is None else trace.changes.toarray().tolist()
        return facts

    return tell


@pytest.fixture
def small_batches(monkeypatch):
    """Files get batches of 16 events, so that small traces have many."""
    monkeypatch.setattr(file_recording, "FILE_BATCH_EVENTS", 16)
    monkeypatch.setattr(file_writer, "FILE_BATCH_EVENTS", 16)


@pytest.fixture
def header():
    """A binds B, and the pair falls apart in two ways that one rule makes."""
    changes = [0, 3, 6, 9], [0, 1, 2] * 3, [-1, -1, 1, 1, 1, -1, 1, 1, -1]
    return Header(
        names=("bind", "fall_1", "fäll_2"),
        rules=("", "fall", "fall"),
        t_start=0.0,
        species=("A", "B", "AB"),
        initial_state=np.array([5.0, 3.0, 0.0]),
        changes=tuple(np.array(part, np.int32) for part in changes),
        seed=2**64 - 1,
        run=7,
        method="direct",
        parameter_names=("kon", "koff"),
        parameter_values=np.array([0.1, 1e-300]),
    )


@pytest.fixture
def birth_death():
    return cf.Network([cf.Reaction("0 -> X", rate=10), cf.Reaction("X -> 0", rate=1)])


@pytest.fixture
def script(tmp_path):
    """Runs code in a new process, with `cf`, a birth-death `model` and a `path`, and gives what it prints."""
    prelude = f"""
        import os, resource, signal
        import psutil
        import crnfast as cf
        model = cf.Network([cf.Reaction("0 -> X", rate=10), cf.Reaction("X -> 0", rate=1)])
        path = {str(tmp_path / "run.arrow")!r}
    """

    def run(code, status=0):
        source = textwrap.dedent(prelude) + textwrap.dedent(code)
        done = subprocess.run([sys.executable, "-c", source], capture_output=True, text=True, timeout=120)
        assert (done.returncode, done.stderr) == (status, "")
        return done.stdout

    return run
