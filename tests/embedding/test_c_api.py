import ctypes
import gc
import math
import re
import shlex
import subprocess
import sysconfig
import weakref
from contextlib import contextmanager
from ctypes import c_char_p, c_double, c_int, c_int64, c_void_p, py_object
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import crnfast as cf
from crnfast.errors import ArgumentTypeError, SimulationError

HEADER = Path(cf.get_include(), "crnfast_api.h").read_text()
METHODS = ["direct", "vector", "thinning", "rssa-cr", "auto"]
NO_LIMIT = -1


def ring(n):
    reactions = [cf.Reaction(f"S{i} -> S{(i + 1) % n}", rate=1 + i / n) for i in range(n)]
    reactions += [cf.Reaction(f"S{i} + S{(i + 2) % n} -> 2 S{(i + 1) % n}", rate=0.001) for i in range(n)]
    return cf.Network(reactions, initial={f"S{i}": 300 + i for i in range(n)})


SMALL, LARGE = ring(25), ring(150)


def compile_probe(folder, include):
    library = folder / "probe.so"
    compiler = shlex.split(sysconfig.get_config_var("LDSHARED"))
    flags = ["-fPIC", "-pthread", "-Wall", "-Wextra", "-Werror", f"-I{sysconfig.get_path('include')}"]
    source = Path(__file__).with_name("probe.c")
    subprocess.run([*compiler, *flags, *(f"-I{each}" for each in include), source, "-o", library], check=True)
    return str(library)


@pytest.fixture(scope="module")
def c(tmp_path_factory):
    library = compile_probe(tmp_path_factory.mktemp("probe"), [cf.get_include()])
    with_gil, without_gil = ctypes.PyDLL(library), ctypes.CDLL(library)
    assert with_gil.load() == 0
    functions = SimpleNamespace()
    for source, name, result, *arguments in [
        (with_gil, "acquire", c_void_p, py_object),
        (with_gil, "release", None, c_void_p),
        (with_gil, "works_while_gil_is_held", c_int, c_void_p),
        (without_gil, "step", c_int, c_void_p, c_double, c_int64, c_void_p, c_void_p, c_void_p),
        (without_gil, "now", c_double, c_void_p),
        (without_gil, "n_species", c_int64, c_void_p),
        (without_gil, "n_reactions", c_int64, c_void_p),
        (without_gil, "get_counts", None, c_void_p, c_void_p),
        (without_gil, "set_counts", c_int, c_void_p, c_void_p),
        (without_gil, "status_name", c_char_p, c_int),
    ]:
        function = getattr(source, name)
        function.restype, function.argtypes = result, arguments
        setattr(functions, name, function)
    return functions


@contextmanager
def held(c, simulator):
    handle = c.acquire(simulator)
    try:
        yield handle
    finally:
        c.release(handle)


def step(c, handle, t_end=math.inf, max_events=NO_LIMIT, events=None, times=None):
    n_fired = c_int64(-1)
    buffers = [None if each is None else each.ctypes.data for each in (events, times)]
    status = c.step(handle, t_end, max_events, *buffers, ctypes.byref(n_fired))
    return c.status_name(status).decode(), n_fired.value


def finish(c, handle, t_end=math.inf):
    while (status := step(c, handle, t_end)[0]) == "paused":
        pass
    return status


def set_counts(c, handle, counts):
    counts = np.array(counts, np.int64)
    return c.status_name(c.set_counts(handle, counts.ctypes.data)).decode()


def assert_same_future(one, other):
    assert (one.time, one.n_events) == (other.time, other.n_events)
    one.advance(max_events=3000)
    other.advance(max_events=3000)
    assert (one.time, one.state.tolist()) == (other.time, other.state.tolist())


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("model", "t_end"), [(SMALL, 8.0), (ring(40), 3.0)])
@pytest.mark.parametrize("capacity", [37, 5000])
def test_a_run_from_c_is_the_run_from_python(c, model, t_end, method, capacity):
    expected = cf.simulate(model, t_end=t_end, seed=3, method=method, trace=True).trace
    simulator, twin = (cf.Simulator(model, seed=3, method=method) for _ in range(2))
    events, times = np.full(len(expected) + capacity, 999, np.uint32), np.full(len(expected) + capacity, -1.0)
    counts = np.empty(len(model.species), np.int64)
    status, n = "paused", 0
    with held(c, simulator) as handle:
        while status in ("paused", "max_events"):
            status, n_fired = step(c, handle, t_end, capacity, events[n:], times[n:])
            assert n_fired == capacity if status == "max_events" else n_fired <= capacity
            n += n_fired
        c.get_counts(handle, counts.ctypes.data)
        assert (c.n_species(handle), c.n_reactions(handle)) == (len(counts), len(model.reaction_names))
        assert (status, c.now(handle), n) == (twin.advance(t_end), t_end, len(expected))
    np.testing.assert_array_equal(events[:n], expected.events)
    np.testing.assert_array_equal(times[:n], expected.times)
    assert (events[n:] == 999).all() and (times[n:] == -1).all()
    np.testing.assert_array_equal(counts, twin.state)
    assert_same_future(simulator, twin)


