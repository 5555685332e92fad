"""Doing the runs of a comparison. No result depends on how they are shared out."""

import os
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, CancelledError, ThreadPoolExecutor, wait
from typing import Any

import numpy as np

from tdlab.agents import rollouts, suitability
from tdlab.agents.batch import Batch, Pace
from tdlab.agents.learners import Learners
from tdlab.agents.live import LiveRun
from tdlab.agents.stopping import GapWatch
from tdlab.envs.task import LiveTask
from tdlab.experiments.arm import Arm, log_bytes, new_log
from tdlab.kernel.run import FULL
from tdlab.progress import Progress

BATCH_BYTES = 2**21
"""A batch's tables: large enough to spread Python's work over many runs, small enough to stay in cache."""

ROLLOUTS = 10
"""Per run on a live env. The mean over seeds needs few from each."""


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def run_all(arms: Sequence[Arm], workers: int, progress: bool) -> None:
    runs = sum(len(arm.seeds) for arm in arms)
    pieces = [(arm, rows) for arm in arms for rows in _batches(arm, runs, workers)]
    with Progress("Comparing", runs * arms[0].budget.amount, arms[0].budget.unit, progress) as bar:
        if workers == 1 or all(
            isinstance(arm.task, LiveTask) for arm in arms
        ):  # threads cannot speed up Python
            _Crew(pieces, bar).work(reporting=True)
        else:
            _Crew(pieces, bar).work_in_threads(workers)


def _batches(arm: Arm, runs: int, workers: int) -> Iterator[slice]:
    """Even numbers of runs, which are faster in pairs, and enough batches to keep every worker busy."""
    each = suitability.bytes_per_run(arm.task, arm.settings) + log_bytes(arm.budget)
    most = 2 if arm.task.grows else BATCH_BYTES // each  # a growing table's final size is unknown
    size = min(most, runs // (4 * workers))
    size = 1 if runs < 2 * workers or isinstance(arm.task, LiveTask) else max(2, size - size % 2)
    return (slice(first, first + size) for first in range(0, len(arm.seeds), size))


class _Crew:
    """Workers that take batches from one list."""

    def __init__(self, pieces: list[tuple[Arm, slice]], bar: Progress) -> None:
        self._pieces, self._bar = iter(pieces), bar
        self._stop = threading.Event()
        self._done: dict[int, int] = {}

    def work_in_threads(self, workers: int) -> None:
        with ThreadPoolExecutor(workers) as pool:
            try:
                working = [pool.submit(self.work) for _ in range(workers)]
                while not all(future.done() for future in working):
                    for future in wait(working, 0.05, FIRST_EXCEPTION).done:
                        future.result()
                    self._report()
                for future in working:
                    future.result()
            finally:
                self._stop.set()

    def work(self, reporting: bool = False) -> None:
        me, pace, finished = threading.get_ident(), Pace(1024), 0

        def tick() -> None:
            self._done[me] = finished + int(batch.runs[arm.budget.unit].sum())
            if self._stop.is_set():
                raise CancelledError
            if reporting:
                self._report()

        for arm, rows in self._pieces:
            seeds, live = arm.seeds[rows], None
            batch = Learners(arm.task, arm.settings, seeds, new_log(len(seeds), arm.budget), False, pace)
            if isinstance(batch.task, LiveTask):
                live = LiveRun(batch.task, seeds[0])
            gap_watch = None if arm.settings.until_gap is None else GapWatch(arm.task, arm.settings)
            (live or gap_watch or Batch).advance(batch, *arm.budget.goal(), tick)
            arm.steps[rows], arm.episodes[rows] = batch.runs["steps"], batch.runs["episodes"]
            arm.stopped[rows] = batch.runs["status"] > FULL
            arm.keep(rows, batch.job.learner.log)
            if arm.policies.size:
                arm.policies[rows] = batch.policies()
            if arm.task.model_at() is None:
                arm.played[:, rows] = _play(batch, live)
            arm.cut[rows] = 0 if arm.task.max_steps else batch.runs["cut"]
            tick()
            finished += len(seeds) * arm.budget.amount

    def _report(self) -> None:
        self._bar.update(sum(self._done.copy().values()))


def _play(batch: Learners, live: LiveRun | None) -> Any:
    """For each run, its greedy policy's return in rollouts, and whether none of them terminated."""
    task, gamma = batch.task, batch.settings.gamma
    ended = batch.runs["episodes"] > (0 if task.max_steps else batch.runs["cut"])
    if not ended.any():
        played = []
    elif live is None:
        played = rollouts.play_greedily(task, batch, ROLLOUTS, until_cut=True)
    else:  # on the run's own env, which has done its work
        choose = rollouts.greedy_chooser(batch, live.env)
        played = [rollouts.play_live(task, live.env, choose, gamma, batch.seeds[0], ROLLOUTS, until_cut=True)]
    if live is not None:
        live.env.close()
    figures = [(np.nan if run.cut else run.returns.mean(), not run.terminated.any()) for run in played]
    return np.where(ended, np.array(figures).T if figures else np.nan, np.nan)
