"""Running a comparison's missing runs. No result depends on which worker does which run."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from tdlab.base.progress import Progress
from tdlab.experiments.execution import dask_backend, dispatch, processes
from tdlab.experiments.execution.work_queue import Store, WorkQueue, missing
from tdlab.experiments.results.game_arm import AnyArm


def run_all(
    arms: Sequence[AnyArm],
    workers: int,
    client: Any,
    progress: bool,
    store: Store | None = None,
    doing: str = "Comparing",
) -> None:
    """Use the cluster if there is a client. Otherwise compiled envs use threads, and live ones processes."""
    total = sum(len(arm.seeds) * arm.budget.amount for arm in arms)
    spent = sum(int(arm.done.sum()) * arm.budget.amount for arm in arms)
    units = " and ".join(dict.fromkeys(arm.budget.unit for arm in arms))
    with Progress(doing, total, units, progress) as bar:
        queue = WorkQueue(bar, store, spent)
        if client is not None:
            dask_backend.work(queue, arms, client, progress)
            return
        for is_live, in_parallel in ((False, _work_in_threads), (True, processes.work)):
            queue.waiting += missing([arm for arm in arms if arm.task.is_live == is_live], workers)
            if workers > 1 and len(queue.waiting) > 1:
                in_parallel(queue, workers)
            queue.run_here(queue.one_by_one(), queue.report)


def _work_in_threads(queue: WorkQueue, workers: int) -> None:
    with ThreadPoolExecutor(workers) as pool:
        try:
            dispatch.run_on(
                pool, queue, lambda chunks: (queue.run_here, chunks), lambda: 2 * workers, queue.report
            )
        except BaseException:
            queue.stop.set()
            raise
