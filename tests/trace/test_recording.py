import errno
import itertools
import signal
import sys
import threading

import numpy as np
import pyarrow as pa
import pytest

import crnfast as cf
from crnfast import errors
from crnfast.trace.file_format import FILE_BATCH_EVENTS
from crnfast.trace.file_writer import FileWriter
from crnfast.trace.recording import Header, open_recorder

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's accounting of memory")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.arrow"


def partial_of(path):
    (partial,) = path.parent.glob(f"{path.name}.*.partial")
    return partial


def feed(recorder, n_events):
    recorder.extend(np.arange(n_events, dtype=np.uint32) % 3, np.arange(1.0, n_events + 1))


@pytest.mark.parametrize("in_file", [False, True])
@pytest.mark.parametrize("timed", [False, True])
@pytest.mark.parametrize("n_types", [256, 257, 65537])
def test_a_recorder_keeps_what_it_is_given(path, in_file, timed, n_types):
    rng = np.random.default_rng(n_types)
    events, times = rng.integers(n_types, size=1_200_000, dtype=np.uint32), rng.random(1_200_000).cumsum()
    recorder = open_recorder(Header(("e",) * n_types), path if in_file else None, timed)
    for part in np.split(np.arange(len(events)), np.sort(rng.integers(len(events), size=50))):
        recorder.extend(events[part], times[part])
    trace = recorder.finish(1e9, "t_end")
    assert np.array_equal(trace.events, events)
    assert np.array_equal(trace.times, times if timed else None)


@pytest.mark.parametrize("in_file", [False, True])
def test_a_recorder_refuses_misuse(path, header, in_file):
    recorder = open_recorder(header, path if in_file else None, True)
    with pytest.raises(errors.ArgumentError, match="below 3"):
        recorder.extend(np.array([3], np.uint32), np.zeros(1))
    assert len(recorder.finish(1, "t_end")) == 0
    recorder.abort()
    with pytest.raises(errors.ArgumentError, match="has ended"):
        feed(recorder, 1)
    with pytest.raises(errors.ArgumentError, match="has ended"):
        recorder.finish(1, "t_end")


@pytest.mark.parametrize(
    "options",
    [{"max_events": n} for n in (0, 1, 16, 17, 32, 1000)]
    + [
        {"t_end": 9, "trace_from": 4},
        {"t_end": 9, "trace_times": False},
        {"max_events": 5, "trace_from": 99},
    ],
)
def test_a_file_holds_the_same_run_as_memory(path, birth_death, contents, small_batches, options):
    in_memory = contents(cf.simulate(birth_death, seed=1, trace=True, **options).trace)
    assert contents(cf.simulate(birth_death, seed=1, trace=path, **options).trace) == in_memory
    assert contents(cf.read_trace(path)) == in_memory
    assert list(path.parent.iterdir()) == [path]


def test_all_events_of_a_long_run_are_kept(path, birth_death):
    result = cf.simulate(birth_death, 1e5, seed=1, trace=path)
    trace = cf.read_trace(path)
    assert len(trace) == result.n_events == pytest.approx(2e6, rel=0.01)
    assert trace.initial_state + trace.changes @ trace.counts == result.final_state


def test_recording_needs_no_thread(path, header, small_batches, monkeypatch):
    def refuse(thread):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr(threading.Thread, "start", refuse)
    recorder = open_recorder(header, path, True)
    feed(recorder, 99)
    assert list(recorder.finish(99, "t_end")) == [0, 1, 2] * 33


@pytest.mark.parametrize(
    ("name", "message"), [("no/run.arrow", "No such file"), (".", "folder"), ("a" * 300, "too long")]
)
def test_a_bad_path_fails_before_the_run(tmp_path, birth_death, name, message):
    with pytest.raises(errors.FileError, match=f"cannot write .*{message}"):
        cf.simulate(birth_death, 1e15, trace=tmp_path / name)
    assert list(tmp_path.iterdir()) == []


def test_two_runs_can_share_a_path(path, header):
    first, second = open_recorder(header, path, True), open_recorder(header, path, True)
    feed(first, 2)
    feed(second, 3)
    traces = first.finish(5, "t_end"), second.finish(5, "t_end"), cf.read_trace(path)
    assert list(map(list, traces)) == [[0, 1], [0, 1, 2], [0, 1, 2]]


@pytest.mark.parametrize("n_events", [0, 5, 16, 40])
def test_abort_leaves_every_event_in_a_partial_file(path, header, small_batches, n_events):
    path.write_text("older")
    recorder = open_recorder(header, path, True)
    feed(recorder, n_events)
    recorder.abort()
    assert path.read_text() == "older"
    assert pa.ipc.open_file(partial_of(path)).read_all().num_rows == n_events
    cf.read_trace(partial_of(path)).save(path)
    trace = cf.read_trace(path)
    assert trace.times.tolist() == list(range(1, n_events + 1))
    assert (trace.complete, trace.status, trace.t_end) == (False, None, n_events)


