"""A task with a model: its exact one, or the env's own table `P` once trial steps agree with it."""

import dataclasses
from typing import Any, cast

import numpy as np

from tdlab.dp.process import Floats
from tdlab.envs.gym import own_table
from tdlab.envs.gym.spare import spare_env
from tdlab.envs.gym.table_check import Trial, misfit
from tdlab.envs.model_task import ModelTask
from tdlab.envs.task import Task
from tdlab.mdp.model import Model
from tdlab.spaces.box import Box

RESETS, RESETS_TO_ESTIMATE = 2000, 20_000


def solvable(task: Task, mask: bool = True) -> ModelTask:
    """The task with its model. Raises ValueError, with the reason, if it has none."""
    if task.model_at() is not None:
        return cast(ModelTask, task)
    why = "its states are continuous" if isinstance(task.states, Box) else f"it is {task.how}"
    if task.is_live and task.states.count and not task.grows:
        with spare_env(task.as_gym()) as env:
            if own_table.holder(env) is not None:
                return _checked(env, task, mask)
    raise ValueError(f"{task.name} has no exact model to solve: {why}. Train on it instead")


def from_own_table(task: Task) -> ModelTask | None:
    """For a live env: the task with the model in its table `P`. None if it has none that can be trusted."""
    try:
        return solvable(task)
    except ValueError:
        return None


def _checked(env: Any, task: Task, mask: bool) -> ModelTask:
    if env.render_mode == "human":
        raise ValueError(f"solving {task.name} takes trial steps, which it would show; leave out render_mode")
    try:
        model = own_table.model_of(_table(env), task)
        trial = Trial(env, task, model, mask)
        trial.run()
        _require_unchanged(model, own_table.model_of(_table(env), task))
        start, origin = _start(env, task, trial)
        if (wrapper := own_table.wrapper_over_table(env)) and (reward := trial.unseen_extreme()) is not None:
            raise ValueError(f"no trial step came to P's reward of {reward:g}, which {wrapper} may change")
    except ValueError as error:
        raise ValueError(
            f"{task.name} has no exact model to solve, since its table is in doubt: {error}. "
            "Train on it instead, or solve the table as it stands: tdlab.Model.from_table(P, start=...)"
        ) from error
    is_masked = (trial.allowed != model.present).any()
    owner = type(own_table.holder(env)).__name__
    assumed = (
        f"Assumed: {owner}.P is the env's model, since {trial.tries.sum():,} trial "
        f"steps agreed with it on the {np.count_nonzero(trial.tries):,} of its {model.present.sum():,} "
        f"state-action pairs that they reached; {origin}"
        + ("; a state that they did not reach has no mask." if is_masked else ".")
    )
    model = model.replace(start=start, mask=trial.allowed if is_masked else None)
    solved = ModelTask.of(model, how="solved from its own table P", assumed=assumed)
    return dataclasses.replace(solved, states=task.states, actions=task.actions, gamma=task.gamma)


def _table(env: Any) -> Any:
    return own_table.holder(env).P


def _require_unchanged(before: Model, after: Model) -> None:
    if not all(
        np.array_equal(getattr(before, name), getattr(after, name)) for name in ("probability", "outcomes")
    ):
        raise ValueError("P changed during the trial steps")


def _start(env: Any, task: Task, trial: Trial) -> tuple[Floats, str]:
    """The start distribution, and a phrase that says where it comes from."""
    counts = _count_starts(trial, RESETS, task.states.count)
    if (declared := own_table.declared_start(env, task.states.count)) is not None:
        name, probabilities = declared
        if misfit(counts, counts.sum() * probabilities, np.zeros(len(counts), int)) is None:
            return probabilities, f"episodes start as its {name} says"
    if np.count_nonzero(counts) == 1:
        label = task.states.label(int(counts.argmax()))
        return (
            counts / counts.sum(),
            f"episodes start in state {label!r}, as {counts.sum():,.0f} resets all did",
        )
    counts = _count_starts(trial, RESETS_TO_ESTIMATE, task.states.count)
    return counts / counts.sum(), (
        f"episodes start as {counts.sum():,.0f} resets did, so the start value is an estimate "
        "(give the env an initial_state_distrib to make it exact)"
    )


def _count_starts(trial: Trial, resets: int, states: int) -> Floats:
    for _ in range(resets - trial.starts.total()):
        trial.reset()
    return np.asarray(np.bincount(list(trial.starts), list(trial.starts.values()), states), float)
