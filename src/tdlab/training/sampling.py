"""Steps of the env that `train` takes from Python, to see what it is like and, if it is slow, to reuse."""

import contextlib
import functools
import itertools
import time
from collections.abc import Sequence
from typing import Any

import numpy as np

from tdlab.agents.agent import Agent
from tdlab.envs.gym import spare, steps
from tdlab.envs.gym.steps import Chooser, Step
from tdlab.envs.task import Task
from tdlab.kernel.run import streams

SAMPLING = 5
"""The random stream of a seed that is used here. It is neither that of learning nor that of evaluation."""


class Sampler(contextlib.ExitStack):
    """It makes its env when it first needs it, and closes it at the end of a `with` block."""

    def __init__(self, task: Task, seed: int, is_masked: bool) -> None:
        super().__init__()
        self.task, self.seed, self.is_masked = task, seed, is_masked
        self.record: list[Step] = []
        """Every step so far."""
        self.seconds = 0.0
        """The time that those steps took."""

    @functools.cached_property
    def env(self) -> Any:
        return self.enter_context(spare.spare_env(self.task.as_gym()))

    def close(self) -> None:
        """Close the env. A later sample makes a new one."""
        super().close()
        vars(self).pop("env", None)

    def sample(
        self,
        choose: Chooser,
        count: int,
        limit: int | None,
        *,
        learner: Agent | None = None,
        paired_seed: int | None = None,
        until: float = np.inf,
    ) -> list[Step]:
        """So many steps, in episodes of at most `limit`. The last one may be in the middle of an episode.

        A `learner` observes each step. Samples with one `paired_seed` meet the same luck, episode by episode.
        Sampling stops early at the time `until`.
        """
        is_paired, taken = paired_seed is not None, []
        seed = self._next_seed() if paired_seed is None else paired_seed
        played = steps.steps(self.env, choose, seed, limit, masked=self.is_masked, paired=is_paired)
        started = time.monotonic()
        for step in itertools.islice(played, count):
            taken.append(step)
            if learner is not None:
                is_cut = step.truncated or len(taken) == count
                learner.observe(
                    step.next_observation, step.reward, step.terminated, is_cut, legal(step.next_mask)
                )
            if time.monotonic() > until:
                break
        self.record += closed(taken)
        self.seconds += time.monotonic() - started
        return taken

    def exploring(self, agent: Agent | None, epsilon: float) -> Chooser:
        """Takes a random legal action with probability ε, and otherwise the agent's greedy one."""
        rng, actions = np.random.default_rng(self._next_seed()), self.task.actions.listed()

        def choose(observation: Any, mask: Any) -> Any:
            if agent is not None and rng.random() >= epsilon:
                return agent.predict(observation, legal(mask))
            allowed = range(len(actions)) if mask is None else np.flatnonzero(mask)
            if not len(allowed):
                raise ValueError(
                    f"{self.task.name} allows no action in {observation!r}, yet has not terminated"
                )
            return actions[allowed[int(rng.random() * len(allowed))]]

        return choose

    def _next_seed(self) -> int:
        self.seed = int(streams([self.seed], SAMPLING)[0])
        return self.seed


def legal(mask: Any) -> Any:
    """An env's mask as an agent takes it."""
    return None if mask is None else np.asarray(mask, bool)


def closed(taken: Sequence[Step]) -> list[Step]:
    """The steps, with the last episode marked as cut short if it was not over."""
    return [*taken[:-1], *(last._replace(truncated=not last.terminated) for last in taken[-1:])]
