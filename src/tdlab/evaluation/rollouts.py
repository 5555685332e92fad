"""Rollouts: estimating a policy's value by playing episodes, where it cannot be computed.

There is one loop in compiled code and one in Python. A `Plan` tells both when to stop.
"""

import dataclasses
import itertools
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
from tdlab.envs.gym import contract, spare
from tdlab.envs.gym.steps import Chooser, episode_seeds, steps
from tdlab.envs.simulator.simulator import stream_words
from tdlab.envs.task import GymTask, Task
from tdlab.jit.part import fields, per_run_arrays, shared, with_arrays
from tdlab.kernel.dynamics.reseeded import Reseeded
from tdlab.kernel.dynamics.simulator import Simulated
from tdlab.kernel.dynamics.tabular import Env
from tdlab.kernel.learner import Learner
from tdlab.kernel.loop import Job
from tdlab.kernel.observers import Observer
from tdlab.kernel.policies import Policy
from tdlab.kernel.recorders import ENDLESS, Episodes
from tdlab.kernel.rollout import FirstGreedy, Follow, ReturnSum
from tdlab.kernel.run import ENV, EVALUATION, NOWHERE, STABLE, new_runs, streams
from tdlab.kernel.schedules import Constant
from tdlab.kernel.targets import QLearningTarget
from tdlab.kernel.values.greedy_cache import GreedyCachedTable
from tdlab.kernel.values.stability import NoStabilityCheck
from tdlab.kernel.values.state_index import Lookup, StateIndex
from tdlab.kernel.values.table import Table, row_length
from tdlab.spaces.box import Box
from tdlab.spaces.labels import GrowingLabels

FEWEST_EPISODES, USUAL_EPISODES = 10, 1000


class Allowance(NamedTuple):
    """How long to play if no number of episodes is given. It counts steps, not time, so results repeat."""

    usual: int
    """The most steps to spend on the first USUAL_EPISODES."""
    more: int
    """If those episodes were short, more are played until steps and resets add up to this."""


COMPILED, WITH_FEATURES = Allowance(2 * 10**7, 2 * 10**6), Allowance(2 * 10**7, 2 * 10**5)
IN_PYTHON, IN_GYMNASIUM = Allowance(2 * 10**5, 2 * 10**5), Allowance(2 * 10**5, 5 * 10**4)
"""For tdlab's own envs and simulators, and for other envs, whose steps may cost far more."""


class Plan(NamedTuple):
    """Which rollouts to play, and when to stop. Both loops follow it."""

    gamma: float
    episodes: int | None = None
    """How many to play. If None, the loop's `Allowance` decides."""
    until_cut: bool = False
    """Whether to stop at the first episode that has no time limit and does not end."""
    max_steps: int | None = None
    """A time limit for each episode, in place of the task's."""
    steps: int = ENDLESS
    """A hard limit on the steps of all episodes together. An episode that it interrupts is left out."""
    paired: bool = False
    """Whether to seed the env in each episode by the episode's number (common random numbers)."""

    def is_done(self, allowance: Allowance, played: int, steps: int, cut: int) -> bool:
        """Whether to stop after so many episodes and steps. `cut` is as in `Rollouts`."""
        if steps >= self.steps or (self.until_cut and cut > 0):
            return True
        if self.episodes is not None:
            return played >= self.episodes
        if played < USUAL_EPISODES:
            return steps >= allowance.usual and (played >= FEWEST_EPISODES or cut > 0)
        return steps + played >= allowance.more


class Rollouts(NamedTuple):
    """The results of the episodes played, an entry for each."""

    discounted: Array
    returns: Array
    lengths: Array
    terminated: Array
    cut: int
    """How many had no time limit and were stopped because they did not end."""


def evaluation_seed(seed: int) -> int:
    """The seed for the env on which a run is evaluated. It is independent of the one that it learns on."""
    return int(streams(streams([seed], EVALUATION).tolist(), ENV)[0])


def without_limit(task: Task, gamma: float) -> Task:
    """The task with a time limit so long that the discounted rewards beyond it are negligible."""
    far = None if gamma == 1 else max(1, math.ceil(math.log(1e-12) / math.log(max(gamma, 1e-12))))
    return dataclasses.replace(task, max_steps=far and min(far, checks.LONGEST))


def model_rollouts(task: Task, probabilities: Array, plan: Plan, seed: int) -> Rollouts:
    """In compiled code, follow a policy that is given as states × actions probabilities."""
    table = np.zeros((1, len(probabilities), row_length(task.actions.count)))
    table[0, :, : task.actions.count] = probabilities
    return _compiled_rollouts(task, Table.of(table, task.actions.count, None), Follow(), plan, [seed])[0]


def greedy_rollouts(task: Task, batch: Learners, plan: Plan, seed: int | None = None) -> list[Rollouts]:
    """In compiled code, follow each run's greedy policy, on a copy of its values.

    Each run is played under its own seed, unless one `seed` is given for all.
    """
    seeds = batch.seeds if seed is None else [seed] * len(batch.seeds)
    return _compiled_rollouts(task, frozen_values(batch), FirstGreedy(), plan, seeds)


def frozen_values(batch: Learners) -> Table:
    """A copy of the values, on which playing changes nothing that was learned."""
    values = batch.job.learner.values
    changed = {
        path: array.copy() for path, array in per_run_arrays(values).items() if not path.startswith("encoder")
    }
    values = with_arrays(values, changed)
    if isinstance(values.encoder, StateIndex):
        values = dataclasses.replace(values, encoder=Lookup(**fields(values.encoder)))
    if isinstance(values, GreedyCachedTable):
        values = dataclasses.replace(values, stability=NoStabilityCheck())
    return values


