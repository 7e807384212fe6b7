"""Hands the parts of an ensemble to threads, processes or a cluster."""

import os
import pickle
from collections.abc import Callable, Iterable
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack
from itertools import islice
from threading import Event, Lock
from typing import Any

from crnfast._runtime.cores import usable_cores
from crnfast.errors import ArgumentTypeError
from crnfast.results.ensemble import Tally
from crnfast.stochastic.job import Job, Part, Report, run_part

# A cluster may still be starting, so the work is cut up for at least this many workers.
LEAST_CLUSTER_SIZE = 16
MOST_JOBS_IN_WORKER = 4

Submit = Callable[[Part, bool], Future[Report | None]]


def count_workers(executor: Any) -> int:
    if executor is None:
        return usable_cores()
    if _is_dask_client(executor):
        return max(int(sum(executor.nthreads().values())), LEAST_CLUSTER_SIZE)
    # The interface has no way to ask, but the standard executors and most others keep this.
    return getattr(executor, "_max_workers", None) or usable_cores()


def check_executor(executor: Any) -> None:
    if not (executor is None or isinstance(executor, Executor) or _is_dask_client(executor)):
        raise ArgumentTypeError(
            f"executor must be a concurrent.futures executor or a Dask Client, not {executor!r}"
        )


def run_parts(
    job: Job,
    parts: Iterable[Part],
    tally: Tally | None,
    executor: Any,
    n_workers: int,
    collect: Callable[[Part, Report], None],
) -> None:
    """Runs the parts into `tally`, if there is one, and passes each report to `collect` in this thread."""

    def own_rows(part: Part) -> Tally | None:
        return tally and tally.part(part.start, part.start + part.size)

    def copy_in(part: Part, report: Report) -> None:
        if (rows := own_rows(part)) and report.tally:
            rows.fill_from(report.tally)
        collect(part, report)

    if executor is None and n_workers == 1:
        for part in parts:
            collect(part, run_part(job, part, own_rows(part)))
    elif executor is None or isinstance(executor, ThreadPoolExecutor):
        with ExitStack() as stack:
            pool = executor or stack.enter_context(ThreadPoolExecutor(n_workers, "crnfast"))
            cancelled = Event()
            stack.callback(cancelled.set)
            _keep_busy(
                lambda part, _: pool.submit(run_part, job, part, own_rows(part), cancelled.is_set),
                parts,
                n_workers,
                collect,
            )
    else:
        _keep_busy(_remote_submit(job, executor), parts, n_workers, copy_in)


def _keep_busy(
    submit: Submit, parts: Iterable[Part], n_workers: int, collect: Callable[[Part, Report], None]
) -> None:
    """Keeps few parts out at once, so that memory stays flat. `submit` is told whether to send the job."""
    parts = iter(parts)
    running: dict[Future[Report | None], Part] = {}
    try:
        for number, part in enumerate(islice(parts, 2 * n_workers)):
            running[submit(part, number < n_workers)] = part
        while running:
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                part = running.pop(future)
                if (report := future.result()) is None:
                    running[submit(part, True)] = part
                    continue
                for following in islice(parts, 1):
                    running[submit(following, False)] = following
                collect(part, report)
    finally:
        for future in running:
            future.cancel()


def _is_dask_client(executor: Any) -> bool:
    return hasattr(executor, "get_executor") and hasattr(executor, "nthreads")


def _remote_submit(job: Job, executor: Any) -> Submit:
    import cloudpickle  # Unlike pickle, it can send a per_run that is a lambda.

    token, payload = os.urandom(16), cloudpickle.dumps(job)
    if not _is_dask_client(executor):
        return lambda part, send: executor.submit(_run_remotely, token, payload if send else None, part)
    # Dask moves a task's result to each worker once and, unlike scattered data, remakes it if workers die.
    shared, pool = executor.submit(bytes, payload, pure=False), executor.get_executor(pure=False)
    return lambda part, _: pool.submit(_run_remotely, token, shared, part)


_received: dict[bytes, Job] = {}
_receiving = Lock()


def _run_remotely(token: bytes, payload: bytes | None, part: Part) -> Report | None:
    """In a worker, which unpacks each job once. Returns None if it needs the job to be sent."""
    with _receiving:
        job = _received.get(token)
        if job is None:
            if payload is None:
                return None
            if len(_received) >= MOST_JOBS_IN_WORKER:
                del _received[next(iter(_received))]
            job = _received[token] = pickle.loads(payload)
    return run_part(job, part)
