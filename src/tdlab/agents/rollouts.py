"""Estimating a policy's worth by playing it, where it cannot be computed."""

import contextlib
import copy
import dataclasses
import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import gymnasium
import numpy as np

from tdlab.agents.batch import Batch
from tdlab.agents.live import LiveRun, Reader
from tdlab.envs import toy_text
from tdlab.envs.task import LiveTask, Task
from tdlab.kernel.learner import Learner
from tdlab.kernel.logs import Episodes, Observer
from tdlab.kernel.loop import Job
from tdlab.kernel.part import Array
from tdlab.kernel.run import EVALUATION, new_runs, streams
from tdlab.kernel.schedules import Constant
from tdlab.kernel.scoring import Follow, Score
from tdlab.kernel.targets import Greedy
from tdlab.kernel.values import Table, row_length
from tdlab.progress import Progress

Chooser = Callable[[Any, Any], Any]
"""From an observation and the env's info to an action."""

MOST_EPISODES, FEWEST_EPISODES = 1000, 10
"""Unless told otherwise, rollouts go on to the most, or stop between the two once their steps are spent."""


class Rollouts(NamedTuple):
    discounted: Array
    returns: Array
    lengths: Array
    terminated: Array
    cut: int
    """How many had no time limit and would not end."""


def _enough(played: int, steps: int, cut: int, wanted: int | None, allowance: int) -> bool:
    if wanted is not None:
        return played >= wanted
    return played >= MOST_EPISODES or (steps >= allowance and (played >= FEWEST_EPISODES or cut > 0))


def evaluation_seed(seed: int) -> int:
    return int(streams([seed], EVALUATION)[0])


def play_compiled(task: Task, chances: Array, gamma: float, seed: int, episodes: int | None) -> Rollouts:
    """Follow a policy given as states × actions probabilities."""
    actions, room = task.actions.count, episodes or MOST_EPISODES
    table = np.zeros((1, len(chances), row_length(actions)))
    table[0, :, :actions] = chances
    score, log = Score(Constant(0.0), gamma, np.zeros((1, room)), np.zeros((1, 1))), Episodes.of(1, room)
    learner = Learner(Table.of(table, actions, None), Follow(), Greedy(), score, log, Observer(), task.cutoff)
    batch = Batch(Job(task.dynamics, learner, new_runs([evaluation_seed(seed)])))
    run, played, cut = batch.runs[0], 0, 0
    while not _enough(played, run["steps"], cut, episodes, 2 * 10**7):
        batch.advance(2**62, played + 1, lambda: None)
        played, cut = played + 1, 0 if task.max_steps else int(run["cut"])
    discounted, returns, lengths, ended = (
        column[0, :played] for column in (score.discounted, log.returns, log.lengths, log.terminated)
    )
    return Rollouts(discounted, returns, lengths, ended, cut)


def without_limit(task: Task, gamma: float) -> Task:
    """The task with a limit so far off that discounting leaves nothing beyond it."""
    far = None if gamma == 1 else max(1, math.ceil(math.log(1e-12) / math.log(max(gamma, 1e-12))))
    return dataclasses.replace(task, max_steps=far and min(far, 2**31 - 1))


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
    with Progress("Evaluating", episodes or MOST_EPISODES, "rollouts", not until_cut) as bar:
        while not _enough(len(played), steps, cut, episodes, 2 * 10**5) and not (until_cut and cut):
            observation, info = env.reset(seed=None if played else evaluation_seed(seed))
            value, total, length, terminated, truncated = 0.0, 0.0, 0, False, False
            while not (terminated or truncated) and length < task.cutoff:
                observation, reward, terminated, truncated, info = env.step(choose(observation, info))
                value, total, length = (
                    value + gamma**length * float(reward),
                    total + float(reward),
                    length + 1,
                )
            played.append((value, total, length, bool(terminated)))
            steps, cut = steps + length, cut + (not (terminated or truncated or task.max_steps))
            bar.update(len(played))
    discounted, returns, lengths, ended = map(np.array, zip(*played, strict=True))
    return Rollouts(discounted, returns, lengths, ended, cut)


def greedy_chooser(task: LiveTask, env: Any, q: Array, mask: bool) -> Chooser:
    """The first best action among those that the env allows at that moment."""
    reader, policy = Reader(task, env), q.argmax(axis=1)

    def choose(observation: Any, info: Any) -> Any:
        state = reader.state(observation)
        if not mask or (given := reader.mask(info)) is None:
            return task.actions.label(int(policy[state]))
        return task.actions.label(int(np.where(reader.legal(given, state), q[state], -np.inf).argmax()))

    return choose


@contextlib.contextmanager
def spare_env(task: LiveTask, learning: LiveRun | None = None) -> Iterator[Any]:
    """An env to evaluate on, so that the one being learned on is left as it is."""
    if task.make is not None:
        with contextlib.closing(task.make()) as env:
            yield env
    elif (twin := _faithful_copy(task.instance)) is not None:
        yield twin
    else:
        generator = task.instance.unwrapped.np_random
        if learning is not None:
            learning.in_episode = False
        try:
            yield task.instance
        finally:
            task.instance.unwrapped.np_random = generator


def _faithful_copy(env: Any) -> Any:
    """A copy, or None where copying would lose edits (EzPickle) or still step the original (patches)."""
    if any(
        isinstance(layer, gymnasium.utils.EzPickle) or toy_text.is_patched(layer)
        for layer in toy_text.layers(env)
    ):
        return None
    try:
        return copy.deepcopy(env)
    except Exception:  # it holds a window, a socket or the like
        return None
