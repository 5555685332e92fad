"""For judging an agent that predicts: its target policy as a player, its own estimate, and remarks."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from tdlab.engine import prediction
from tdlab.engine.driver import Driver
from tdlab.engine.learners import Learners
from tdlab.envs.gym import contract
from tdlab.envs.gym.steps import Chooser
from tdlab.evaluation import rollouts
from tdlab.spaces.labels import GrowingLabels

STARTS = 200
"""How many first observations to average over, where there is no model."""


def target_chooser(batch: Learners) -> Chooser:
    if batch.settings.asks_policy:
        return lambda observation, _: batch.settings.target_policy(observation)
    actions, generator = batch.task.actions, np.random.default_rng(batch.seeds[0])

    def choose(observation: Any, mask: Any) -> Any:
        legal = np.ones(actions.count, bool) if mask is None else np.asarray(mask, bool)
        cumulative = prediction.target_shares(batch, observation, legal).cumsum()
        return actions.label(int(cumulative.searchsorted(generator.random() * cumulative[-1], "right")))

    return choose


def mean_start_value(driver: Driver) -> float:
    """The agent's estimate, averaged over the first observations of some episodes."""
    batch = driver.batch
    with rollouts.spare_env(batch.task.as_gym(), driver.live) as env:
        first, _ = contract.reset(env, contract.fitted_seed(env, rollouts.evaluation_seed(batch.seeds[0])))
        values = [_estimate(batch, first), *(_estimate(batch, env.reset()[0]) for _ in range(STARTS - 1))]
    return float(np.mean(values))


def _estimate(batch: Learners, observation: Any) -> float:
    states = batch.task.states
    if batch.window:
        return prediction.state_value(batch, observation, batch.q[0, batch.peek(observation)])
    state = states.find(observation) if isinstance(states, GrowingLabels) else states.index(observation)
    if state is None:
        initial = np.broadcast_to(batch.settings.initial_q, (1, batch.task.actions.count))[0]
        return prediction.state_value(batch, observation, initial)
    return prediction.state_value(batch, observation, batch.masked_q(state)[0])


def remarks(batch: Learners, cut: int) -> Iterator[str]:
    settings = batch.settings
    if not batch.steps:
        yield "The agent has not learned yet. Call agent.learn(steps=...), or use tdlab.train."
    elif settings.algorithm.waits_for_episode and not batch.episodes:
        yield "No episode has ended yet, so nothing was learned. Set max_steps, or use td."
    if settings.approximates and settings.behaviour_policy is not None and settings.algorithm.update == "td":
        yield "With features, off-policy TD can diverge at any step size; tdc does not."
    if cut:
        yield f"{cut:,} rollouts did not end, and count with what they earned until then. Set max_steps."
