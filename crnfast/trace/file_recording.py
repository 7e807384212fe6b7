"""The recorder that streams a run to a trace file."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from crnfast._runtime.files import file_errors
from crnfast.errors import FileError
from crnfast.trace.file_format import FILE_BATCH_EVENTS
from crnfast.trace.file_index import open_trace_file
from crnfast.trace.file_writer import FileWriter
from crnfast.trace.header import Ending, Header
from crnfast.trace.recording import Recorder
from crnfast.trace.stores import RecordedStore
from crnfast.trace.trace import Trace


class FileRecorder(Recorder):
    """While the run fills one pair of columns, a thread hashes and writes the other."""

    def __init__(self, header: Header, path: Path, times: bool) -> None:
        super().__init__(header, times, FILE_BATCH_EVENTS)
        self._writer = FileWriter(path)
        # Whoever holds the lock writes the pending batch. So the run never depends on a thread's starting.
        self._lock = threading.Lock()
        # With its number, so that wherever Ctrl-C strikes, no batch is skipped or written twice.
        self._pending: tuple[int, RecordedStore] | None = None
        self._failure: Exception | None = None
        self._n_handed_over = 0

    def finish(self, t_end: float, status: str) -> Trace:
        partial = self._writer.partial
        with self._naming_the_partial_file():
            self._end(RecordedStore(self._close()), Ending(t_end, status, True))
            # Opened before it takes its name, which another run may be about to take too.
            with file_errors("write", self._writer.path), partial.path.open("rb") as file:
                partial.commit()
                return open_trace_file(file, partial.destination)

    def abort(self) -> None:
        if not self.closed:
            # The error that ended the run is the one to report.
            with suppress(FileError):
                self._end(RecordedStore(self._close()), None)

    def _n_events(self) -> int:
        return self._n_handed_over + self.length

    def _make_room(self) -> None:
        with self._naming_the_partial_file():
            self._catch_up()
        self._pending = self._writer.n_batches, RecordedStore(self._exchange())
        self._n_handed_over += FILE_BATCH_EVENTS
        with suppress(RuntimeError):
            threading.Thread(target=self._write_pending, name="crnfast trace").start()

    def _write_pending(self) -> None:
        with self._lock:
            pending, writer = self._pending, self._writer
            if pending is not None and pending[0] == writer.n_batches and writer.can_continue:
                try:
                    writer.write(self._header, pending[1], scheduled=self._scheduled)
                except Exception as error:
                    self._failure = error

    def _catch_up(self) -> None:
        self._write_pending()
        if self._failure is not None:
            raise self._failure

    def _end(self, rest: RecordedStore, ending: Ending | None) -> None:
        writer = self._writer
        try:
            self._catch_up()
            if writer.can_continue:
                # An interrupted trace ends at its last event, so it leaves out any later change.
                n_events = writer.n_events + len(rest)
                scheduled = [change for change in self._scheduled if ending or change.before < n_events]
                writer.write(self._header, rest, None, ending or self._interrupted(rest), scheduled)
        finally:
            writer.close()
            if writer.n_batches == 0:
                writer.partial.discard()

    def _interrupted(self, rest: RecordedStore) -> Ending:
        if len(rest):
            return Ending(rest.time(len(rest) - 1), None, False)
        return Ending(self._writer.last_time if self._writer.n_batches else self._header.t_start, None, False)

    @contextmanager
    def _naming_the_partial_file(self) -> Iterator[None]:
        try:
            yield
        except FileError as error:
            if self._writer.n_batches and self._writer.partial.path.exists():
                error.args = (f"{error}; the events written so far are in {self._writer.partial.path}",)
            raise
