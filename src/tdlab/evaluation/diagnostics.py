"""Remarks on an evaluation. Each says what went wrong, and what to try."""

import dataclasses
import math
from collections.abc import Iterator

import gymnasium
import numpy as np

from tdlab.dp import policy_evaluation
from tdlab.dp.distance import has_goal, steps_to_goal
from tdlab.dp.solver import QUICK, ModelSolution, solve_gain, solve_model
from tdlab.engine.budget import is_endless
from tdlab.engine.history import History
from tdlab.engine.learners import Learners
from tdlab.envs.builtin.registry import BUILTINS
from tdlab.envs.task import Task
from tdlab.evaluation.result import Evaluation
from tdlab.mdp.model import Model
from tdlab.spaces.by_label import named

FAR_SHORT, COSTLY_DISCOUNT = 0.05, 0.1
"""The fractions of the optimum that a policy, and a discount, may lose before a remark is made."""
HIGHER_GAMMAS = (0.99, 0.9999)
BRIEF = QUICK / 20
"""The limit on the work of each computation that serves only a remark."""
EXPLORE = "Try more steps, a longer time limit, or an optimistic initial_q."


def with_remarks(result: Evaluation, task: Task, batch: Learners | None = None) -> Evaluation:
    """The evaluation with the remarks on its policy and, for an agent, on its learning."""
    learning = [] if batch is None else list(_of_learning(batch, result))
    shortfall = _shortfall(result) or _below_threshold(result, task)
    policy = [f"{shortfall} {_advice(result, task, batch)}"] if shortfall else []
    if result.cut:
        policy.append(
            f"{result.cut:,} rollouts did not end, and count with what they earned until they were cut. "
            "Set max_steps."
        )
    return dataclasses.replace(result, notes=(*learning, *result.notes, *policy))


def _of_learning(batch: Learners, result: Evaluation) -> Iterator[str]:
    history, model = batch.history(), batch.task.model_at(batch.steps)
    settings = batch.settings
    untouched = settings.approximates or _has_initial_values(batch)
    needs_goal = result.loops_at_a_loss or result.falls_short("value") or result.falls_short("gain")
    if not batch.steps:
        yield "The agent has not learned yet. Call agent.learn(steps=...), or use tdlab.train."
    elif settings.alpha == 0 and untouched and not settings.approximates:
        yield "Nothing was learned, because alpha is 0. Raise alpha."
    elif not (history.returns.any() or history.unfinished_reward) and (
        untouched or np.any(settings.initial_q)
    ):
        yield f"No reward was ever seen in {batch.steps:,} steps, so nothing could be learned. {EXPLORE}"
    elif needs_goal and model is not None and not history.goals.any() and steps_to_goal(model) is not None:
        yield f"The agent never reached the goal in {batch.steps:,} steps. {EXPLORE}"
    if history.cut and history.terminated.any():
        yield f"{history.cut:,} endless episodes were cut at {batch.task.cutoff:,} steps. Set max_steps."


def _has_initial_values(batch: Learners) -> bool:
    q = batch.masked_q(batch.known)[0]
    return bool(((q == batch.settings.initial_q) | np.isinf(q)).all())


def _shortfall(result: Evaluation) -> str | None:
    if result.loops_at_a_loss:
        endless = "" if math.isfinite(result.mean_return) else ", so its return is not finite"
        return f"The policy loops, and falls short of one that ends the episode{endless}."
    is_far = result.falls_short("value", FAR_SHORT)
    if result.gain is None:
        is_far |= result.falls_short("mean_return", FAR_SHORT)
    elif result.falls_short("value"):  # otherwise the discount is to blame
        is_far |= result.falls_short("gain", FAR_SHORT)
    if is_far:
        return "The policy is far short of the optimum."
    return None


def _below_threshold(result: Evaluation, task: Task) -> str | None:
    """Without an optimum, compare with the `reward_threshold` that a Gymnasium env is registered with."""
    spec = gymnasium.registry.get(task.name) if task.env_id else None
    if spec is None or spec.reward_threshold is None or spec.max_episode_steps != task.max_steps:
        return None
    if not dataclasses.replace(result, optimal_return=spec.reward_threshold).falls_short(
        "mean_return", FAR_SHORT
    ):
        return None
    return f"The policy is far short of the return of {spec.reward_threshold:g} that solves this env."


