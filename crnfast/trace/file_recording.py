"""The recorder that streams a run to a trace file."""

import threading
from contextlib import suppress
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
        self._idle = threading.Event()
        self._idle.set()
        self._failure: Exception | None = None
        self._t_reached: float | None = None

    def finish(self, t_end: float, status: str) -> Trace:
        self._end(RecordedStore(self._close()), Ending(t_end, status, True))
        partial, path = self._writer.partial, self._writer.path
        try:
            # Opened before it takes its name, which another run may be about to take too.
            with file_errors("write", path), partial.path.open("rb") as file:
                partial.commit()
                return open_trace_file(file, partial.destination)
        except FileError as error:
            raise self._with_rescue(error) from None

    def abort(self) -> None:
        if not self.closed:
            # The error that ended the run is the one to report.
            with suppress(FileError):
                self._end(RecordedStore(self._close()), None)

    def _make_room(self) -> None:
        self._wait()
        store = RecordedStore(self._exchange())
        self._t_reached = store.time(len(store) - 1)
        written = threading.Event()
        threading.Thread(target=self._write_behind, args=(store, written), name="crnfast trace").start()
        self._idle = written

    def _write_behind(self, store: RecordedStore, written: threading.Event) -> None:
        try:
            self._writer.write(self._header, store)
        except Exception as error:
            self._failure = error
        finally:
            written.set()

    def _wait(self) -> None:
        self._idle.wait()
        if isinstance(self._failure, FileError):
            raise self._with_rescue(self._failure)
        if self._failure is not None:
            raise self._failure

    def _end(self, store: RecordedStore, ending: Ending | None) -> None:
        writer = self._writer
        try:
            self._wait()
            if ending is None:
                t_end = store.time(len(store) - 1) if len(store) else self._t_reached
                ending = Ending(t_end, None, False)
            try:
                writer.write(self._header, store, None, ending)
            except FileError as error:
                raise self._with_rescue(error) from None
        finally:
            writer.close()
            if writer.n_batches == 0:
                writer.partial.discard()

    def _with_rescue(self, error: FileError) -> FileError:
        if self._writer.n_batches == 0 or not self._writer.partial.path.exists():
            return error
        told = type(error)(f"{error}; the events written so far are in {self._writer.partial.path}")
        told.errno = error.errno
        return told
