"""Jobs for another process, on this machine or on a cluster."""

import contextlib
from collections.abc import Callable
from concurrent.futures import CancelledError
from typing import Any

from tdlab.base.version import VERSION
from tdlab.engine.batch import SliceLength
from tdlab.engine.budget import Budget
from tdlab.experiments.execution import pickling, worker
from tdlab.experiments.execution.work_queue import Chunk, WorkQueue
from tdlab.experiments.results.arm import RunData


class Payloads:
    """The tasks, settings and tracking of the waiting chunks, each pickled once."""

    def __init__(self, queue: WorkQueue) -> None:
        arms = [chunk.arm for chunk in queue.waiting.copy()]
        self.of: dict[Any, Any] = pickling.pack(
            thing for arm in arms for thing in (arm.task, arm.settings, arm.tracking)
        )

    def arguments(self, chunk: Chunk) -> list[Any]:
        """A chunk's arguments, as a plain list so that Dask replaces any future in it by its value."""
        arm = chunk.arm
        return [self.of[arm.task], self.of[arm.settings], self.of[arm.tracking], chunk.seeds, *arm.budget]

    def job_for(self, chunks: list[Chunk]) -> tuple[Any, ...]:
        return _run_chunks, [self.arguments(chunk) for chunk in chunks], VERSION


# The rest runs in the other process.


def _run_chunks(chunks: list[list[Any]], version: str) -> list[RunData]:
    if version != VERSION:
        raise ValueError(f"a worker has tdlab {VERSION}, and this is {version}; install the same")
    pace = SliceLength(1024)
    return [_run(arguments, pace, lambda _: None) for arguments in chunks]


def warm_up(arguments: list[Any]) -> None:
    """Start a chunk and abandon it, so that all it needs is imported and compiled."""

    def give_up(_: int) -> None:
        raise CancelledError

    with contextlib.suppress(CancelledError):
        _run(arguments, SliceLength(1), give_up)


def _run(arguments: list[Any], pace: SliceLength, tell: Callable[[int], None]) -> RunData:
    task, settings, tracking = map(pickling.unpack, arguments[:3])
    seeds, *budget = arguments[3:]
    return worker.run(task, settings, seeds, Budget(*budget), pace, tell, tracking)
