"""A log as the empirical model needs it: numbered pairs and outcomes, in any order."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from tdlab.dp.process import Floats, Ints
from tdlab.readers.log import Steps


@dataclass(frozen=True, eq=False)
class Dataset:
    """A log's transitions, with states and actions numbered in the order of their labels."""

    name: str
    states: list[Any]
    actions: list[Any]
    pair: Ints
    """For each row, state × actions + action."""
    reward: Floats
    target: Ints
    """For each row, the next state; the number of states if it terminated; or −1 if it is unknown."""
    start: Floats
    """For each state, the share of the episodes that start there."""
    arrivals: Ints
    """For each state, how many rows lead to it."""
    episodes: int
    notes: list[str]

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.states), len(self.actions)

    @cached_property
    def reward_ranges(self) -> tuple[list[float], list[float]]:
        """The lowest and highest reward of the rows that terminate, and of the others, if there are any."""
        ends = self.target == len(self.states)
        ending, continuing = (
            [float(rewards.min()), float(rewards.max())] if len(rewards) else []
            for rewards in (self.reward[ends], self.reward[~ends])
        )
        return ending, continuing

    @classmethod
    def of(cls, steps: Steps, gamma: float) -> "Dataset":
        states, notes = len(steps.states), list(steps.notes)
        kept: Any = slice(None)
        if after := np.count_nonzero(steps.in_terminal):
            notes.append(f"Rows that start in a terminal state are ignored: {after:,}.")
            kept = ~steps.in_terminal
        if steps.action.min() < 0:
            kept = ~steps.in_terminal & (steps.action >= 0)
        firsts = steps.state[kept][np.roll(steps.last, 1)[kept]]
        if not len(firsts):
            raise ValueError(f"{steps.name}: every row starts in a terminal state; check terminal=")
        target = np.where(steps.terminated, states, steps.next_state)[kept]
        if (unknown := target < 0).any() and gamma == 0:
            target[unknown] = states
        elif unknown.any():
            notes.append(
                f"Rows that stop with no next state add only their reward, and support no action by "
                f"themselves: {np.count_nonzero(unknown):,}."
            )
        arrivals = np.zeros(states + 1, np.int64)  # the last entry takes the unknown ones
        np.add.at(arrivals, steps.next_state, 1)
        return cls(
            Path(steps.name).name,
            steps.states,
            steps.actions,
            steps.pair[kept],
            steps.reward[kept],
            target,
            np.bincount(firsts, minlength=states) / len(firsts),
            arrivals[:-1],
            len(firsts),
            notes,
        )
