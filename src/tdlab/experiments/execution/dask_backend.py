"""Running on a Dask cluster. If a worker is lost, Dask gives its runs to another."""

import contextlib
import functools
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from typing import Any

from tdlab.experiments.execution import dispatch
from tdlab.experiments.execution.work_queue import WorkQueue, missing
from tdlab.experiments.results.arm import Arm

CONNECT_SECONDS = 10


def check(scheduler: Any, client: Any, workers: Any) -> None:
    if scheduler is not None and client is not None:
        raise ValueError("give scheduler or client, not both")
    if not isinstance(scheduler, str | None):
        raise TypeError(f"scheduler must be an address such as tcp://host:8786, not {scheduler!r}")
    if client is not None and not hasattr(client, "get_executor"):
        raise TypeError(f"client must be a dask.distributed.Client, not {type(client).__name__}")
    if workers is not None and (scheduler is not None or client is not None):
        raise ValueError("workers would be ignored: a cluster uses all that it has")


@contextlib.contextmanager
def connected(scheduler: str | None, client: Any) -> Iterator[Any]:
    """The user's client, a new one for the address, or None."""
    if scheduler is None:
        yield client
        return
    try:
        from distributed import Client
        from distributed.comm.addressing import get_address_host_port
    except ImportError:
        raise ValueError('a scheduler needs Dask; in the clone, run: pip install ".[cluster]"') from None
    connect: Any = Client
    try:
        get_address_host_port(scheduler)  # a client with a malformed one hangs as it is collected
        own = connect(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ValueError(
            f"cannot reach a Dask scheduler at {scheduler!r}: {error}. "
            "Give the address that `dask scheduler` prints"
        ) from None
    with own:
        yield own


def work(queue: WorkQueue, arms: Sequence[Arm], client: Any, progress: bool) -> None:
    from distributed import KilledWorker
    from distributed.comm.core import CommClosedError

    @functools.lru_cache(1)
    def threads(second: int) -> int:
        """The cluster's thread count, cached for a second at a time since workers come and go."""
        if client.status != "running":
            raise CommClosedError
        return sum(client.nthreads().values())

    if all(arm.done.all() for arm in arms):
        return
    try:
        if not threads(0) and progress:
            print("Waiting for the cluster's first worker.", file=sys.stderr)
        queue.waiting += missing(arms, threads(0) or 64)
        _run_on_cluster(queue, client, lambda: 2 * threads(int(time.monotonic())))
    except KilledWorker:
        raise ValueError("the same runs killed several Dask workers: give each more memory") from None
    except (CommClosedError, CancelledError, OSError) as error:
        if client.status == "running" and not isinstance(error, CommClosedError | CancelledError):
            raise  # it comes from the user's code
        raise ConnectionError(
            "lost the Dask scheduler. An output folder keeps the finished runs: run again for the rest"
        ) from None


def _run_on_cluster(queue: WorkQueue, client: Any, slots: Callable[[], int]) -> None:
    from tdlab.experiments.execution import remote

    payloads = remote.Payloads(queue)
    # A task is sent once. Unlike scattered data, a future's value outlives the worker that holds it.
    for task in {arm.task for arm, _ in queue.waiting}:
        payloads.of[task] = client.submit(bytes, payloads.of[task], pure=False)
    dispatch.run_on(client.get_executor(pure=False), queue, payloads.job_for, slots, queue.report)
