"""Estimating a policy's worth by playing it, where it cannot be computed."""

import dataclasses
import math
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any, NamedTuple

import numpy as np

from tdlab.base import checks
from tdlab.base.arrays import Array
from tdlab.base.progress import Progress
from tdlab.engine.batch import Batch
from tdlab.engine.gym_loop import GymLoop, Reader
from tdlab.engine.learners import Learners
from tdlab.envs.builtin.control import ControlEnv
from tdlab.envs.gym import contract, spare
from tdlab.envs.gym.model_env import ModelEnv
from tdlab.envs.simulator.simulator import SimulatorEnv
from tdlab.envs.task import GymTask, Task
from tdlab.jit.part import fields, per_run_arrays, with_arrays
from tdlab.kernel.learner import Learner
from tdlab.kernel.loop import Job
from tdlab.kernel.observers import Observer
from tdlab.kernel.policies import Policy
from tdlab.kernel.recorders import ENDLESS, Episodes
from tdlab.kernel.rollout import FirstGreedy, Follow, Score
from tdlab.kernel.run import ENV, EVALUATION, NOWHERE, STABLE, new_runs, streams
from tdlab.kernel.schedules import Constant
from tdlab.kernel.targets import QLearningTarget
from tdlab.kernel.values.greedy_cache import GreedyCachedTable
from tdlab.kernel.values.stability import NoStabilityCheck
from tdlab.kernel.values.state_index import Lookup
from tdlab.kernel.values.table import Table, row_length
from tdlab.spaces.box import Box
from tdlab.spaces.labels import GrowingLabels

Chooser = Callable[[Any, Any], Any]
"""From an observation and the env's info to an action."""

FEWEST_EPISODES, USUAL_EPISODES = 10, 1000


class Allowance(NamedTuple):
    """How far rollouts go unless their number is given. In steps, so that the seed decides the result."""

    usual: int
    """The steps for up to USUAL_EPISODES."""
    more: int
    """Until so many steps and resets are spent, short episodes go on beyond those."""

    def is_spent(self, played: int, steps: int, cut: int) -> bool:
        if played < USUAL_EPISODES:
            return steps >= self.usual and (played >= FEWEST_EPISODES or cut > 0)
        return steps + played >= self.more


COMPILED, WITH_FEATURES = Allowance(2 * 10**7, 2 * 10**6), Allowance(2 * 10**7, 2 * 10**5)
IN_PYTHON, IN_GYMNASIUM = Allowance(2 * 10**5, 2 * 10**5), Allowance(2 * 10**5, 5 * 10**4)
"""For tdlab's own envs and simulators, and for other envs, whose steps may cost far more."""


class Rollouts(NamedTuple):
    discounted: Array
    returns: Array
    lengths: Array
    terminated: Array
    cut: int
    """How many had no time limit and would not end."""


def evaluation_seed(seed: int) -> int:
    """For the first reset of an env that a run with this seed is judged on."""
    return int(streams(streams([seed], EVALUATION).tolist(), ENV)[0])


def play_model(task: Task, chances: Array, gamma: float, seed: int, episodes: int | None) -> Rollouts:
    """Follow a policy given as states × actions probabilities."""
    table = np.zeros((1, len(chances), row_length(task.actions.count)))
    table[0, :, : task.actions.count] = chances
    return _play(task, Table.of(table, task.actions.count, None), Follow(), gamma, [seed], episodes)[0]


def play_greedily(
    task: Task, batch: Learners, episodes: int | None, until_cut: bool = False
) -> list[Rollouts]:
    """On a compiled env without a model: each run's greedy policy, on a copy of its values."""
    values = batch.job.learner.values
    changed = {
        path: array.copy() for path, array in per_run_arrays(values).items() if not path.startswith("encoder")
    }
    values = with_arrays(values, changed)
    if task.grows:
        values = dataclasses.replace(values, encoder=Lookup(**fields(values.encoder)))
    if isinstance(values, GreedyCachedTable):
        values = dataclasses.replace(values, stability=NoStabilityCheck())
    return _play(task, values, FirstGreedy(), batch.settings.gamma, batch.seeds, episodes, until_cut)


