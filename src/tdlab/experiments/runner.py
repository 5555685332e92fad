"""Doing the runs that a comparison lacks. No result depends on how they are shared out."""

import os
from collections.abc import Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from typing import Any

from tdlab.envs.task import LiveTask
from tdlab.experiments import cluster, processes
from tdlab.experiments.arm import Arm
from tdlab.experiments.ledger import Ledger, Store, missing
from tdlab.progress import Progress


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def run_all(arms: Sequence[Arm], workers: int, client: Any, store: Store | None, progress: bool) -> None:
    total = sum(len(arm.seeds) * arm.budget.amount for arm in arms)
    spent = sum(int(arm.done.sum()) * arm.budget.amount for arm in arms)
    units = " and ".join(dict.fromkeys(arm.budget.unit for arm in arms))
    with Progress("Comparing", total, units, progress) as bar:
        ledger = Ledger(bar, store, spent)
        if client is not None:
            cluster.work(ledger, arms, client, progress)
            return
        ledger.waiting += missing([arm for arm in arms if not isinstance(arm.task, LiveTask)], workers)
        if workers > 1 and len(ledger.waiting) > 1:
            _work_in_threads(ledger, workers)
        ledger.work(ledger.report)
        ledger.waiting += missing([arm for arm in arms if isinstance(arm.task, LiveTask)], workers)
        if workers > 1 and len(ledger.waiting) > 1:  # threads cannot speed up Python
            processes.work(ledger, workers)
        ledger.work(ledger.report)


def _work_in_threads(ledger: Ledger, workers: int) -> None:
    with ThreadPoolExecutor(workers) as pool:
        try:
            working = {pool.submit(ledger.work) for _ in range(workers)}
            while working:
                ended, working = wait(working, 0.05, FIRST_EXCEPTION)
                for future in ended:
                    future.result()
                ledger.report()
        except BaseException:
            ledger.stop.set()
            raise
