"""Playing one episode of an agent's greedy policy, without affecting its learning."""

import contextlib
import dataclasses
from typing import Any, NamedTuple

import gymnasium

from tdlab.agents.agent import Agent
from tdlab.envs.as_live import as_live
from tdlab.envs.gym import contract
from tdlab.envs.task import GymTask, ModelTask
from tdlab.evaluation import rollouts
from tdlab.spaces.labels import frozen


class Moment(NamedTuple):
    """One frame of an episode."""

    observation: Any
    action: Any
    """The action that led to this observation."""
    total: float
    ending: str
    """Why the animation ends here, or "" if it goes on."""
    picture: Any
    """The env's rendered image, if it has one."""


def play(agent: Agent, steps: int, seed: int) -> list[Moment]:
    """Play at most `steps` steps. Returns the start, and the moment after each step."""
    task = _task_to_play(agent)
    with rollouts.spare_env(task, agent.live) as env:
        choose = rollouts.greedy_chooser(agent.batch, env)
        render = env.render if getattr(env, "render_mode", None) == "rgb_array" else lambda: None
        observation, info = contract.reset(env, rollouts.evaluation_seed(seed))
        moments = [Moment(frozen(observation), None, 0.0, "", _copy(render()))]
        while not moments[-1].ending:
            action = choose(observation, info)
            observation, reward, terminated, truncated, info = contract.step(env, contract.copied(action))
            reasons = {
                "the end": terminated,
                "time limit": truncated or len(moments) == task.max_steps,
                "and so on": len(moments) == steps,
            }
            ending = next((reason for reason, holds in reasons.items() if holds), "")
            total = moments[-1].total + reward
            moments.append(Moment(frozen(observation), action, total, ending, _copy(render())))
    return moments


def _copy(picture: Any) -> Any:
    return None if picture is None else picture.copy()


def _task_to_play(agent: Agent) -> GymTask:
    """A live version of the agent's env in its current form, set to render if it can."""
    task = agent.task
    if isinstance(task, ModelTask):
        task = dataclasses.replace(task, model=task.model_at(agent.steps))
    live = as_live(task)
    if live.registered and (make := live.make) and _renders(make):
        return dataclasses.replace(live, make=lambda: make(render_mode="rgb_array"))
    return live


def _renders(make: Any) -> bool:
    with contextlib.closing(make()) as env:
        if "rgb_array" not in env.metadata.get("render_modes", ()):
            return False
    try:
        with contextlib.closing(make(render_mode="rgb_array")) as env:
            env.reset(seed=0)
            return env.render() is not None
    except (ImportError, gymnasium.error.DependencyNotInstalled):
        return False
