"""Playing one episode of an agent's greedy policy, without affecting its learning."""

import contextlib
import dataclasses
import itertools
from typing import Any, NamedTuple

import gymnasium

from tdlab.agents.agent import Agent
from tdlab.envs.gym.steps import episode
from tdlab.envs.task import GymTask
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
        greedy, moments = rollouts.greedy_policy(agent.batch, env), list[Moment]()
        render = env.render if getattr(env, "render_mode", None) == "rgb_array" else lambda: None

        def choose(observation: Any, mask: Any) -> Any:
            if not moments:  # the env has just been reset
                moments.append(Moment(frozen(observation), None, 0.0, "", _copy(render())))
            return greedy(observation, mask)

        played = episode(
            env, choose, rollouts.evaluation_seed(seed), task.max_steps, masked=agent.settings.mask
        )
        for step in itertools.islice(played, steps):
            reasons = {
                "the end": step.terminated,
                "time limit": step.truncated,
                "and so on": len(moments) == steps,
            }
            ending = next((reason for reason, holds in reasons.items() if holds), "")
            total = moments[-1].total + step.reward
            moments.append(Moment(frozen(step.next_observation), step.action, total, ending, _copy(render())))
    return moments


def _copy(picture: Any) -> Any:
    return None if picture is None else picture.copy()


def _task_to_play(agent: Agent) -> GymTask:
    """A live version of the agent's env in its current form, set to render if it can."""
    live = agent.task.as_gym(agent.steps)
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
