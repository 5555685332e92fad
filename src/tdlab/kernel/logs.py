"""What is written down while a run learns."""

from typing import Any, Self

import numpy as np

from tdlab.kernel.bits import unsigned
from tdlab.kernel.part import Array, Part, fields, record, shared, widened
from tdlab.kernel.run import Outcome, Run, Transition, Update

ENDLESS = 2**62


class Log(Part):
    def episode(self, run: Run, outcome: Outcome) -> None:
        """Write down the episode that has just ended. `run.episodes` does not count it yet."""

    def has_room(self, run: Run) -> bool:
        """Whether one more episode fits."""
        return True

    def next_pause(self, run: Run) -> int:
        """The step after which `pause` must be called."""
        return ENDLESS

    def pause(self, run: Run) -> None:
        """The loop has let go of this run for now."""

    def grown(self, runs: Array) -> Self:
        """In Python: the log with room for more episodes of these runs."""
        return self


class Episodes(Log):
    """A row for each episode."""

    returns: Array
    lengths: Array
    terminated: Array
    goals: Array
    hazards: Array
    stays: Array

    @classmethod
    def of(cls, runs: int, episodes: int) -> Self:
        return cls(*(np.zeros((runs, episodes), kind) for kind in ("f8", "i4", "?", "?", "i4", "i4")))

    def grown(self, runs: Array) -> Self:
        return (
            self.holding(4 * self.returns.shape[1])
            if runs["episodes"].max() == self.returns.shape[1]
            else self
        )

    def holding(self, episodes: int) -> Self:
        return type(self)(*(widened(column, episodes) for column in fields(self).values()))

    def episode(self, run: Run, outcome: Outcome) -> None:
        row = unsigned(run.episodes)
        self.returns[row], self.lengths[row] = run.total, run.length
        self.terminated[row], self.goals[row] = outcome.terminated, outcome.goal
        self.hazards[row], self.stays[row] = run.hazards, run.stays

    def has_room(self, run: Run) -> bool:
        return run.episodes < len(self.returns)


class Block:
    """Sums over the episodes that end in a block."""

    episodes: int
    returns: float
    lengths: int
    terminated: int
    goals: int
    hazards: int
    stays: int
    carried: float  # at a block's last step, the return so far of the episode under way


class Place:
    block: int


class Blocks(Log):
    """Sums over blocks of episodes or of steps, so that long runs take no more memory than short ones."""

    by_steps: bool
    ends: Array
    sums: Array
    place: Any

    @classmethod
    def of(cls, runs: int, ends: Array, by_steps: bool) -> Self:
        return cls(
            by_steps, shared(ends), np.zeros((runs, len(ends)), record(Block)), np.zeros(runs, record(Place))
        )

    def episode(self, run: Run, outcome: Outcome) -> None:
        block = self.sums[unsigned(self.place.block)]
        block.episodes += 1
        block.returns += run.total
        block.lengths += run.length
        block.terminated += outcome.terminated
        block.goals += outcome.goal
        block.hazards += run.hazards
        block.stays += run.stays
        if not self.by_steps and run.episodes + 1 == self.ends[self.place.block]:
            self.place.block += 1

    def next_pause(self, run: Run) -> int:
        return self.ends[self.place.block] if self.by_steps and self.place.block < len(self.ends) else ENDLESS

    def pause(self, run: Run) -> None:
        if run.steps == self.next_pause(run):
            self.sums[self.place.block].carried = run.total
            self.place.block += 1


class Observer(Part):
    """By itself, nobody is watching."""

    def see(self, transition: Transition, update: Update) -> None:
        """A step has been learned from."""


class LastStep(Observer):
    """Keeps the last transition and update for a display."""

    transition: Array
    update: Array

    @classmethod
    def of(cls, runs: int) -> Self:
        return cls(np.zeros((runs, len(Transition._fields))), np.zeros((runs, len(Update._fields))))

    def see(self, transition: Transition, update: Update) -> None:
        t, u = self.transition, self.update
        t[0], t[1], t[2], t[3], t[4], t[5] = transition
        u[0], u[1], u[2], u[3], u[4], u[5], u[6], u[7] = update
