"""Reads a trace from a file of either kind."""

import os
from pathlib import Path
from typing import BinaryIO

from crnfast._runtime.files import PARTIAL_SUFFIX, AnyPath, as_path, file_errors
from crnfast.errors import FormatError
from crnfast.trace.trace import Trace

ARROW_MAGIC, PARQUET_MAGIC = b"ARROW1", b"PAR1"


def read_trace(path: AnyPath) -> Trace:
    """Opens a trace file, or reads a table of an event history.

    A trace file is read batch by batch when it is used, so it may be larger than memory. A NAME.*.partial
    file from an interrupted run opens up to its last whole batch, with `complete` false.
    """
    path = as_path(path)
    with file_errors("read", path):
        # Looking into a pipe would take bytes from it.
        if not path.is_fifo():
            with path.open("rb") as file:
                if _is_trace_file(file, path):
                    from crnfast.trace.file_index import open_trace_file

                    return open_trace_file(file, path)
                if file.read(len(PARQUET_MAGIC)) == PARQUET_MAGIC:
                    raise FormatError(
                        f"{path} is a Parquet file, which is only exported; read a file of Trace.save or "
                        "to_csv, or give its columns to crnfast.Trace"
                    )
    from crnfast.trace.history import read_history

    return read_history(path)


def _is_trace_file(file: BinaryIO, path: Path) -> bool:
    """Any one sign will do, so that a damaged trace file is reported as such."""
    if path.suffix.lower() in (".arrow", PARTIAL_SUFFIX):
        return True
    size, n_bytes = os.fstat(file.fileno()).st_size, len(ARROW_MAGIC)
    return size >= n_bytes and any(
        os.pread(file.fileno(), n_bytes, at) == ARROW_MAGIC for at in (0, size - n_bytes)
    )