def _compiled_rollouts(
    task: Task, values: Table, policy: Policy, plan: Plan, seeds: Sequence[int]
) -> list[Rollouts]:
    """Run the learning loop with an update rule that only keeps score."""
    allowance = WITH_FEATURES if isinstance(task.states, Box) else COMPILED
    runs, room = len(seeds), plan.episodes or allowance.more // 2
    score = ReturnSum(Constant(0.0), plan.gamma, np.zeros((runs, room)), np.zeros((runs, 1)))
    log = Episodes.of(runs, room)
    learner = Learner(
        values, policy, QLearningTarget(), score, log, Observer(), plan.max_steps or task.cutoff
    )
    run_seeds = streams(seeds, EVALUATION).tolist()
    env = _reseeded(task.env_for(run_seeds), seeds, room if plan.paired else 0)
    batch = Batch(task, Job(env, learner, new_runs(run_seeds)))
    is_unlimited = not (plan.max_steps or task.max_steps)
    counts = batch.runs
    cut = counts["cut"] if is_unlimited else np.zeros(runs, int)
    _advance(batch, plan._replace(until_cut=plan.until_cut and is_unlimited), allowance, cut)
    columns = (score.discounted, log.returns, log.lengths, log.terminated)
    return [
        Rollouts._make([*(column[run, : counts["episodes"][run]] for column in columns), int(cut[run])])
        for run in range(runs)
    ]


def _reseeded(env: Env, seeds: Sequence[int], episodes: int) -> Reseeded:
    """The env, with its first episodes seeded as in `live_rollouts`. All runs get the same seeds."""
    starts = episode_seeds(evaluation_seed(seeds[0]), np.arange(episodes))
    if isinstance(env, Simulated):
        generator_seeds, generator = stream_words(starts), env.stream
    else:
        generator_seeds, generator = np.zeros((episodes, 0), np.uint64), np.zeros((len(seeds), 0), np.uint64)
    return Reseeded(env, shared(starts.view(np.int64)), shared(generator_seeds), generator)


def _advance(batch: Batch, plan: Plan, allowance: Allowance, cut: Array) -> None:
    """Play until the plan is done, in calls that are as long as possible without overshooting it.

    `cut` is a view of each run's count. A plan without a number of episodes is for a single run.
    """

    def advance(steps: int, episodes: int) -> None:
        batch.advance(min(steps, plan.steps), episodes, lambda: None)

    run = batch.runs[0]
    if plan.episodes is not None:
        for episodes in range(1 if plan.until_cut else plan.episodes, plan.episodes + 1):
            advance(ENDLESS, episodes)
            batch.runs["status"][cut > 0] = STABLE  # these runs stop
        return
    while not plan.is_done(allowance, played := int(run["episodes"]), steps := int(run["steps"]), cut[0]):
        if played < USUAL_EPISODES:
            advance(allowance.usual, USUAL_EPISODES)
        else:
            advance(steps + (allowance.more - steps - played) // 2, ENDLESS)  # each step may bring a reset
        if run["state"] != NOWHERE or run["episodes"] == played:
            # Finish the episode, or long ones would be under-sampled.
            advance(ENDLESS, int(run["episodes"]) + 1)


def live_rollouts(
    task: Task, env: Any, choose: Chooser, plan: Plan, seed: int, masked: bool = True
) -> Rollouts:
    """In Python, follow `choose` on a Gymnasium env. Unless `masked`, it is not given the env's masks."""
    allowance = IN_PYTHON if contract.is_quick(env) else IN_GYMNASIUM
    expected = plan.episodes or USUAL_EPISODES
    limit, is_unlimited = plan.max_steps or task.cutoff, not (plan.max_steps or task.max_steps)
    played: list[tuple[float, float, int, bool]] = []
    value, total, length, taken, cut = 0.0, 0.0, 0, 0, 0
    all_steps = steps(env, choose, evaluation_seed(seed), limit, masked=masked, paired=plan.paired)
    with Progress("Evaluating", expected, "rollouts", not (plan.until_cut or plan.paired)) as bar:
        for step in itertools.islice(all_steps, plan.steps):
            value, total, length = value + plan.gamma**length * step.reward, total + step.reward, length + 1
            if step.terminated or step.truncated:
                played.append((value, total, length, step.terminated))
                taken, cut = taken + length, cut + (step.cut and is_unlimited)
                value, total, length = 0.0, 0.0, 0
                bar.update(min(len(played), expected))
                if plan.is_done(allowance, len(played), taken, cut):
                    break
    table = np.array(played, "f8, f8, i8, ?")
    return Rollouts(table["f0"], table["f1"], table["f2"], table["f3"], cut)


def greedy_policy(batch: Learners, env: Any) -> Chooser:
    """Chooses the first best action among those that the env allows at that moment."""
    task, q, masked = batch.task, batch.q[0], batch.settings.mask
    reader = Reader(task, env)
    find: Callable[[Any], int | None] = reader.state
    if batch.window:
        find = batch.peek
    elif isinstance(task.states, GrowingLabels):
        find = task.states.find

    def choose(observation: Any, mask: Any) -> Any:
        values = np.zeros(task.actions.count) if (state := find(observation)) is None else q[state]
        if masked and mask is not None:
            values = np.where(reader.legal(mask, observation), values, -np.inf)
        return task.actions.label(int(values.argmax()))

    return choose


def spare_env(task: GymTask, learning: GymLoop | None = None) -> AbstractContextManager[Any]:
    """An env to evaluate on, so that the one being learned on is left as it is."""
    return spare.spare_env(task) if learning is None else spare.spare_env(task, learning.interrupt)
