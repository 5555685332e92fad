"""Running on a Dask cluster. If a worker is lost, Dask gives its runs to another."""

import contextlib
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from typing import Any

from tdlab.experiments.execution import dispatch
from tdlab.experiments.execution.work_queue import WorkQueue, missing
from tdlab.experiments.results.game_arm import AnyArm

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


def work(queue: WorkQueue, arms: Sequence[AnyArm], client: Any, progress: bool) -> None:
    from tdlab.experiments.execution import remote
    from tdlab.experiments.execution.dask_executor import ClusterExecutor

    if all(arm.done.all() for arm in arms):
        return
    with _explained(client), ClusterExecutor(client, progress) as cluster:
        queue.waiting += missing(arms, cluster.threads() or 64)
        job_for = remote.Payloads(queue).job_for
        dispatch.run_on(cluster, queue, job_for, lambda: 2 * cluster.threads(), queue.report)


@contextlib.contextmanager
def _explained(client: Any) -> Iterator[None]:
    """Turn the cluster's failures into errors that say what to do. Those of the user's code pass."""
    from distributed import KilledWorker
    from distributed.comm.core import CommClosedError

    try:
        yield
    except KilledWorker:
        raise ValueError(
            "several Dask workers were lost while doing the same runs. Their logs say why; "
            "most often each needs more memory"
        ) from None
    except (CommClosedError, CancelledError, OSError) as error:
        if client.status == "running" and not isinstance(error, CommClosedError | CancelledError):
            raise
        raise ConnectionError(
            "lost the Dask scheduler. An output folder keeps the finished runs: run again for the rest"
        ) from None
