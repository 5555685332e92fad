"""`evaluate_log`: what a policy is worth, judged from a log alone."""

import contextlib
from dataclasses import dataclass
from typing import Any

import numpy as np

from tdlab.base import checks
from tdlab.base.display import Displayed
from tdlab.base.markup import Html, joined, paragraphs, table
from tdlab.dp.policy_evaluation import policy_values
from tdlab.dp.process import Floats
from tdlab.offline import interval, policies
from tdlab.offline.dataset import Dataset
from tdlab.offline.empirical_model import Empirical
from tdlab.offline.fixed_points import FixedPoint, fixed_point
from tdlab.offline.support import Support
from tdlab.readers.log import read_steps

Interval = tuple[float, float]


@dataclass(frozen=True, repr=False, kw_only=True)
class LogEvaluation(Displayed):
    """Each value is a discounted return from the states in which the log's episodes start."""

    name: str
    gamma: float
    rows: int
    episodes: int
    value: float | None
    """The policy's estimated value. None if it is not finite."""
    value_interval: Interval | None = None
    """A 95% interval for its true value."""
    held_out_value: float | None = None
    """What a policy fitted on half of the rows would score on the others. It leans low."""
    behaviour_value: float | None = None
    """The same for the policy that wrote the log."""
    behaviour_interval: Interval | None = None
    support: float | None = None
    """The share of the policy's discounted steps whose state and action the log supports."""
    notes: list[str]

    def __repr__(self) -> str:
        facts = (f"  {name:<15}{fact}" for name, fact in self._rows())
        return "\n".join([f"{self._heading()}, γ={self.gamma:.12g}", *facts, *self.notes])

    def _heading(self) -> str:
        return f"The policy, judged on the {self.rows:,} rows and {self.episodes:,} episodes of {self.name}"

    def _html(self) -> Html:
        return joined(table(self._rows()), paragraphs(self.notes))

    def _rows(self) -> list[tuple[str, str]]:
        rows = [("value", shown(self.value, self.value_interval))]
        if self.behaviour_value is not None:
            rows.append(("logged policy", shown(self.behaviour_value, self.behaviour_interval)))
        if self.support is not None:
            rows.append(("support", f"{self.support:.1%} of the policy's steps are backed by the log"))
        return rows


def shown(value: float | None, bounds: Interval | None) -> str:
    """A value and its interval, with only the digits that the interval's width supports."""
    if value is None:
        return "none"
    if bounds is None:
        return f"{value:.4g}"
    width = bounds[1] - bounds[0]
    if width <= 1e-9 * abs(value):
        return f"{value:.6g} (the log shows no noise)"
    digits = max(0, 1 - int(np.floor(np.log10(width)))) if width < np.inf else 2
    return f"{value:,.{digits}f} (95%: {bounds[0]:,.{digits}f} to {bounds[1]:,.{digits}f})"


def evaluate_log(
    log: Any,
    policy: Any = None,
    *,
    gamma: float | None = None,
    min_count: int = 1,
    dead_end_value: float | None = None,
    **columns: Any,
) -> LogEvaluation:
    """A policy's value with a 95% interval, beside that of the logged policy, which is the default.

    The policy is whatever `evaluate` takes. `gamma` is by default an agent's own, or else 0.99. The other
    options are those of `fit`.
    """
    gamma = checks.number("gamma", getattr(policy, "gamma", 0.99) if gamma is None else gamma, 0, 1)
    support = Support(read_steps(log, **columns), gamma, min_count, dead_end_value)
    shares, notes = (
        (None, []) if policy is None else policies.as_table(support.log, support.supported, policy)
    )
    best = None
    if policy is not None:
        with contextlib.suppress(ValueError):  # no policy can have been fitted to a log with no finite values
            best = fixed_point(support, "q-learning", gamma)
    figures = judge(support, shares, gamma, best)
    figures["notes"] += [*notes, *support.notes(), *support.log.notes]
    return LogEvaluation(**figures)


def judge(support: Support, policy: Floats | None, gamma: float, best: FixedPoint | None) -> dict[str, Any]:
    """The fields of a `LogEvaluation`, for a table of probabilities or else for the logged policy."""
    log, behaviour = support.log, _estimate(support, None, gamma, None)
    own = behaviour if policy is None else _estimate(support, policy, gamma, best)
    figures: dict[str, Any] = {"name": log.name, "gamma": gamma, "rows": len(log.pair), "value": None}
    figures |= {"episodes": log.episodes, "notes": _notes(log, own)}
    if behaviour is not None:
        figures |= {"behaviour_value": behaviour.value, "behaviour_interval": (behaviour.low, behaviour.high)}
    if own is not None:
        figures |= {"value": own.value, "value_interval": (own.low, own.high), "support": own.support}
        figures["held_out_value"] = own.held_out
    return figures


def _estimate(
    support: Support, policy: Floats | None, gamma: float, best: FixedPoint | None
) -> interval.Estimate | None:
    def solve(data: Empirical) -> Floats:
        return policy_values(data.model, data.following(policy), gamma)

    data = support.model(gamma, solve)
    fits = [] if best is None else [best.cautious_q, best.q]
    return None if data is None else interval.estimate(data, policy, gamma, fits)


def _notes(log: Dataset, own: interval.Estimate | None) -> list[str]:
    if own is None:
        return ["No estimate could be made: in the log's model the policy may never end. Use gamma below 1."]
    notes = []
    if own.luck > 0.1 * (own.high - own.low):
        notes.append(
            f"The policy takes the actions that look best in this log, so {own.luck:.2g} was taken off its "
            "value for their luck."
        )
    if own.support < 0.95:
        notes.append(
            "Where the log does not support the policy, the value follows the logged actions, and the "
            "interval allows for the best and the worst outcome in the log."
        )
    if own.thin > 0.05:
        notes.append(
            f"{own.thin:.0%} of the policy's steps rest on fewer than {interval.THIN} rows, so the "
            f"interval may be too narrow. A fit with min_count={interval.THIN} does without those actions."
        )
    if not log.reward.any():
        notes.append("Every logged reward is 0, so the interval only guesses that a missed success pays 1.")
    return notes
