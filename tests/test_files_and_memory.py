import errno
import os
from pathlib import Path
from types import SimpleNamespace

import proclimits
import pytest

from crnfast import errors
from crnfast._runtime import memory
from crnfast._runtime.files import PartialFile, as_path, file_errors


def test_paths(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    assert as_path("~/a") == tmp_path / "a"
    assert as_path("~draft.arrow") == Path("~draft.arrow")
    for wrong in "", "a\0b", 3, None:
        with pytest.raises(errors.Error, match="path"):
            as_path(wrong)


def test_system_errors_name_the_file_and_keep_their_number():
    with (
        pytest.raises(errors.FileError, match=r"^cannot write a: full$") as caught,
        file_errors("write", "a"),
    ):
        raise OSError(errno.ENOSPC, "full")
    assert caught.value.errno == errno.ENOSPC
    with pytest.raises(BrokenPipeError), file_errors("write", "a"):
        raise BrokenPipeError


def test_a_partial_file_replaces_the_target_of_a_link_and_keeps_its_permissions(tmp_path):
    target, link = tmp_path / "target", tmp_path / "link"
    target.write_text("old")
    target.chmod(0o600)
    link.symlink_to(target)
    partial = PartialFile(link)
    partial.path.write_text("new")
    assert target.read_text() == "old"
    partial.commit()
    partial.discard()
    assert (target.read_text(), target.stat().st_mode & 0o777, link.is_symlink()) == ("new", 0o600, True)
    assert set(tmp_path.iterdir()) == {target, link}


def test_the_longest_name_has_a_partial_file(tmp_path):
    path = tmp_path / ("a" + "é" * 127)
    PartialFile(path).commit()
    assert list(tmp_path.iterdir()) == [path]


def test_pipes_and_protected_files_are_not_replaced(tmp_path, monkeypatch):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(OSError, match="name of a file"):
        PartialFile(tmp_path / "pipe")
    (tmp_path / "protected").touch()
    monkeypatch.setattr(os, "access", lambda *_: False)
    with pytest.raises(PermissionError):
        PartialFile(tmp_path / "protected")


def test_a_containers_limit_counts(monkeypatch):
    budget = SimpleNamespace(available=memory.RESERVE_BYTES + 100 * 10**6)
    monkeypatch.setattr(proclimits, "get_memory_budget", lambda: budget)
    memory.require_memory(100 * 10**6, "this", "do less")
    with pytest.raises(
        errors.TooLargeError, match=r"this needs 2\.5 GB of memory, but 100 MB is free; do less"
    ):
        memory.require_memory(25 * 10**8, "this", "do less")


def test_more_than_the_machine_has_is_refused():
    with pytest.raises(errors.TooLargeError):
        memory.require_memory(2**60, "this", "do less")
