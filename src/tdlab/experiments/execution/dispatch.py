"""The one loop that hands chunks to workers, whether those are threads, processes or a cluster's."""

import time
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from typing import Any

from tdlab.experiments.execution.work_queue import Chunk, WorkQueue
from tdlab.experiments.results.arm import RunData

JOB_SECONDS, JOB_BYTES = 0.5, 2**24
"""Chunks are grouped into jobs that take about this long, or that bring back about this much."""


def run_on(
    executor: Executor,
    queue: WorkQueue,
    job_for: Callable[[list[Chunk]], tuple[Any, ...]],
    slots: Callable[[], int],
    tick: Callable[[], None] = lambda: None,
) -> None:
    """Keep `slots()` jobs under way until no chunk is left. After an error, the rest go back in the queue.

    `job_for` gives a function and its arguments. The function returns the results of its chunks or, in a
    thread, finishes them itself and returns nothing.
    """
    jobs: dict[Future[Any], list[Chunk]] = {}
    size = 1
    try:
        while (queue.waiting or jobs) and not queue.stop.is_set():
            most = slots()
            while len(jobs) < most and queue.waiting:
                # Jobs shrink towards the end, so that the workers finish together.
                chunks = queue.take(max(1, min(size, len(queue.waiting) // (2 * most + 2))))
                try:
                    jobs[executor.submit(_timed, *job_for(chunks))] = chunks
                except BaseException:
                    queue.waiting += chunks
                    raise
            if not jobs:
                time.sleep(0.02)
            for job in sorted(wait(jobs, 0.1, FIRST_COMPLETED).done, key=_has_failed):
                results, seconds = job.result()
                chunks = jobs.pop(job)
                if results is not None:
                    queue.finish(chunks, results)
                size = _next_size(len(chunks), results or [], seconds)
            tick()
    finally:
        for job, chunks in jobs.items():
            job.cancel()
            queue.waiting += chunks


def _timed(function: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    started = time.perf_counter()
    return function(*arguments), time.perf_counter() - started


def _has_failed(job: Future[Any]) -> bool:
    return job.cancelled() or job.exception() is not None


def _next_size(chunks: int, results: list[RunData], seconds: float) -> int:
    """How many chunks the next job should have: at most four times as many as the last."""
    size = sum(array.nbytes for result in results for array in result.values())
    return int(chunks / max(seconds / JOB_SECONDS, size / JOB_BYTES, 0.25))
