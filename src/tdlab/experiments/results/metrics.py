"""The measures of a run. Each is averaged within the run first, so that stuck runs are not hidden."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tdlab.base.arrays import Array
from tdlab.dp.distance import has_goal
from tdlab.dp.graph import can_end
from tdlab.dp.payoff import Payoff, payoff_of
from tdlab.experiments.results.arm import Arm, ratio
from tdlab.kernel.measures import MEASURES
from tdlab.stats.intervals import Mean

Metric = str | Callable[[Arm], Any]
"""A measure's name, or a function from an arm to a number for each of its runs."""


@dataclass(frozen=True)
class MetricInfo:
    title: str
    is_share: bool = False
    is_cost: bool = False
    """Whether less of it is better."""


PER_EPISODE = [measure for measure in MEASURES if measure.name not in ("hazards", "stays")]
"""The counted events that are always reported per episode. `per_run` treats hazards and stays separately."""

METRICS = {
    "mean_return": MetricInfo("Return while learning"),
    "reward_per_step": MetricInfo("Reward per step"),
    "mean_length": MetricInfo("Steps per episode", is_cost=True),
    "goal_share": MetricInfo("Episodes that reach the goal", is_share=True),
    "terminated_share": MetricInfo("Episodes that terminate", is_share=True),
    "hazards": MetricInfo("Traps or falls per episode", is_cost=True),
    "stay_share": MetricInfo("Steps that stay in place", is_share=True, is_cost=True),
    **{measure.name: MetricInfo(measure.label) for measure in PER_EPISODE},
    "greedy_return": MetricInfo("Greedy policy's return"),
    "greedy_loops": MetricInfo("Greedy policies that may never end", is_share=True, is_cost=True),
    "greedy_endless": MetricInfo("Greedy policies that never end", is_share=True, is_cost=True),
    "gap": MetricInfo("Gap to the optimal value", is_cost=True),
    "value_error": MetricInfo("Value error (RMS)", is_cost=True),
    "q_change": MetricInfo("Last change of a value", is_cost=True),
    "regret": MetricInfo("Regret", is_cost=True),
    "stopped": MetricInfo("Runs that stop early", is_share=True),
    "steps": MetricInfo("Steps taken", is_cost=True),
}
TRACKED = ("gap", "value_error", "q_change", "regret")
"""The measures that a run has only if they are tracked. Its figure is that of its last checkpoint."""
YES_OR_NO = ("greedy_loops", "greedy_endless", "stopped", "diverged")
"""The measures that are true or false for a run. Their means get Wilson's interval."""


def more_is_better(name: str, payoff: Payoff) -> bool:
    """Whether higher values of a measure are better. True for a metric of the user's own."""
    if name == "mean_length":  # longer is better if steps are rewarded, or only ending is penalised
        return payoff.per_step > 0 if payoff.per_step else payoff.per_episode < 0
    return name not in METRICS or not METRICS[name].is_cost


def mean(name: str, runs: Array) -> Mean:
    """The mean over runs, with the interval that suits the measure."""
    return Mean.of_share(runs) if name in YES_OR_NO else Mean.of(runs)


def is_share(name: str) -> bool:
    """Whether a measure is a fraction, shown as a percentage. A metric of the user's own is not."""
    return name in METRICS and METRICS[name].is_share


