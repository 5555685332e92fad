"""Saying in plain words when learning went nowhere, and why."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from tdlab.agents.verdict import Evaluation
from tdlab.envs.model import Model
from tdlab.exact.distance import has_goal, steps_to_goal

if TYPE_CHECKING:
    from tdlab.agents.agent import Agent


def of_learning(agent: "Agent") -> Iterator[str]:
    history, model = agent.history, agent.task.model_at(agent.steps)
    untouched = agent.settings.approximates or bool(((agent.q == agent.initial_q) | np.isinf(agent.q)).all())
    if not agent.steps:
        yield "The agent has not learned yet."
    elif agent.alpha == 0 and untouched and not agent.settings.approximates:
        yield "Nothing was learned, because alpha is 0."
    elif not (history.returns.any() or history.unfinished_reward) and (untouched or np.any(agent.initial_q)):
        yield f"No reward was ever seen in {agent.steps:,} steps, so there was nothing to learn from."
    elif model is not None and not history.goals.any() and steps_to_goal(model) is not None:
        yield f"The agent never reached the goal in {agent.steps:,} steps."
    if history.cut and history.terminated.any():
        yield f"{history.cut:,} episodes would not end and were cut at {agent.task.cutoff:,} steps."


def of_model(model: Model, gamma: float, optimal_value: float) -> Iterator[str]:
    steps = steps_to_goal(model)
    if steps is None:
        if has_goal(model):
            yield "The goal is out of reach: no way leads to it from the start."
        return
    if model.max_steps and steps > model.max_steps:
        yield f"The goal is out of reach: it is {steps:,} steps away, and the limit is {model.max_steps:,}."
    largest = float(np.abs(model.outcomes["reward"]).max())
    if gamma < 1 and largest > 0 and gamma ** (steps - 1) * largest <= 1e-12 * abs(optimal_value):
        yield (
            f"Discounting has erased the differences between moves: the goal is {steps:,} steps away, and at "
            f"γ={gamma:g} it makes no difference at the start. Raise gamma."
        )


def of_policy(result: Evaluation) -> Iterator[str]:
    if result.loops:
        endless = "" if math.isfinite(result.mean_return) else ", so its return is not finite"
        yield f"The greedy policy loops: it can get where it never ends the episode{endless}."
    if result.cut:
        yield f"{result.cut:,} rollouts would not end and were cut short: the policy may loop."
