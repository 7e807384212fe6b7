"""Recorders, to which a simulation appends its events."""

import numpy as np
from numpy.typing import NDArray

from crnfast._runtime.files import AnyPath, as_path
from crnfast._runtime.memory import require_memory
from crnfast.errors import TooLargeError
from crnfast.trace import _recorder
from crnfast.trace.header import Ending, Header
from crnfast.trace.stores import RecordedStore
from crnfast.trace.trace import Trace, assemble

__all__ = ["Header", "Recorder", "open_recorder"]

FIRST_CAPACITY = 1024
# Columns double until they would grow by more than this, so that a trace can use nearly all of memory.
LARGEST_GROWTH_BYTES = 128 << 20

_USE_A_FILE = 'record it in a file instead, with trace="run.arrow"'


def open_recorder(header: Header, path: AnyPath | None, times: bool) -> "Recorder":
    """A recorder into memory, or into the trace file at `path`. A bad path fails here."""
    if path is None:
        return MemoryRecorder(header, times, FIRST_CAPACITY)
    from crnfast.trace.file_recording import FileRecorder

    return FileRecorder(header, as_path(path), times)


class Recorder(_recorder.Recorder):
    """Compiled code calls `append`. Every recording ends with one call of `finish` or `abort`."""

    __slots__ = ()

    def begin(self, t_start: float, initial_state: NDArray[np.float64]) -> None:
        """Replaces the header's start, before the first event."""
        self._header = self._header._replace(t_start=t_start, initial_state=np.array(initial_state, float))

    def finish(self, t_end: float, status: str) -> Trace:
        raise NotImplementedError

    def abort(self) -> None:
        """Ends a run that failed or was interrupted. Does nothing if the recording has ended."""
        raise NotImplementedError

    def _make_room(self) -> None:
        """Called by `append` when the columns are full."""
        raise NotImplementedError


class MemoryRecorder(Recorder):
    __slots__ = ()

    def finish(self, t_end: float, status: str) -> Trace:
        return assemble(RecordedStore(self._close()), self._header, Ending(t_end, status, True), None)

    def abort(self) -> None:
        if not self.closed:
            self._close()

    def _make_room(self) -> None:
        event_bytes = self.id_bytes + 8 * self.timed
        growth = min(self.capacity, LARGEST_GROWTH_BYTES // event_bytes)
        what = f"growing the trace past {self.capacity:,} events"
        require_memory(growth * event_bytes, what, _USE_A_FILE)
        try:
            self._resize(self.capacity + growth)
        except MemoryError:
            raise TooLargeError(f"{what} needs more memory than is free; {_USE_A_FILE}") from None
