"""What happened while an agent learned."""

import math
from dataclasses import dataclass

from tdlab.base.arrays import Array
from tdlab.shown import Shown


@dataclass(frozen=True, eq=False, repr=False)
class History(Shown):
    """An entry per finished episode, in read-only arrays."""

    returns: Array
    """The sum of rewards, undiscounted."""
    lengths: Array
    terminated: Array
    """False where a time limit stopped the episode."""
    goals: Array
    """Whether it ended in a goal. A live env marks none."""
    hazards: Array
    """Traps and falls."""
    stays: Array
    """Steps that left the state as it was."""
    steps: int
    """All steps, those of unfinished episodes too."""
    cut: int
    """Episodes that had no time limit, and were stopped so that nothing hangs."""
    unfinished_reward: float
    stopped: str | None
    """Why learning stopped early: "until_stable" or "until_gap"."""

    def __len__(self) -> int:
        return len(self.returns)

    @property
    def reward_per_step(self) -> float:
        return (float(self.returns.sum()) + self.unfinished_reward) / self.steps if self.steps else math.nan

    def __repr__(self) -> str:
        facts = [f"{len(self):,} episodes", f"{self.steps:,} steps"]
        if len(self) > self.cut:
            last = math.ceil(len(self) / 10)
            lately = self.returns[-last:].mean()
            facts.append(f"mean return {self.returns.mean():.4g} ({lately:.4g} in the last {last:,})")
        elif self.steps:
            facts.append(f"reward per step {self.reward_per_step:.4g}")
        if self.cut:
            facts.append(f"{self.cut:,} cut short after {self.lengths.max():,} steps")
        if self.stopped:
            facts.append(f"stopped by {self.stopped}")
        return f"<History: {', '.join(facts)}>"
