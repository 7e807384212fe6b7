"""The columns of a trace file, mapped and verified one batch at a time."""

import mmap
import os
import threading
import weakref
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from crnfast._runtime.files import file_errors
from crnfast._runtime.memory import require_memory
from crnfast.errors import FormatError
from crnfast.trace._counts import relabel
from crnfast.trace.file_format import checksum
from crnfast.trace.stores import Events, Times, id_type, read_only

# A file that is held open outlives its name. Systems allow as few as 256, so further traces reopen theirs.
_held_files = threading.Semaphore(64)


class Place(NamedTuple):
    """One column of one batch."""

    offset: int
    checksum: str


def mapped(descriptor: int, offset: int, n_bytes: int) -> memoryview:
    """Part of a file, mapped for as long as the view lives. Raises ValueError if the file is shorter.

    Mapping the whole file would keep its pages resident, and would fail under `ulimit -v`.
    """
    if n_bytes == 0:
        return memoryview(b"")
    lead = offset % mmap.ALLOCATIONGRANULARITY
    return memoryview(mmap.mmap(descriptor, lead + n_bytes, prot=mmap.PROT_READ, offset=offset - lead))[lead:]


class TraceFile:
    """The batches of one file. Batch i holds the events from `starts[i]` up to `starts[i + 1]`."""

    def __init__(
        self,
        path: Path,
        n_types: int,
        starts: Sequence[int],
        places: Sequence[dict[str, Place]],
        last_times: Sequence[float | None],
    ) -> None:
        self.path = path.resolve()
        self.n_types = n_types
        self.starts = starts
        self.places = places
        self.last_times = last_times
        self._descriptor: int | None = None
        self._latest: dict[str, tuple[int, NDArray[Any]]] = {}

    def hold(self, file: BinaryIO) -> None:
        if _held_files.acquire(blocking=False):
            weakref.finalize(self, _held_files.release)
            self._descriptor = os.dup(file.fileno())
            weakref.finalize(self, os.close, self._descriptor)

    def dtype(self, name: str) -> np.dtype[Any]:
        return id_type(self.n_types) if name == "event" else np.dtype(np.float64)

    def batch_of(self, index: int) -> int:
        return bisect_right(self.starts, index) - 1

    def column(self, name: str, batch: int) -> NDArray[Any]:
        """A verified column. The latest is kept, because neighbouring slices share it."""
        latest = self._latest.get(name)
        if latest is None or latest[0] != batch:
            latest = self._latest[name] = batch, self._load(name, batch)
        return latest[1]

    def _load(self, name: str, batch: int) -> NDArray[Any]:
        start, stop = self.starts[batch], self.starts[batch + 1]
        place, dtype = self.places[batch][name], self.dtype(name)
        with file_errors("read", self.path):
            data = self._copy(place.offset, (stop - start) * dtype.itemsize)
        if checksum(data) == place.checksum and len(data) == (stop - start) * dtype.itemsize:
            values = np.frombuffer(data, dtype)
            if name != "event" or values.max() < self.n_types:
                return values
        raise FormatError(
            f"the trace file {self.path} is damaged, or has changed since it was opened: its {name} column "
            f"is wrong between events {start:,} and {stop - 1:,}; copy or read it again, or repeat the run"
        )

    def _copy(self, offset: int, n_bytes: int) -> bytes:
        """Kernels trust the ids, so they get a copy, which nothing can change once it is verified."""
        try:
            if self._descriptor is not None:
                return bytes(mapped(self._descriptor, offset, n_bytes))
            with self.path.open("rb") as file:
                return bytes(mapped(file.fileno(), offset, n_bytes))
        except (ValueError, OverflowError):
            return b""

    def __reduce__(self) -> tuple[Any, ...]:
        return TraceFile, (self.path, self.n_types, self.starts, self.places, self.last_times)


class FileStore:
    """The events of a file from `start` up to `stop`, relabelled as they are read if there are `labels`."""

    def __init__(self, file: TraceFile, start: int, stop: int, labels: Events | None) -> None:
        self._file, self._start, self._stop, self._labels = file, start, stop, labels

    @property
    def timed(self) -> bool:
        return "time" in self._file.places[0]

    @cached_property
    def events(self) -> Events:
        dtype = self._file.dtype("event") if self._labels is None else self._labels.dtype
        return self._joined(self.event_batches(), dtype, "events")

    @cached_property
    def times(self) -> Times | None:
        return self._joined(self._batches("time"), self._file.dtype("time"), "times") if self.timed else None

    def __len__(self) -> int:
        return self._stop - self._start

    def event_batches(self) -> Iterator[Events]:
        for batch in self._batches("event"):
            if self._labels is None:
                yield batch
            else:
                labelled = np.empty(len(batch), self._labels.dtype)
                relabel(batch, self._labels, labelled)
                yield read_only(labelled)

    def time(self, index: int) -> float | None:
        file, index = self._file, self._start + index
        batch = file.batch_of(index)
        if index + 1 == file.starts[batch + 1] or not self.timed:
            return file.last_times[batch]
        return float(file.column("time", batch)[index - file.starts[batch]])

    def between(self, start: int, stop: int) -> "FileStore":
        return FileStore(self._file, self._start + start, self._start + stop, self._labels)

    def relabelled(self, labels: Events) -> "FileStore":
        return FileStore(
            self._file, self._start, self._stop, labels if self._labels is None else labels[self._labels]
        )

    def _batches(self, name: str) -> Iterator[NDArray[Any]]:
        file, index = self._file, self._start
        while index < self._stop:
            batch = file.batch_of(index)
            first = file.starts[batch]
            values = file.column(name, batch)[index - first : self._stop - first]
            yield values
            index += len(values)

    def _joined(self, batches: Iterator[NDArray[Any]], dtype: np.dtype[Any], what: str) -> NDArray[Any]:
        require_memory(
            len(self) * dtype.itemsize, f"loading all {len(self):,} {what}", "use chunks() or a slice"
        )
        joined, done = np.empty(len(self), dtype), 0
        for batch in batches:
            joined[done : done + len(batch)] = batch
            done += len(batch)
        return read_only(joined)

    def __reduce__(self) -> tuple[Any, ...]:
        return FileStore, (self._file, self._start, self._stop, self._labels)
