"""The measure that a comparison is about, unless its user names another. It never depends on who wins."""

from collections.abc import Sequence

import numpy as np

from tdlab.dp.payoff import Payoff, payoff_of
from tdlab.experiments.results.arm import Arm


def name(unit: str, payoff: Payoff) -> str:
    """What is earned per unit of the budget, unless the env pays the same for each such unit."""
    if unit == "steps":
        return "mean_return" if payoff.per_step else "reward_per_step"
    return "mean_length" if payoff.per_episode and not payoff.per_step else "mean_return"


def payoff(arms: Sequence[Arm]) -> Payoff:
    """Of the arms' env: from its model or, without one, from the episodes of all their runs together."""
    model = arms[-1].final_model  # baselines come first, and their models allow only their own actions
    if model is not None:
        return payoff_of(model)
    return Payoff(_rate(arms, "terminated"), _rate(arms, "lengths"))


@np.errstate(over="ignore", invalid="ignore")
def _rate(arms: Sequence[Arm], count: str) -> float:
    """The number c for which every return is c times this count, or else 0."""
    rate = None
    for arm in arms:
        returns, counts = (arm.sums(column)[~arm.diverged] for column in ("returns", count))
        if rate is None and counts.any():
            rate = float(returns.flat[counts.argmax()] / counts.max())
        if not np.allclose(returns, (rate or 0.0) * counts, rtol=1e-9, atol=0):
            return 0.0
    return rate or 0.0
