import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

# A background job starts with Ctrl-C ignored, and the tests' child processes would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def reference_data():
    """The folder of published models and reference values that CRNFAST_DATA names."""
    folder = os.environ.get("CRNFAST_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("set CRNFAST_DATA to the folder of reference data")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def command():
    """Runs `crnfast` in a new process, and checks that it shows no traceback."""

    def run(*arguments, **options):
        done = subprocess.run(
            [sys.executable, "-m", "crnfast", *map(str, arguments)], capture_output=True, text=True, **options
        )
        assert "Traceback" not in done.stderr, done.stderr
        return done

    return run


@pytest.fixture(scope="session")
def interrupted():
    """Makes an endless call on `model` in a new process, presses Ctrl-C, and gives its standard error."""

    def run(call):
        program = (
            "import crnfast as cf;"
            "model = cf.Network([cf.Reaction('0 <-> X', rate=(10, 1))]);"
            f"print(flush=True); {call}"
        )
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        with subprocess.Popen([sys.executable, "-c", program], **pipes) as process:
            try:
                process.stdout.readline()
                time.sleep(0.3)
                process.send_signal(signal.SIGINT)
                return process.communicate(timeout=20)[1]
            finally:
                process.kill()

    return run
