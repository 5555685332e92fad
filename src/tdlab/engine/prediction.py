"""What a learner has predicted for a given policy, beside the exact values."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from tdlab.base.arrays import Array
from tdlab.config import given_policy
from tdlab.config.settings import Settings
from tdlab.dp.policy_evaluation import policy_values
from tdlab.engine.learners import Learners
from tdlab.envs.task import Task
from tdlab.jit.part import parts_of
from tdlab.kernel.given_policies import FunctionPolicy
from tdlab.mdp.model import Model


class Exact(NamedTuple):
    """The values that a learner approaches, and those among them that its behaviour lets it learn."""

    v: Array
    q: Array
    states: Array
    pairs: Array


def target_table(task: Task, settings: Settings) -> Array | None:
    """The target policy as states × actions probabilities. None for control, or without a model."""
    model = task.model_at()
    if model is None or not settings.predicts:
        return None
    return given_policy.table_of(model, settings.target_policy)


def exact_values(task: Task, settings: Settings, steps: int = 0) -> Exact:
    """For a learner that predicts, on a task with a model."""
    return _exact(task.model_at(), task.model_at(steps), settings)


@functools.lru_cache(maxsize=4)
def _exact(first: Model, model: Model, settings: Settings) -> Exact:
    target = given_policy.table_of(first, settings.target_policy)
    acting = settings.behaviour_policy
    behaviour = target if acting is None else given_policy.table_of(first, acting)
    v, outcomes = policy_values(model, target, settings.gamma), model.outcomes
    with np.errstate(invalid="ignore"):  # at γ = 1, values may be infinite
        ahead = np.where(outcomes["terminated"], 0, settings.gamma * v[outcomes["next_state"]])
    pairs = np.repeat(np.arange(target.size), np.diff(model.first))
    q = np.bincount(pairs, model.probability * (outcomes["reward"] + ahead), target.size)
    states = given_policy.reached(model, behaviour) & ~model.final
    return Exact(v, q.reshape(target.shape), states, states[:, None] & (behaviour > 0))


def value_errors(batch: Learners) -> Array:
    """Each run's RMS distance from the exact values, over the pairs (or states) that it can reach."""
    exact = exact_values(batch.task, batch.settings, batch.steps)
    q = current_q(batch)
    with np.errstate(over="ignore", invalid="ignore"):
        if batch.settings.algorithm.of_states:
            errors = q[:, exact.states, 0] - exact.v[exact.states]
        else:
            errors = q[:, exact.pairs] - exact.q[exact.pairs]
        distances: Array = np.sqrt((errors**2).mean(axis=1))
    return distances


def current_q(batch: Learners) -> Array:
    """Runs × states × actions. With features on a model, the rows are first brought up to date."""
    if batch.settings.approximates and batch.window is None:
        batch.refresh()
    return batch.q[:, batch.known]


def state_values(batch: Learners) -> Array:
    """Runs × states: V(s), or Σ π(a | s) Q(s, a), or in control max Q(s, ·). A terminal state has 0."""
    q, task, settings = current_q(batch), batch.task, batch.settings
    policy = settings.target_policy
    if not settings.predicts:
        v = batch.masked_q(batch.known).max(axis=2)
    elif settings.algorithm.of_states:
        v = q[:, :, 0].copy()
    elif isinstance(policy, str):
        v = q.mean(axis=2, where=batch.legal(batch.known))
    elif callable(policy):
        v = q[:, np.arange(q.shape[1]), likeliest_actions(batch)]
    else:
        v = (q * policy).sum(axis=2)
    model = task.model_at(batch.steps)
    return np.asarray(v if model is None else np.where(model.terminal, 0.0, v))


def state_value(batch: Learners, observation: Any, row: Array) -> float:
    """The same for one observation, from its `row` of action values, in which illegal actions are −inf."""
    task, model = batch.task, batch.task.model_at(batch.steps)
    if model is not None and model.terminal[task.states.index(observation)]:
        return 0.0
    if not batch.settings.predicts or batch.settings.algorithm.of_states:
        return float(row.max())
    shares = target_shares(batch, observation, row > -np.inf)
    if model is not None:  # a given policy may take actions that the env's mask rules out
        row = batch.q[0, task.states.index(observation)]
    return float(row[shares > 0] @ shares[shares > 0])


def target_shares(batch: Learners, observation: Any, legal: Array) -> Array:
    """The target policy's probabilities for one observation."""
    task, policy = batch.task, batch.settings.target_policy
    if isinstance(policy, str):
        return np.asarray(legal / legal.sum())
    if callable(policy):
        return np.asarray(np.arange(len(legal)) == task.actions.index(policy(observation)), float)
    return np.asarray(policy[task.states.index(observation)])


def likeliest_actions(batch: Learners) -> Array:
    """For each state of a single run, the first of the target policy's likeliest actions."""
    task, policy = batch.task, batch.settings.target_policy
    if callable(policy):
        return np.array([task.actions.index(policy(state)) for state in task.states.listed()], np.int64)
    return np.asarray((batch.legal(batch.known)[0] if isinstance(policy, str) else policy).argmax(axis=1))


def asker(batch: Learners) -> Callable[[Any], None] | None:
    """If the target policy is a function: what passes its action for an observation to the kernel."""
    if not batch.settings.asks_policy:
        return None
    function, actions = batch.settings.target_policy, batch.task.actions
    (latest,) = (
        part.latest for part in parts_of(batch.job.learner.policy) if isinstance(part, FunctionPolicy)
    )

    def ask(observation: Any) -> None:
        latest[0, 0] = actions.index(function(observation))

    return ask
