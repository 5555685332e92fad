"""What happened while an agent learned."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from tdlab.base import markup
from tdlab.base.arrays import Array
from tdlab.base.display import Displayed
from tdlab.base.markup import Html, tag
from tdlab.kernel.measures import MeasureArrays

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class History(MeasureArrays, Displayed):
    """An entry per finished episode, in read-only arrays.

    Each counted measure has one too, such as `hazards` (traps and falls) and `stays` (steps in place).
    """

    returns: Array
    """The sum of rewards, undiscounted."""
    lengths: Array
    terminated: Array
    """False where a time limit stopped the episode."""
    goals: Array
    """Whether it ended in a goal. A live env marks none."""
    steps: int
    """All steps, those of unfinished episodes too."""
    cut: int
    """Episodes that had no time limit, and were stopped so that nothing hangs."""
    unfinished_reward: float
    stopped: str | None
    """Why learning stopped early: "until_stable", "until_gap", "max_memory" or "callback"."""
    checkpoints: Sequence[dict[str, Any]] = ()
    """The rows of `tracked`."""

    @property
    def tracked(self) -> "pd.DataFrame":
        """A row per checkpoint: the agent's `steps` and `episodes` by then, and each tracked measure."""
        import pandas as pd

        return pd.DataFrame(list(self.checkpoints) or {"steps": [], "episodes": []})

    def __len__(self) -> int:
        return len(self.returns)

    @property
    def reward_per_step(self) -> float:
        return (float(self.returns.sum()) + self.unfinished_reward) / self.steps if self.steps else math.nan

    def _facts(self) -> str:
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
        return ", ".join(facts)

    def __repr__(self) -> str:
        return f"<History: {self._facts()}>"

    def _html(self) -> Html:
        headline = tag("p", tag("b", "History"), f": {self._facts()}")
        return markup.joined(headline, self._curve()) if len(self) > 1 else headline

    def _curve(self) -> Html:
        """The mean return in up to 100 blocks of episodes or, if all returns are equal, the mean length."""
        from matplotlib.figure import Figure

        label, values = ("Return", self.returns) if np.ptp(self.returns) else ("Steps", self.lengths)
        blocks = np.array_split(values, min(len(self), 100))
        figure = Figure((6, 3.2), layout="constrained")
        axes = figure.add_subplot(xlabel="Episodes", ylabel=f"{label} per episode")
        axes.plot(np.cumsum([len(block) for block in blocks]), [block.mean() for block in blocks])
        axes.spines[["top", "right"]].set_visible(False)
        return markup.image(figure, "Learning curve")
