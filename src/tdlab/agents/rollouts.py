"""Estimating a policy's worth by playing it, where it cannot be computed."""

import contextlib
import copy
import dataclasses
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import gymnasium
import numpy as np

from tdlab import checks
from tdlab.agents.batch import Batch
from tdlab.agents.learners import Learners
from tdlab.agents.live import LiveRun, Reader
from tdlab.envs import toy_text
from tdlab.envs.labels import Found
from tdlab.envs.task import LiveTask, Task
from tdlab.kernel.finder import Lookup
from tdlab.kernel.learner import Learner
from tdlab.kernel.logs import ENDLESS, Episodes
from tdlab.kernel.loop import Job
from tdlab.kernel.observers import Observer
from tdlab.kernel.part import Array, fields, per_run_arrays, with_arrays
from tdlab.kernel.policies import Policy
from tdlab.kernel.run import ENV, EVALUATION, STABLE, new_runs, streams
from tdlab.kernel.schedules import Constant
from tdlab.kernel.scoring import FirstGreedy, Follow, Score
from tdlab.kernel.stability import Unwatched
from tdlab.kernel.tables import RankedTable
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
    if isinstance(values, RankedTable):
        values = dataclasses.replace(values, stability=Unwatched())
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
    runs, room, seeds = len(seeds), episodes or MOST_EPISODES, streams(seeds, EVALUATION).tolist()
    score, log = (
        Score(Constant(0.0), gamma, np.zeros((runs, room)), np.zeros((runs, 1))),
        Episodes.of(runs, room),
    )
    learner = Learner(values, policy, Greedy(), score, log, Observer(), task.cutoff)
    batch = Batch(task, Job(task.env_for(seeds), learner, new_runs(seeds)))
    counts, played, cut = batch.runs, 0, np.zeros(runs, int)
    while not _enough(played, counts["steps"].min(), cut.min(), episodes, 2 * 10**7):
        batch.advance(ENDLESS, played := played + 1, lambda: None)
        cut = counts["cut"] * (task.max_steps is None)
        counts["status"][(cut > 0) & until_cut] = STABLE
    columns = (score.discounted, log.returns, log.lengths, log.terminated)
    return [
        Rollouts._make([*(column[run, : counts["episodes"][run]] for column in columns), int(cut[run])])
        for run in range(runs)
    ]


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


def greedy_chooser(batch: Learners, env: Any) -> Chooser:
    """The first best action among those that the env allows at that moment."""
    task, q, mask = batch.task, batch.q[0], batch.settings.mask
    reader = Reader(task, env)
    find = (
        batch.peek if batch.window else task.states.find if isinstance(task.states, Found) else reader.state
    )

    def choose(observation: Any, info: Any) -> Any:
        values = np.zeros(task.actions.count) if (state := find(observation)) is None else q[state]
        if mask and (given := reader.mask(info)) is not None:
            values = np.where(reader.legal(given, observation), values, -np.inf)
        return task.actions.label(int(values.argmax()))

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
