"""The size of a problem's rewards and values, estimated from sampled episodes.

Initial values and temperatures are set from these estimates. That is why `train` does as well when the
rewards are scaled or, in a task that never ends, shifted.
"""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from tdlab.base.arrays import Array
from tdlab.engine.history import History
from tdlab.envs.gym.steps import Step

EPISODE = np.dtype([("total", float), ("length", float), ("terminated", bool)])
LONGEST_HORIZON = 100
"""In steps: the most that a reward per step is multiplied by to give a margin of optimism."""


@dataclass(frozen=True)
class Rewards:
    typical: Array
    """Late episodes of the best learner so far. At first, those of random actions."""
    extreme: Array
    """The best and the worst episodes that any learner has had."""
    deviation: float
    """The standard deviation of one step's reward, under random actions."""
    has_free_steps: bool
    """Whether some step that does not end the episode costs nothing."""

    @classmethod
    def of(cls, steps: Sequence[Step]) -> Self:
        """From steps with random actions. The last one must end an episode."""
        rewards, terminated = np.array([(step.reward, step.terminated) for step in steps], float).T
        ends = np.flatnonzero([step.terminated or step.truncated for step in steps])
        lengths = np.diff(ends, prepend=-1)
        episodes = _episodes(np.add.reduceat(rewards, ends + 1 - lengths), lengths, terminated[ends])
        deviation = float(rewards.std()) if np.ptp(rewards) else 0.0
        return cls(episodes, _extremes(episodes), deviation, bool((rewards[terminated == 0] >= 0).any()))

    def with_extremes(self, others: Sequence["Rewards"]) -> Self:
        return dataclasses.replace(self, extreme=_extremes(np.concatenate([each.extreme for each in others])))

    def after(self, history: History) -> Self:
        """The estimates that one learner's episodes give."""
        if not len(history):
            return self
        late = slice(-min(max(len(history) // 5, 1), 10**5), None)
        rare = [history.returns.argmax(), history.terminated.argmax()]
        typical, rarest = (
            _episodes(history.returns[rows], history.lengths[rows], history.terminated[rows])
            for rows in (late, rare)
        )
        return dataclasses.replace(
            self, typical=typical, extreme=_extremes(np.concatenate([typical, rarest]))
        )

    @property
    def terminates(self) -> bool:
        return bool(self.extreme["terminated"].any())

    @property
    def vary(self) -> bool:
        """Whether any two steps have been seen to pay differently."""
        rates = self.extreme["total"] / self.extreme["length"]
        return self.deviation > 0 or not np.allclose(rates, rates[0], rtol=1e-9, atol=0)

    @property
    def per_step(self) -> float:
        """The size of the differences between rewards. If none were seen, that of the rewards, or else 1."""
        rates = self.extreme["total"] / self.extreme["length"]
        if self.vary:
            return self.deviation or float(np.ptp(rates))
        return abs(float(rates[0])) or 1.0

    def level(self, gamma: float) -> float:
        """The constant value whose TD errors sum to zero: Σ R / Σ (1 − γ × not terminated)."""
        weight = _weights(self.typical, gamma).sum()
        return float(self.typical["total"].sum() / weight) if weight else 0.0

    def optimistic(self, gamma: float, margins: float) -> float:
        """A value above the level of the best episode, by so many margins.

        The margin is the distance from the best episode down to 0, or, in a task that does not end and so has
        no natural zero, down to the worst episode.
        """
        weights = _weights(self.extreme, gamma)
        levels = self.extreme["total"][weights > 0] / weights[weights > 0]
        if gamma < 1 and not self.terminates:
            top, margin = levels.max(), np.ptp(levels) if self.vary else self.per_step / (1 - gamma)
        else:
            top = margin = levels.max(initial=0)
        steps = min(self.typical["length"].mean(), LONGEST_HORIZON)
        return float(top + margins * (margin or self.per_step * steps))

    def spread(self, gamma: float) -> float:
        """Roughly how far apart the values of states lie."""
        return max(self.optimistic(gamma, 0) - self.level(gamma), self.per_step)


def _episodes(totals: Array, lengths: Array, terminated: Array) -> Array:
    episodes = np.zeros(len(totals), EPISODE)
    episodes["total"], episodes["length"], episodes["terminated"] = totals, lengths, terminated
    return episodes


def _weights(episodes: Array, gamma: float) -> Array:
    weights: Array = (1 - gamma) * episodes["length"] + gamma * episodes["terminated"]
    return weights


def _extremes(episodes: Array) -> Array:
    """The episodes with the best and worst reward per step, and the best that terminated."""
    rates = episodes["total"] / episodes["length"]
    ended = np.where(episodes["terminated"], episodes["total"], -np.inf)
    return episodes[[rates.argmax(), rates.argmin(), ended.argmax()]]