def _advice(result: Evaluation, task: Task, batch: Learners | None) -> str:
    if batch is None:
        better = "tdlab.train(env)" if task.model_at() is None else "tdlab.solve(env).policy"
        return f"Try {better}, and compare its actions with these."
    if result.epsilon_value is not None and not result.falls_short("epsilon_value", FAR_SHORT):
        return f"It is near the best policy that explores with ε={result.epsilon:g}. Try a lower epsilon."
    if batch.settings.approximates:
        return "Try more steps, finer features, or an alpha that falls, as in tdlab.train."
    return "Try more steps, more exploration, or an alpha that falls, as in tdlab.train."


def of_no_termination(mean_return: float, history: History | None) -> Iterator[str]:
    """A remark for when no rollout terminated. That is a fault only if terminating would earn more."""
    if history is not None and history.terminated.any():
        if history.returns[history.terminated].mean() > mean_return:
            yield (
                "No rollout ended its episode, although episodes that ended while learning earned more. "
                "Try more steps, or an alpha that falls."
            )
    elif mean_return <= 0:
        yield "No rollout ended its episode. If ending is the aim, try more learning or a longer time limit."


def of_terminal_states(task: Task) -> Iterator[str]:
    """A sentence that names the terminal states of a user's own model, so that a misspelt state shows."""
    model = task.model_at()
    if model is None or model.grid is not None or task.env_id or task.name in BUILTINS:
        return
    if states := [task.states.label(state) for state in model.terminal_states()]:
        yield f"Terminal states: {named(states)}."


def of_reach(model: Model) -> Iterator[str]:
    """A remark if the goal cannot be reached, at all or within the time limit."""
    steps = steps_to_goal(model)
    if steps is None and has_goal(model):
        yield "The goal is out of reach: no way leads to it from the start. Open a way, or move the start."
    elif steps and model.max_steps and steps > model.max_steps:
        yield (
            f"The goal is out of reach: it is {steps:,} steps away, and the limit is {model.max_steps:,}. "
            "Raise max_steps."
        )


def of_model(model: Model, gamma: float, optimal_value: float) -> Iterator[str]:
    """Remarks if the goal is out of reach, or so far away that discounting hides it."""
    yield from of_reach(model)
    if gamma == 1 or (steps := steps_to_goal(model)) is None:
        return
    largest = float(np.abs(model.outcomes["reward"]).max())
    if largest > 0 and gamma ** (steps - 1) * largest <= 1e-12 * abs(optimal_value):
        yield (
            f"Discounting has erased the differences between moves: the goal is {steps:,} steps away, and at "
            f"γ={gamma:g} it makes no difference at the start. Raise gamma."
        )


def of_solution(task: Task, best: ModelSolution) -> Iterator[str]:
    """Remarks on an optimal policy: on a goal that is out of reach, and on what the discount costs."""
    model, gamma = best.model, best.gamma
    yield from of_model(model.replace(max_steps=best.horizon), gamma, best.start_value)
    if gamma == 1 or best.horizon or best.epsilon or best.gain is not None:
        return
    if is_endless(task) and not has_goal(model):
        if (optimal_gain := solve_gain(model, effort=BRIEF).gain) is not None:
            gain = policy_evaluation.policy_gain(model, best.policy, BRIEF)
            yield from of_discounted_gain(gamma, gain, optimal_gain)
    elif (earned := policy_evaluation.mean_return(model, best.policy, BRIEF)) is not None:
        yield from of_discount(model, gamma, earned)


def of_discount(model: Model, gamma: float, optimal_return: float) -> Iterator[str]:
    """A remark if the optimal policy for a higher γ has a much higher return. The work on each is limited."""
    for higher in (candidate for candidate in HIGHER_GAMMAS if candidate > gamma):
        policy = solve_model(model, higher, effort=BRIEF).policy
        earned = policy_evaluation.mean_return(model, policy, BRIEF)
        if earned is not None and _is_much_less(optimal_return, earned):
            yield (
                f"The discount costs much of the return: the best policy for γ={gamma:g} gets "
                f"{optimal_return:.4g}, and that for γ={higher:g} gets {earned:.4g}. Raise gamma."
            )
            return


def of_discounted_gain(gamma: float, gain: float | None, optimal_gain: float) -> Iterator[str]:
    """As `of_discount`, for a continuing task. `gain` is that of the optimal policy for γ."""
    if gain is not None and _is_much_less(gain, optimal_gain):
        yield (
            f"The discount costs much of the return: the best policy for γ={gamma:g} gets {gain:.4g} "
            f"per step, where {optimal_gain:.4g} is possible. Raise gamma, or use average_reward."
        )


def _is_much_less(own: float, best: float) -> bool:
    return own < best and not math.isclose(own, best, rel_tol=COSTLY_DISCOUNT, abs_tol=1e-12)