def _play(
    task: Task,
    values: Table,
    policy: Policy,
    gamma: float,
    seeds: Sequence[int],
    episodes: int | None,
    until_cut: bool = False,
) -> list[Rollouts]:
    allowance = WITH_FEATURES if isinstance(task.states, Box) else COMPILED
    runs, room, seeds = len(seeds), episodes or allowance.more // 2, streams(seeds, EVALUATION).tolist()
    score, log = (
        Score(Constant(0.0), gamma, np.zeros((runs, room)), np.zeros((runs, 1))),
        Episodes.of(runs, room),
    )
    learner = Learner(values, policy, QLearningTarget(), score, log, Observer(), task.cutoff)
    batch = Batch(task, Job(task.env_for(seeds), learner, new_runs(seeds)))
    counts = batch.runs
    if episodes is None:
        _spend(batch, allowance)
    elif until_cut and task.max_steps is None:
        for played in range(1, episodes + 1):
            batch.advance(ENDLESS, played, lambda: None)
            counts["status"][counts["cut"] > 0] = STABLE
    else:
        batch.advance(ENDLESS, episodes, lambda: None)
    cut = counts["cut"] * (task.max_steps is None)
    columns = (score.discounted, log.returns, log.lengths, log.terminated)
    return [
        Rollouts._make([*(column[run, : counts["episodes"][run]] for column in columns), int(cut[run])])
        for run in range(runs)
    ]


def _spend(batch: Batch, allowance: Allowance) -> None:
    """For a single run. The episode under way is always finished, or long ones would count too little."""
    (run,), unlimited = batch.runs, batch.task.max_steps is None
    while not allowance.is_spent(run["episodes"], run["steps"], run["cut"] * unlimited):
        played, steps = int(run["episodes"]), int(run["steps"])
        if played < USUAL_EPISODES:
            batch.advance(allowance.usual, USUAL_EPISODES, lambda: None)
        else:
            half = (allowance.more - steps - played) // 2  # each step may also bring a reset
            batch.advance(steps + half, ENDLESS, lambda: None)
        if run["state"] != NOWHERE or run["episodes"] == played:
            batch.advance(ENDLESS, int(run["episodes"]) + 1, lambda: None)


def without_limit(task: Task, gamma: float) -> Task:
    """The task with a limit so far off that discounting leaves nothing beyond it."""
    far = None if gamma == 1 else max(1, math.ceil(math.log(1e-12) / math.log(max(gamma, 1e-12))))
    return dataclasses.replace(task, max_steps=far and min(far, checks.LONGEST))


def play_live(
    task: Task,
    env: Any,
    choose: Chooser,
    gamma: float,
    seed: int,
    episodes: int | None,
    until_cut: bool = False,
) -> Rollouts:
    played: list[tuple[float, float, int, bool]] = []
    steps = cut = 0
    is_own = isinstance(env.unwrapped, SimulatorEnv | ModelEnv | ControlEnv)
    allowance = IN_PYTHON if is_own else IN_GYMNASIUM

    def is_done() -> bool:
        if episodes is None:
            return allowance.is_spent(len(played), steps, cut)
        return len(played) >= episodes or (until_cut and cut > 0)

    with Progress("Evaluating", episodes or USUAL_EPISODES, "rollouts", not until_cut) as bar:
        while not is_done():
            observation, info = contract.reset(env, None if played else evaluation_seed(seed))
            value, total, length, terminated, truncated = 0.0, 0.0, 0, False, False
            while not (terminated or truncated) and length < task.cutoff:
                action = contract.copied(choose(observation, info))
                observation, reward, terminated, truncated, info = contract.step(env, action)
                value, total, length = value + gamma**length * reward, total + reward, length + 1
            played.append((value, total, length, bool(terminated)))
            steps, cut = steps + length, cut + (not (terminated or truncated or task.max_steps))
            bar.update(min(len(played), episodes or USUAL_EPISODES))
    discounted, returns, lengths, ended = map(np.array, zip(*played, strict=True))
    return Rollouts(discounted, returns, lengths, ended, cut)


def greedy_chooser(batch: Learners, env: Any) -> Chooser:
    """The first best action among those that the env allows at that moment."""
    task, q, mask = batch.task, batch.q[0], batch.settings.mask
    reader = Reader(task, env)
    find = (
        batch.peek
        if batch.window
        else task.states.find
        if isinstance(task.states, GrowingLabels)
        else reader.state
    )

    def choose(observation: Any, info: Any) -> Any:
        values = np.zeros(task.actions.count) if (state := find(observation)) is None else q[state]
        if mask and (given := reader.mask(info)) is not None:
            values = np.where(reader.legal(given, observation), values, -np.inf)
        return task.actions.label(int(values.argmax()))

    return choose


def spare_env(task: GymTask, learning: GymLoop | None = None) -> AbstractContextManager[Any]:
    """An env to evaluate on, so that the one being learned on is left as it is."""
    return spare.spare_env(task) if learning is None else spare.spare_env(task, learning.interrupt)