def test_ctrl_c_at_any_step_leaves_the_first_events_and_no_others(path, header, small_batches, monkeypatch):
    # Without threads, the interrupted caller does the writing too.
    monkeypatch.setattr(threading.Thread, "start", lambda thread: None)

    def interrupt(frame, event, argument):
        nonlocal steps_left
        if frame.f_globals["__name__"].startswith("crnfast.trace") and event != "c_call":
            steps_left -= 1
            if steps_left == 0:
                raise KeyboardInterrupt

    lengths = set()
    for n_steps in itertools.count(1):
        recorder, steps_left = open_recorder(header, path, True), n_steps
        sys.setprofile(interrupt)
        try:
            feed(recorder, 70)
        except KeyboardInterrupt:
            pass
        finally:
            sys.setprofile(None)
        recorder.abort()
        for partial in path.parent.iterdir():
            trace = cf.read_trace(partial)
            assert trace.times.tolist() == list(range(1, len(trace) + 1))
            assert trace.t_end == len(trace)
            lengths.add(len(trace))
            partial.unlink()
        if steps_left > 0:
            break
    assert lengths >= {16, 32, 48, 64, 70}


def test_a_failed_rename_loses_nothing(path, header):
    recorder = open_recorder(header, path, True)
    feed(recorder, 3)
    path.mkdir()
    with pytest.raises(errors.FileError, match=r"written so far are in .*\.partial"):
        recorder.finish(5, "t_end")
    assert list(cf.read_trace(partial_of(path))) == [0, 1, 2]


def test_any_failure_of_the_writing_thread_reaches_the_caller(path, birth_death, small_batches, monkeypatch):
    monkeypatch.setattr(FileWriter, "_write_batch", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        cf.simulate(birth_death, 1e15, trace=path)
    assert list(path.parent.iterdir()) == []


def test_a_full_disk_gives_one_error_and_keeps_whole_batches(path, script):
    path.write_text("older")
    printed = script("""
        for room, n_events in (100, 10), (100, 10**15), (6_000_000, 700_000), (6_000_000, 10**15):
            resource.setrlimit(resource.RLIMIT_FSIZE, (room, resource.RLIM_INFINITY))
            try:
                cf.simulate(model, max_events=n_events, trace=path)
            except cf.errors.FileError as error:
                print(error.errno, error)
        try:
            cf.simulate(model, max_events=10**6, trace=True).trace.save(path)
        except cf.errors.FileError as error:
            print(error.errno, error)
    """)
    plain = f"{errno.EFBIG} cannot write {path}: File too large"
    partials = list(path.parent.glob("*.partial"))
    rescued = [f"{plain}; the events written so far are in {partial}" for partial in partials]
    assert sorted(printed.splitlines()) == sorted([plain] * 3 + rescued)
    assert [cf.read_trace(partial).counts.sum() for partial in partials] == [2 * FILE_BATCH_EVENTS] * 2
    assert path.read_text() == "older"


@pytest.mark.parametrize(("sent", "status"), [(signal.SIGKILL, -signal.SIGKILL), (signal.SIGINT, 0)])
def test_a_killed_run_leaves_whole_batches_and_the_older_file(path, script, birth_death, sent, status):
    path.write_text("older")
    code = f"""
        import pathlib, threading, time
        def kill():
            while sum(each.stat().st_size for each in pathlib.Path(path).parent.iterdir()) < 8e6:
                time.sleep(0.001)
            os.kill(os.getpid(), {int(sent)})
        threading.Thread(target=kill).start()
        try:
            cf.simulate(model, 1e12, seed=1, trace=path)
        except KeyboardInterrupt:
            pass
    """
    script(code, status)
    trace = cf.read_trace(partial_of(path))
    assert len(trace) >= 3 * FILE_BATCH_EVENTS
    whole = cf.simulate(birth_death, max_events=len(trace), seed=1, trace=True).trace
    assert np.array_equal(trace.events, whole.events)
    assert np.array_equal(trace.times, whole.times)
    assert (trace.complete, trace.t_end, path.read_text()) == (False, whole.t_end, "older")


@on_linux
def test_a_trace_that_outgrows_memory_fits_in_a_file(script):
    printed = script("""
        cf.simulate(model, max_events=10**6, trace=path)
        limit = psutil.Process().memory_info().vms + 120 * 10**6
        resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
        def refusal(work):
            try:
                work()
            except cf.errors.TooLargeError as error:
                return str(error).split("; ")[1]
        print(refusal(lambda: cf.simulate(model, max_events=2 * 10**7, trace=True)))
        trace = cf.simulate(model, max_events=2 * 10**7, trace=path).trace
        print(trace.counts.sum(), sum(len(chunk.times) for chunk in trace.chunks()))
        print(refusal(lambda: trace.times))
    """)
    assert printed.splitlines() == [
        'record it in a file instead, with trace="run.arrow"',
        "20000000 20000000",
        "use chunks() or a slice",
    ]


@on_linux
def test_resident_memory_does_not_grow_with_the_file(script):
    printed = script("""
        for n_events in 2 * 10**6, 2 * 10**7:
            for chunk in cf.simulate(model, max_events=n_events, trace=path).trace.chunks():
                chunk.times, chunk.counts
            print(next(line.split()[1] for line in open("/proc/self/status") if "VmHWM" in line))
    """)
    small, large = map(int, printed.split())
    assert large - small < 20_000  # Kilobytes, of a file of 180,000.
