"""An evaluation's figures, and how they read."""

import math
from dataclasses import dataclass, field

from tdlab.intervals import Mean
from tdlab.shown import Shown


@dataclass(frozen=True, repr=False)
class Evaluation(Shown):
    """A policy beside the best possible one. Without a model, the optima are None."""

    value: float
    """The discounted return from the start. With a model, no time limit applies to it."""
    mean_return: float
    """The undiscounted return within the time limit."""
    gamma: float
    max_steps: int | None
    exact: bool
    """False if any figure is an estimate."""
    optimal_value: float | None = None
    optimal_return: float | None = None
    """The `mean_return` of the policy behind `optimal_value`."""
    loops: bool | None = None
    """Whether the policy can get where it never ends an episode, although the env can end."""
    gain: float | None = None
    """On a task that never ends, the reward per step in the long run."""
    optimal_gain: float | None = None
    epsilon: float | None = None
    epsilon_value: float | None = None
    """For an on-policy learner, the value of its policy with exploration `epsilon`."""
    optimal_epsilon_value: float | None = None
    """The same for the best ε-greedy policy, which is what that learner aims at."""
    estimates: dict[str, Mean | None] = field(default_factory=dict)
    """The figures that are not exact, each with its 95% interval if it comes from rollouts."""
    cut: int = 0
    """Rollouts that had no time limit, and were stopped so that nothing hangs."""
    notes: tuple[str, ...] = ()
    """What went wrong, in plain words."""

    @property
    def gap(self) -> float | None:
        """How far `value` falls short of `optimal_value`."""
        return None if self.optimal_value is None else _shortfall(self.value, self.optimal_value)

    @property
    def interval(self) -> tuple[float, float] | None:
        """The 95% interval of `mean_return`, if it comes from rollouts."""
        estimate = self.estimates.get("mean_return")
        return None if estimate is None else (estimate.low, estimate.high)

    def __repr__(self) -> str:
        limit = f" within {self.max_steps:,} steps" if self.max_steps else ""
        rows = [
            (f"Value from the start (γ={self.gamma:g})", "value", "optimal_value", "optimal"),
            (f"Return{limit}", "mean_return", "optimal_return", "the optimal policy gets"),
        ]
        if self.gain is not None:
            rows = [*rows[: self.gamma < 1], ("Reward per step", "gain", "optimal_gain", "optimal")]
        if self.epsilon_value is not None:
            rows.append(
                (f"Value with ε={self.epsilon:g}", "epsilon_value", "optimal_epsilon_value", "best ε-greedy")
            )
        width = max(len(row[0]) for row in rows)
        lines = [f"{title:<{width}}  {self._beside(own, best, called)}" for title, own, best, called in rows]
        return "\n".join([*lines, *self.notes])

    def _beside(self, own: str, best: str, called: str) -> str:
        if getattr(self, best) is None:
            return self._figure(own)
        text = f"{self._figure(own)}; {called} {self._figure(best)}"
        gap, size = _shortfall(getattr(self, own), getattr(self, best)), abs(getattr(self, best))
        if own == "mean_return" or not math.isfinite(gap + size) or best in self.estimates:
            return text
        if own not in self.estimates and gap <= 1e-9 * size:
            return text if self.loops and self.notes[1:] else f"{text}: no gap"
        return f"{text}: {gap:.3g} short" + (f" ({100 * gap / size:.3g}%)" if gap < 9 * size else "")

    def _figure(self, name: str) -> str:
        text = f"{getattr(self, name):.6g}"
        if name not in self.estimates:
            return text
        mean = self.estimates[name]
        if mean is None:
            return f"{text} (an estimate: the exact figure would take too long)"
        spread = f"95% interval {mean.low:.4g} to {mean.high:.4g}, " if math.isfinite(mean.low) else ""
        return f"{mean.value:.4g} (estimated: {spread}{mean.count:,} rollout{'s' * (mean.count > 1)})"


def _shortfall(own: float, best: float) -> float:
    return 0.0 if own >= best else best - own
