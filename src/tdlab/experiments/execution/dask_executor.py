"""A Dask cluster as an executor that does not wait for a silent worker.

Dask gives up on a worker after half a minute if its link is down, and after five minutes or more if it has
frozen. But a worker may also be silent because it is busy. So it keeps its jobs, the other workers get them
too, and the first result counts. That is safe because a run depends only on its seed.
"""

import asyncio
import contextlib
import math
import operator
import pickle
import sys
import time
import warnings
from collections.abc import Callable, Coroutine
from concurrent.futures import Executor, Future, InvalidStateError, wait
from dataclasses import dataclass, field
from typing import Any

from dask.task_spec import Task

SILENT_SECONDS = 10
"""How long a worker or the scheduler may be silent. Workers report every 0.5 to 5 seconds."""

RETRY_SECONDS = 0.1

SHARED_BYTES = 2**16
"""An argument of this size is sent to the cluster once, and not with each job."""

WHAT_IS_SENT = (
    "This happened on the Dask cluster, whose workers need the same tdlab and libraries as the client. "
    "Your own modules are sent along if they are imported at the top of a file, and hold nothing that "
    "cannot be pickled, such as a lock or an open file. Data files are not: read them at the top of a file."
)


@dataclass
class _Job:
    call: list[Any]
    """A function and its arguments."""
    attempts: list[Any] = field(default_factory=list)
    """Dask's futures for it."""
    inputs: set[str] = field(default_factory=set)
    """The keys of the shared arguments of its last attempt."""


class ClusterExecutor(Executor):
    """Only one thread may use it. That thread calls `threads` often, which is when silence is noticed."""

    def __init__(self, client: Any, progress: bool) -> None:
        self._client, self._progress = client, progress
        self._jobs: dict[Future[Any], _Job] = {}
        self._shared: dict[bytes, Any] = {}
        self._allowed: list[str] | None = None  # while some workers are silent, the addresses of the others
        self._threads, self._checked, self._said = 0, -math.inf, ""

    def submit(self, function: Callable[..., Any], /, *arguments: Any) -> Future[Any]:  # type: ignore[override]
        result: Future[Any] = Future()
        self._jobs[result] = _Job([function, *arguments])
        self._attempt(result)
        return result

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        for result in list(self._jobs):
            self._release(result)
        self._shared.clear()

    def threads(self) -> int:
        """How many threads the workers that respond have. It asks the scheduler once a second."""
        for result in [result for result in self._jobs if result.done()]:
            self._release(result)
        if time.monotonic() > self._checked + 1:
            self._check_workers()
            self._checked = time.monotonic()
        return self._threads

    def _check_workers(self) -> None:
        workers = self._ask("identity")["workers"]
        latest = max((worker["last_seen"] for worker in workers.values()), default=0)
        heard = sorted(name for name in workers if workers[name]["last_seen"] > latest - SILENT_SECONDS)
        self._threads = sum(workers[name]["nthreads"] for name in heard)
        if silent := sorted(workers.keys() - heard):
            self._say(f"No word from {', '.join(silent)} for {SILENT_SECONDS} s. Using the other workers.")
        else:
            self._say("" if workers else "Waiting for a worker to join the cluster.")
        if (allowed := heard if silent else None) != self._allowed:
            self._allowed = allowed
            self._shared.clear()  # a silent worker may hold the only copy
            for result in self._held_up(heard):
                self._attempt(result)

    def _held_up(self, heard: list[str]) -> list[Future[Any]]:
        """The jobs that are not with a worker that responds and has their inputs."""
        working_on, holding = self._ask("processing"), self._ask("has_what", workers=heard)
        held = {key: set(holding[name]) for name in heard for key in working_on.get(name, ())}
        return [
            result
            for result, job in self._jobs.items()
            if (key := job.attempts[-1].key) not in held or not job.inputs <= held[key]
        ]

    def _attempt(self, result: Future[Any]) -> None:
        job = self._jobs[result]
        job.inputs = set()
        job.attempts.append(self._send(operator.call, *self._for_dask(job.call, job.inputs)))
        self._in_loop(_deliver(job.attempts[-1], result))

    def _for_dask(self, value: Any, keys: set[str]) -> Any:
        """The value with futures in place of large byte strings. Their keys are added to `keys`.

        A function is unpickled as part of its job. A worker that cannot import it then fails that job with
        an error, where it would otherwise die. And the scheduler never imports it.
        """
        if callable(value):
            return Task(None, pickle.loads, pickle.dumps(value))
        if isinstance(value, list):
            return [self._for_dask(item, keys) for item in value]
        if not isinstance(value, bytes) or len(value) < SHARED_BYTES:
            return value
        if value not in self._shared:
            # Unlike scattered data, a future's value outlives the worker that holds it.
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Sending large graph")
                self._shared[value] = self._send(bytes, value)
        keys.add(self._shared[value].key)
        return self._shared[value]

    def _send(self, function: Callable[..., Any], *arguments: Any) -> Any:
        return self._client.submit(function, *arguments, pure=False, workers=self._allowed)

    def _release(self, result: Future[Any]) -> None:
        for attempt in self._jobs.pop(result).attempts:
            attempt.release()

    def _ask(self, question: str, **details: Any) -> Any:
        """The scheduler's answer. It keeps asking until the client gives up its own connection."""
        while self._client.status == "running":
            answer = self._in_loop(getattr(self._client.scheduler, question)(**details))
            if not wait([answer], SILENT_SECONDS).done:
                self._say(f"No word from the scheduler for {SILENT_SECONDS} s. Waiting for it.")
            with contextlib.suppress(OSError):
                return answer.result()
            time.sleep(RETRY_SECONDS)
        raise ConnectionError

    def _in_loop(self, work: Coroutine[Any, Any, Any]) -> Future[Any]:
        return asyncio.run_coroutine_threadsafe(work, self._client.loop.asyncio_loop)

    def _say(self, news: str) -> None:
        if news and news != self._said and self._progress:
            print(news, file=sys.stderr)
        self._said = news


async def _deliver(attempt: Any, result: Future[Any]) -> None:
    """Pass an attempt's value or error on, unless another attempt came first or the job was cancelled."""
    with contextlib.suppress(InvalidStateError):
        try:
            value = await _fetched(attempt)
        except BaseException as error:  # anything that got away would leave the job unfinished for ever
            if isinstance(error, ModuleNotFoundError | FileNotFoundError):
                error.add_note(WHAT_IS_SENT)
            result.set_exception(error)
        else:
            result.set_result(value)


async def _fetched(attempt: Any) -> Any:
    """An attempt's value. It keeps asking while only the network fails."""
    while True:
        try:
            return await attempt
        except OSError:
            if attempt.status == "error" or attempt.client.status != "running":
                raise
        await asyncio.sleep(RETRY_SECONDS)
