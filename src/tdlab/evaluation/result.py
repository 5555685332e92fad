"""The result of evaluating a policy, and how it is printed."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Self

from tdlab.base.arrays import Array
from tdlab.base.display import Displayed
from tdlab.base.markup import Html, joined, paragraphs, table
from tdlab.stats.intervals import Mean, missable

OPTIMA = {
    "value": "optimal_value",
    "mean_return": "optimal_return",
    "gain": "optimal_gain",
    "epsilon_value": "optimal_epsilon_value",
}


@dataclass(frozen=True, repr=False)
class Evaluation(Displayed):
    """A policy's figures beside those of an optimal policy. Without a model, the optimal ones are None."""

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
    """The `mean_return` of the policy that attains `optimal_value`."""
    loops: bool | None = None
    """Whether the policy can reach states from which it never terminates, although the env can."""
    optimal_loops: bool | None = None
    """The same for the policy that attains `optimal_value`."""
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
    unanimous: tuple[str, ...] = ()
    """The estimates on which all rollouts agree."""
    cut: int = 0
    """How many rollouts had no time limit and were stopped because they did not end."""
    notes: tuple[str, ...] = ()
    """What went wrong, and what to try."""
    predicted_value: float | None = None
    """For an agent that predicts: its own estimate of `value`, which is then that of its target policy."""
    value_error: float | None = None
    """For such an agent, with a model: the RMS distance of its values from the exact ones."""

    @functools.cached_property
    def values(self) -> Array | None:
        """The policy's exact value in each state, computed when it is first read. None without a model.

        It is NaN in a state from which the policy would reach one for which it has no action.
        """
        compute = vars(self).get("_compute_values")
        return None if compute is None else compute()

    def with_values(self, compute: Callable[[], Array] | None) -> Self:
        """Attach the means to compute `values`. They are no field, so that the result stays plain data."""
        vars(self)["_compute_values"] = compute
        return self

    @property
    def gap(self) -> float | None:
        """How far `value` falls short of `optimal_value`."""
        return None if self.optimal_value is None else _shortfall(self.value, self.optimal_value)

    @property
    def interval(self) -> tuple[float, float] | None:
        """The 95% interval of `mean_return`, if it comes from rollouts."""
        estimate = self.estimates.get("mean_return")
        return None if estimate is None else (estimate.low, estimate.high)

    @property
    def loops_at_a_loss(self) -> bool:
        """Whether it loops although ending the episode would earn more."""
        if not self.loops or self.optimal_loops:
            return False
        if self.optimal_value is None:
            return self.mean_return == -math.inf
        if self.optimal_return is not None and self.mean_return > self.optimal_return:
            return False
        return self.falls_short("value") or self.falls_short("mean_return")

    def falls_short(self, name: str, share: float = 1e-9) -> bool:
        """Whether a figure's whole interval lies below its optimum, by more than `share` of the optimum."""
        best, estimate = getattr(self, OPTIMA[name]), self.estimates.get(name)
        own = getattr(self, name) if estimate is None or math.isnan(estimate.high) else estimate.high
        if own is None or best is None or not own < best:
            return False
        return math.isinf(best) or best - own > (share * abs(best) or 1e-12)

    def __repr__(self) -> str:
        rows = self._rows()
        width = max(len(title) for title, _ in rows)
        return "\n".join([*(f"{title:<{width}}  {text}" for title, text in rows), *self.notes])

    def _html(self) -> Html:
        return joined(table(self._rows()), paragraphs(self.notes))

    def _rows(self) -> list[tuple[str, str]]:
        """A title and a text for each figure that applies."""
        if self.predicted_value is not None:
            start = f"{self._figure('value')}; predicted {self.predicted_value:.6g}"
            error = [] if self.value_error is None else [("Value error (RMS)", f"{self.value_error:.4g}")]
            return [*error, (f"Target policy's value from the start (γ={self.gamma:g})", start)]
        limit = f" within {self.max_steps:,} steps" if self.max_steps else ""
        rows = [
            (f"Value from the start (γ={self.gamma:g})", "value", "optimal_value", "optimal"),
            (f"Return{limit}", "mean_return", "optimal_return", "the optimal policy gets"),
        ]
        if self.gain is not None:
            discounted = rows[:1] if self.gamma < 1 else []
            rows = [*discounted, ("Reward per step", "gain", "optimal_gain", "optimal")]
        if self.epsilon_value is not None:
            rows.append(
                (f"Value with ε={self.epsilon:g}", "epsilon_value", "optimal_epsilon_value", "best ε-greedy")
            )
        return [(title, self._beside(own, best, called)) for title, own, best, called in rows]

    def _beside(self, own: str, best: str, called: str) -> str:
        if getattr(self, best) is None:
            return self._figure(own)
        text = f"{self._figure(own)}; {called} {self._figure(best)}"
        gap, size = _shortfall(getattr(self, own), getattr(self, best)), abs(getattr(self, best))
        if own == "mean_return" or not math.isfinite(gap + size) or best in self.estimates:
            return text
        if own not in self.estimates and gap <= 1e-9 * size:
            return text if self.loops_at_a_loss else f"{text}: no gap"
        return f"{text}: {gap:.3g} short" + (f" ({100 * gap / size:.3g}%)" if gap < 9 * size else "")

    def _figure(self, name: str) -> str:
        text = f"{getattr(self, name):.6g}"
        if name not in self.estimates:
            return text
        mean = self.estimates[name]
        if mean is None:
            return f"{text} (an estimate: the exact figure would take too long)"
        count = "1 rollout" if mean.count == 1 else f"{mean.count:,} rollouts"
        if name in self.unanimous:
            return f"{text} (estimated: all {count} agree; {missable(mean.count)})"
        if not math.isfinite(mean.low):
            return f"{mean.value:.4g} (estimated: {count})"
        digits = next((n for n in range(4, 17) if f"{mean.low:.{n}g}" != f"{mean.high:.{n}g}"), 4)
        value, low, high = (f"{figure:.{digits}g}" for figure in mean[:3])
        return f"{value} (estimated: 95% interval {low} to {high}, {count})"


def _shortfall(own: float, best: float) -> float:
    return 0.0 if own >= best else best - own
