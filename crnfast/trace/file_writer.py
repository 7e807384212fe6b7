"""Writes a trace file, batch by batch."""

from bisect import bisect_left
from collections.abc import Sequence
from contextlib import suppress
from operator import attrgetter
from pathlib import Path

import numpy as np
import pyarrow as pa

from crnfast._runtime.files import PartialFile, file_errors
from crnfast._runtime.progress import progress
from crnfast.trace.file_format import (
    FILE_BATCH_EVENTS,
    Batch,
    checksum,
    columns_of,
    encode_batch,
    encode_header,
    first_link,
    next_link,
)
from crnfast.trace.header import Blocks, Ending, Header
from crnfast.trace.schedule import Schedule, ScheduledChange
from crnfast.trace.stores import Store


class FileWriter:
    """Fills the partial file of `path`. Its caller commits that file, discards it or leaves it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.n_batches = self.n_events = 0
        self.last_time: float | None = None
        # False while a batch is half written, and for good if that failed.
        self.can_continue = True
        with file_errors("write", path):
            self.partial = PartialFile(path)
            self._file = self.partial.path.open("wb")

    def write(
        self,
        header: Header,
        store: Store,
        blocks: Blocks | None = None,
        ending: Ending | None = None,
        scheduled: Sequence[ScheduledChange] = (),
    ) -> None:
        """Writes one batch. The first brings the header, and one with an ending closes the file.

        It takes its own from all the `scheduled` changes so far.
        """
        self.can_continue = False
        with file_errors("write", self.path):
            if self.n_batches == 0:
                self._start(header, store.timed)
            first, last = (
                bisect_left(scheduled, index, key=attrgetter("before"))
                for index in (self.n_events, self.n_events + len(store) + (ending is not None))
            )
            self._write_batch(store, blocks, ending, scheduled[first:last])
            self._file.flush()
            self.n_batches += 1
            self.n_events += len(store)
            if ending is not None:
                self._arrow.close()
                self._file.close()
        self.can_continue = ending is None

    def close(self) -> None:
        # Bytes are left to flush only after a failure, which has been reported.
        with suppress(OSError):
            self._file.close()

    def _start(self, header: Header, timed: bool) -> None:
        metadata = encode_header(header)
        self._link = first_link(metadata)
        self._columns = columns_of(len(header.names), timed)
        # Named, because pyarrow's defaults depend on environment variables.
        options = pa.ipc.IpcWriteOptions(metadata_version=pa.ipc.MetadataVersion.V5, use_legacy_format=False)
        self._arrow = pa.ipc.new_file(self._file, self._columns.with_metadata(metadata), options=options)

    def _write_batch(
        self, store: Store, blocks: Blocks | None, ending: Ending | None, scheduled: Sequence[ScheduledChange]
    ) -> None:
        length = len(store)
        arrays, checksums = [], {}
        for field, column in zip(self._columns, (store.events, store.times), strict=False):
            values = np.ascontiguousarray(column).data
            arrays.append(pa.Array.from_buffers(field.type, length, [None, pa.py_buffer(values)]))
            checksums[field.name] = checksum(values)
        self.last_time = store.time(length - 1) if length else None
        text = encode_batch(Batch(length, checksums, self.last_time, blocks, ending, scheduled))
        self._link = next_link(self._link, text)
        self._arrow.write_batch(
            pa.RecordBatch.from_arrays(arrays, schema=self._columns),
            custom_metadata={b"batch": text, b"checksum": self._link},
        )


def save(
    path: Path,
    store: Store,
    header: Header,
    ending: Ending,
    blocks: Blocks | None,
    schedule: Schedule | None = None,
) -> None:
    scheduled = schedule.changes if schedule else ()
    writer = FileWriter(path)
    try:
        with progress("saving", len(store)) as report:
            for start in range(0, max(1, len(store)), FILE_BATCH_EVENTS):
                stop = min(start + FILE_BATCH_EVENTS, len(store))
                starting = blocks and blocks.starting_between(start, stop)
                writer.write(
                    header,
                    store.between(start, stop),
                    starting,
                    ending if stop == len(store) else None,
                    scheduled,
                )
                report(stop)
        with file_errors("write", path):
            writer.partial.commit()
    finally:
        writer.close()
        writer.partial.discard()
