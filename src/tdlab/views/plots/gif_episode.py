"""Playing one episode of a greedy policy, without affecting any learning."""

import itertools
from typing import Any, NamedTuple

from tdlab.envs.gym.steps import episode
from tdlab.evaluation import rollouts
from tdlab.spaces.labels import frozen
from tdlab.views.plots import rendering
from tdlab.views.plots.subject import Subject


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


def play(subject: Subject, steps: int, seed: int, render: bool = True) -> list[Moment]:
    """Play at most `steps` steps. Returns the start, and the moment after each step."""
    task = subject.env.as_gym(subject.steps)
    if render:
        task = rendering.able_to_render(subject.env, task)
    with (
        rollouts.spare_env(task, subject.live) as env,
        rendering.camera(subject.env, env, render) as picture_of,
    ):
        greedy, moments = subject.chooser(env), list[Moment]()

        def choose(observation: Any, mask: Any) -> Any:
            if not moments:  # the env has just been reset
                moments.append(Moment(frozen(observation), None, 0.0, "", picture_of(observation, None)))
            return greedy(observation, mask)

        played = episode(env, choose, rollouts.evaluation_seed(seed), task.max_steps, masked=subject.masked)
        for step in itertools.islice(played, steps):
            reasons = {
                "the end": step.terminated,
                "time limit": step.truncated,
                "and so on": len(moments) == steps,
            }
            ending = next((reason for reason, holds in reasons.items() if holds), "")
            total = moments[-1].total + step.reward
            picture = None if moments[0].picture is None else picture_of(step.next_observation, step.action)
            moments.append(Moment(frozen(step.next_observation), step.action, total, ending, picture))
    return moments