@np.errstate(over="ignore", invalid="ignore")  # what a run earned before it diverged may not be finite
def per_run(arm: Arm, payoff: Payoff, last: int | None = None) -> dict[str, Array]:
    """A number per run for each measure that applies; NaN where a run has none.

    With `last`, only the columns within that many final episodes or steps count.
    """
    skipped = 0 if last is None else int(np.searchsorted(arm.ends, arm.budget.amount - last, side="right"))

    def total(name: str) -> Array:
        summed: Array = arm.sums(name)[:, skipped:].sum(axis=1)
        return summed

    found, model = _at_last_checkpoint(arm), arm.task.model_at()
    if arm.budget.unit == "steps":
        sizes = np.diff(arm.ends, prepend=0)[skipped:]
        rewards = arm.rewards[:, skipped:]
        found["reward_per_step"] = ratio(np.nan_to_num(rewards) @ sizes, ~np.isnan(rewards) @ sizes)
    if arm.may_stop:
        found |= {"stopped": arm.stopped, "steps": arm.steps}
    if model is not None and not can_end(model) and not arm.task.max_steps:
        return found
    episodes, returns, lengths = total("episodes"), total("returns"), total("lengths")
    if payoff.per_step and arm.budget.unit == "steps" and not arm.task.max_steps:
        # A run may spend most of its steps in an episode that it never finishes.
        under_way = arm.steps - arm.sums("lengths").sum(axis=1)
        is_long = (under_way * np.maximum(episodes, 1) > lengths) & ~arm.diverged & ~arm.stopped
        found["mean_return"] = ratio(returns + is_long * arm.sums("carried")[:, -1], episodes + is_long)
        found["mean_length"] = ratio(lengths + is_long * under_way, episodes + is_long)
    elif model is None and found.keys() - {*TRACKED} and np.isnan(arm.played).all() and not payoff.per_step:
        return found  # no episode has ended
    else:
        found |= {"mean_return": ratio(returns, episodes), "mean_length": ratio(lengths, episodes)}
    ends = not arm.task.looks_endless or bool(arm.sums("terminated").any())
    if model is not None and has_goal(model):
        found["goal_share"] = ratio(total("goals"), episodes)
    elif ends:
        found["terminated_share"] = ratio(total("terminated"), episodes)
    if model is not None and (model.grid is not None or model.outcomes["hazard"].any()):
        found["hazards"] = ratio(total("hazards"), episodes)
    if not arm.settings.approximates:
        found["stay_share"] = ratio(total("stays"), lengths)
    found |= {measure.name: ratio(total(measure.name), episodes) for measure in PER_EPISODE}
    if arm.settings.predicts:  # it learns no policy
        return found
    return found | _of_greedy_policies(arm, ends)


def _at_last_checkpoint(arm: Arm) -> dict[str, Array]:
    """The tracked measures at the last checkpoint that each run reached. A run that diverged has none."""
    tracked = arm.tracked
    if not tracked:
        return {}
    last = np.arange(len(arm.seeds)), np.isfinite(tracked["steps"]).sum(axis=1) - 1
    return {name: np.where(arm.diverged, np.nan, tracked[name][last]) for name in TRACKED if name in tracked}


def _of_greedy_policies(arm: Arm, ends: bool) -> dict[str, Array]:
    """The measures of the final greedy policies. A return of −∞ becomes NaN, to keep the mean finite."""
    (returns, loops), model = arm.greedy, arm.final_model
    if arm.diverged.any():  # they have no policy
        loops = np.where(arm.diverged, np.nan, loops)
    found = {"greedy_return": np.where(returns == -np.inf, np.nan, returns)}
    if model is None and ends:
        found["greedy_endless"] = loops
    elif model is not None and can_end(model):
        found["greedy_loops"] = loops
    return found


def leaves_out_loops(arms: Iterable[Arm]) -> bool:
    """Whether some run has no greedy return because its policy loops at a loss for ever."""
    return any((arm.greedy[0] == -np.inf).any() for arm in arms)


def default_metric(unit: str, payoff: Payoff) -> str:
    """The measure that a comparison is about by default. It never depends on which learner wins.

    It is the reward per episode or per step, as the budget counts, unless the env makes that constant.
    """
    if unit == "steps":
        return "mean_return" if payoff.per_step else "reward_per_step"
    return "mean_length" if payoff.per_episode and not payoff.per_step else "mean_return"


def payoff(arms: Sequence[Arm]) -> Payoff:
    """The env's fixed rewards, read from its model or, without one, from the episodes of all runs."""
    model = arms[-1].final_model  # baselines come first, and their models allow only their own actions
    if model is not None:
        return payoff_of(model)
    return Payoff(_rate(arms, "terminated"), _rate(arms, "lengths"))


@np.errstate(over="ignore", invalid="ignore")
def _rate(arms: Sequence[Arm], count: str) -> float:
    """The number c for which every return is c times the column `count`, or 0 if there is no such number."""
    rate = None
    for arm in arms:
        returns, counts = (arm.sums(column)[~arm.diverged] for column in ("returns", count))
        if rate is None and counts.any():
            rate = float(returns.flat[counts.argmax()] / counts.max())
        if not np.allclose(returns, (rate or 0.0) * counts, rtol=1e-9, atol=0):
            return 0.0
    return rate or 0.0
