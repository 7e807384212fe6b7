import os
import re
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from pathlib import Path
from threading import Timer

import numpy as np
import pytest

import crnfast as cf

ROOT = Path(__file__).parents[2]
MODEL = cf.Network([cf.Reaction("0 -> X", rate=5000.0), cf.Reaction("X -> 0", rate=1.0)])


@pytest.fixture(scope="module", autouse=True)
def examples(tmp_path_factory):
    folder = shutil.copytree(ROOT / "examples/embedding", tmp_path_factory.mktemp("outside") / "examples")
    # The examples see the crnfast under test, whether it is installed or only built in place.
    environment = os.environ | {
        "PYTHONPATH": str(Path(cf.__file__).parents[1]),
        "CFLAGS": "-O0 -Wall -Werror",
    }
    subprocess.run(
        [sys.executable, "setup.py", "-q", "build_ext", "-i"], cwd=folder, env=environment, check=True
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        yield


@pytest.fixture
def ctrl_c():
    return Timer(0.2, signal.raise_signal, [signal.SIGINT])


def check_tally(seed):
    simulator = cf.Simulator(MODEL, seed=seed)
    firings = import_module("tally").firings(simulator, 100)
    trace = cf.simulate(MODEL, t_end=100, seed=seed, trace=True).trace
    assert firings == np.bincount(trace.events).tolist()
    assert (simulator.time, simulator.n_events) == (100, len(trace))


def check_division(seed):
    simulator, twin = cf.Simulator(MODEL, seed=seed), cf.Simulator(MODEL, seed=seed)
    import_module("division").grow(simulator, 2.5, 40)
    for _ in range(40):
        twin.advance(duration=2.5)
        twin.set(state=twin.state // 2)
    assert (simulator.time, simulator.n_events, simulator["X"]) == (100, twin.n_events, twin["X"])


@pytest.mark.parametrize("check", [check_tally, check_division])
@pytest.mark.parametrize("n_threads", [1, 2])
def test_an_example_matches_python(check, n_threads):
    with ThreadPoolExecutor(n_threads) as pool:
        list(pool.map(check, range(4)))


@pytest.mark.parametrize(
    ("module", "function", "more"), [("tally", "firings", ()), ("division", "grow", (1,))]
)
def test_errors_and_ctrl_c_reach_the_caller_and_free_the_simulator(ctrl_c, module, function, more):
    run, simulator = getattr(import_module(module), function), cf.Simulator(MODEL, seed=1)
    with pytest.raises(RuntimeError, match="bad_t_end"):
        run(simulator, -1, *more)
    with pytest.raises(KeyboardInterrupt):
        ctrl_c.start()
        run(simulator, 1e12, *more)
    assert simulator.n_events > 0
    assert simulator.advance(max_events=1) == "max_events"


def test_the_manual_runs():
    (code,) = re.findall(r"```py\n(.*?)```", (ROOT / "docs/embedding.md").read_text(), re.DOTALL)
    names = {}
    exec(code, names)
    assert names["cell"].time == 40
