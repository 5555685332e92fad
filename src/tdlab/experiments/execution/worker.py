"""Running one batch of an arm's seeds and reading its results, in a thread, a process or a cluster."""

import contextlib
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tdlab.agents.agent import AGENTS, Agent
from tdlab.engine import preflight
from tdlab.engine.batch import SliceLength
from tdlab.engine.budget import Budget
from tdlab.engine.driver import Driver
from tdlab.engine.games.lineup import Lineup
from tdlab.engine.gym_loop import GymLoop
from tdlab.engine.hooks import EverySlice, Hook
from tdlab.envs.games.task import GameTask
from tdlab.envs.task import Task
from tdlab.evaluation import rollouts
from tdlab.evaluation.tracking.request import Tracking
from tdlab.evaluation.tracking.tracker import StoppedByCallback, Tracker
from tdlab.experiments.execution import game_worker, tracked
from tdlab.experiments.execution.divergence import DivergenceTolerant
from tdlab.experiments.results.arm import ROLLOUTS, RunData, columns_of, log_bytes, new_log
from tdlab.kernel.recorders import Episodes
from tdlab.kernel.run import FULL, STABLE

BATCH_BYTES = 2**23
"""The most memory for a batch: enough to spread Python's overhead, but little enough to stay in cache."""

BATCH_STEPS = 2**25
"""The most steps in a batch. Until it ends, none of its runs is stored and no other worker can help."""


def most_runs(task: Task | GameTask, settings: Any, budget: Budget, tracking: Tracking | None = None) -> int:
    """How many runs one batch should hold at most."""
    if task.is_live or (tracking is not None and tracking.needs_agent):
        return 1
    if isinstance(task, GameTask):
        room = BATCH_BYTES // Lineup(task, settings).bytes_per_run
        return max(1, min(room, BATCH_STEPS // budget.amount)) if task.repeated else 2
    if task.grows:  # its table's final size is unknown
        return 2
    steps = budget.amount * (1 if budget.unit == "steps" else 50) * (1 + (settings.planning or 0))
    steps *= 20 if settings.approximates else 1
    each = preflight.bytes_per_run(task, settings) + log_bytes(budget)
    return max(2, min(BATCH_BYTES // each, BATCH_STEPS // steps))


def run(
    task: Task | GameTask,
    settings: Any,
    seeds: Sequence[int],
    budget: Budget,
    pace: SliceLength,
    tell: Callable[[int], None],
    tracking: Tracking | None = None,
) -> RunData:
    """Run these seeds. `tell` gets the budget spent so far, many times a second, and may raise to cancel."""
    if isinstance(task, GameTask):
        return game_worker.run(Lineup(task, settings), seeds, budget, pace, tell)
    record = tracked.AgentRecord(budget) if tracking is not None and tracking.needs_agent else None
    log = new_log(len(seeds), budget) if record is None else Episodes.of(1, 1024)
    batch = DivergenceTolerant(task, settings, seeds, log, record is not None, pace)
    driver = Driver(batch)
    hooks: list[Hook] = [EverySlice(lambda: tell(int(batch.runs[budget.unit].sum())))]
    found: RunData = {}
    with contextlib.closing(driver):
        if record is not None:
            hooks.append(record)
        if tracking is not None:
            table = tracked.Table(tracking, len(seeds), budget)
            agent = None if record is None else AGENTS.get(settings.algo, Agent).around(driver)
            hooks.append(Tracker(tracking, batch, budget, table.keep, agent))
            found["run.tracked"] = table.values
        try:
            driver.advance(*budget.goal(), hooks)
        except StoppedByCallback:
            if getattr(batch, budget.unit) < budget.amount:
                batch.runs["status"] = STABLE
        found |= columns_of(batch.job.learner.log) if record is None else record.columns(batch)
        return found | _facts(task, batch, driver.live)


def _facts(task: Task, batch: DivergenceTolerant, live: GymLoop | None) -> RunData:
    runs = batch.runs
    needs_rollouts = task.model_at() is None and not batch.settings.predicts
    return {
        "run.steps": runs["steps"],
        "run.episodes": runs["episodes"],
        "run.cut": np.zeros_like(runs["cut"]) if task.max_steps else runs["cut"],
        "run.stopped": (runs["status"] > FULL) & ~batch.diverged,
        "run.diverged": batch.diverged,
        "run.policies": batch.policies() if task.states.count else np.zeros((len(runs), 0), np.uint8),
        "run.played": _play(batch, live) if needs_rollouts else np.full((len(runs), 2), np.nan),
    }


def _play(batch: DivergenceTolerant, live: GymLoop | None) -> Any:
    """For each run, its greedy policy's return in rollouts, and whether none of them terminated."""
    task, plan = batch.task, rollouts.Plan(batch.settings.gamma, ROLLOUTS, until_cut=True)
    ended = (batch.runs["episodes"] > (0 if task.max_steps else batch.runs["cut"])) & ~batch.diverged
    if not ended.any():
        return np.full((len(ended), 2), np.nan)
    if live is None:
        played = rollouts.greedy_rollouts(task, batch, plan)
    else:  # on the run's own env, which has done its work
        choose = rollouts.greedy_policy(batch, live.env)
        played = [rollouts.live_rollouts(task, live.env, choose, plan, batch.seeds[0], batch.settings.mask)]
    figures = [(_return(run), not run.terminated.any()) for run in played]
    return np.where(ended[:, None], figures, np.nan)


def _return(played: rollouts.Rollouts) -> float:
    """The mean return, or NaN if the last rollout was cut off with a negative return."""
    return np.nan if played.cut and played.returns[-1] < 0 else float(played.returns.mean())