@pytest.mark.parametrize(("name", "kind"), [("events", np.uint32), ("times", np.float64)])
def test_either_buffer_may_be_absent(c, name, kind):
    buffer = np.empty(50, kind)
    with held(c, cf.Simulator(SMALL, seed=1)) as handle:
        assert step(c, handle, max_events=50, **{name: buffer}) == ("max_events", 50)
        assert step(c, handle, max_events=0, **{name: buffer}) == ("max_events", 0)
    expected = cf.simulate(SMALL, max_events=50, seed=1, trace=True).trace
    np.testing.assert_array_equal(buffer, getattr(expected, name))


def test_an_endless_run_pauses_and_the_pauses_change_nothing(c):
    simulator, twin = cf.Simulator(LARGE, seed=2), cf.Simulator(LARGE, seed=2)
    with held(c, simulator) as handle:
        statuses, fired = zip(*(step(c, handle) for _ in range(3)), strict=True)
    assert statuses == ("paused",) * 3 and min(fired) > 0
    twin.advance(max_events=sum(fired))
    assert_same_future(simulator, twin)


@pytest.mark.parametrize("method", METHODS)
def test_stepping_never_takes_the_gil(c, method):
    simulator = cf.Simulator(SMALL, seed=4, method=method)
    with held(c, simulator) as handle:
        assert c.works_while_gil_is_held(handle)
    assert simulator.n_events == 20000


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("change", [0, 7])
def test_setting_counts_matches_python(c, method, change):
    simulator, twin = (cf.Simulator(SMALL, seed=5, method=method) for _ in range(2))
    twin.advance(0.5)
    twin.set(state=twin.state + change)
    with held(c, simulator) as handle:
        finish(c, handle, 0.5)
        assert set_counts(c, handle, twin.state) == "ok"
    assert_same_future(simulator, twin)
    for each in simulator, twin:
        each.set(state=each.state + 0.5, rounding="random")
    assert_same_future(simulator, twin)


def test_bad_arguments_change_nothing(c):
    simulator, twin = (cf.Simulator(SMALL, seed=6, t_start=1) for _ in range(2))
    with held(c, simulator) as handle:
        assert step(c, handle, 0.5) == step(c, handle, math.nan) == ("bad_t_end", 0)
        assert step(c, handle, 2, -2) == ("bad_max_events", 0)
        assert step(c, handle, 2, events=np.empty(1, np.uint32)) == ("bad_max_events", 0)
        assert step(c, handle, 2, times=np.empty(1)) == ("bad_max_events", 0)
        for bad in -1, 2**53:
            assert set_counts(c, handle, [1] * 24 + [bad]) == "bad_counts"
    assert_same_future(simulator, twin)


@pytest.mark.parametrize(
    ("reaction", "rate", "count", "status"),
    [
        ("X -> 0", 1, 5, "exhausted"),
        ("0 -> X", 1, 2**53 - 3, "count_overflow"),
        ("2 X -> X", 1e300, 10**10, "propensity_overflow"),
        ("0 -> X", 1e-308, 0, "clock_overflow"),
    ],
)
def test_ends_have_names(c, reaction, rate, count, status):
    model = cf.Network([cf.Reaction(reaction, rate=rate)], initial={"X": count})
    with held(c, cf.Simulator(model, seed=1)) as handle:
        assert finish(c, handle) == status


def test_every_status_has_its_name(c):
    statuses = re.findall(r"CRNFAST_(\w+) = (-?\d+)", HEADER)
    assert statuses
    assert [c.status_name(int(value)).decode() for _, value in statuses] == [n.lower() for n, _ in statuses]
    assert c.status_name(7) == b"unknown"


def test_a_handle_holds_the_simulator_and_its_lock(c):
    simulator = cf.Simulator(SMALL)
    alive = weakref.ref(simulator)
    with held(c, simulator):
        with pytest.raises(SimulationError, match="in use"):
            simulator.advance(1)
        with pytest.raises(SimulationError, match="in use"):
            c.acquire(simulator)
        del simulator
        gc.collect()
        assert alive() is not None
    gc.collect()
    assert alive() is None
    c.release(None)
    with pytest.raises(ArgumentTypeError, match=r"needs a crnfast\.Simulator, not Network"):
        c.acquire(SMALL)


@pytest.mark.parametrize(("part", "change"), [("MAJOR", 1), ("MAJOR", -1), ("MINOR", 1)])
def test_an_incompatible_version_is_refused(tmp_path, part, change):
    other = re.sub(rf"(#define CRNFAST_API_{part}) (\d+)", rf"\1 (\2 + {change})", HEADER)
    (tmp_path / "crnfast_api.h").write_text(other)
    with pytest.raises(ImportError, match="compile it again"):
        ctypes.PyDLL(compile_probe(tmp_path, [tmp_path, cf.get_include()])).load()
