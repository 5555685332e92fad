"""What is measured of each run. Averaging within a run first keeps the stuck runs from hiding."""

from dataclasses import dataclass

import numpy as np

from tdlab.exact.distance import has_goal
from tdlab.exact.graph import can_end
from tdlab.experiments.arm import Arm, ratio
from tdlab.intervals import Mean
from tdlab.kernel.part import Array


@dataclass(frozen=True)
class Measure:
    title: str
    is_share: bool = False
    is_cost: bool = False
    """Whether less of it is better."""


MEASURES = {
    "mean_return": Measure("Return while learning"),
    "reward_per_step": Measure("Reward per step"),
    "goal_share": Measure("Episodes that reach the goal", is_share=True),
    "terminated_share": Measure("Episodes that terminate", is_share=True),
    "hazards": Measure("Traps or falls per episode", is_cost=True),
    "stay_share": Measure("Steps that stay in place", is_share=True, is_cost=True),
    "greedy_return": Measure("Greedy policy's return"),
    "greedy_loops": Measure("Greedy policies that loop", is_share=True, is_cost=True),
    "greedy_endless": Measure("Greedy policies that never end", is_share=True, is_cost=True),
    "stopped": Measure("Runs that stop early", is_share=True),
    "steps": Measure("Steps taken", is_cost=True),
}
YES_OR_NO = ("greedy_loops", "greedy_endless", "stopped", "diverged")
"""What either happens in a run or does not."""


def earnings(arm: Arm) -> str:
    """The measure that a comparison is about, unless its user names another."""
    return "reward_per_step" if arm.budget.unit == "steps" else "mean_return"


def mean(name: str, runs: Array) -> Mean:
    """Over runs, with the interval that suits the measure."""
    return Mean.of_share(runs) if name in YES_OR_NO else Mean.of(runs)


def is_share(name: str) -> bool:
    """`name` may also be that of the user's own metric."""
    return name in MEASURES and MEASURES[name].is_share


@np.errstate(over="ignore", invalid="ignore")  # what a run earned before it diverged may not be finite
def per_run(arm: Arm, last: int | None = None) -> dict[str, Array]:
    """A number per run for each measure that applies; NaN where a run has none.

    `last` keeps to the columns that lie in the last so many episodes or steps.
    """
    skipped = 0 if last is None else int(np.searchsorted(arm.ends, arm.budget.amount - last, side="right"))

    def total(name: str) -> Array:
        summed: Array = arm.sums(name)[:, skipped:].sum(axis=1)
        return summed

    found, model = {}, arm.task.model_at()
    if arm.budget.unit == "steps":
        sizes = np.diff(arm.ends, prepend=0)[skipped:]
        rewards = arm.rewards[:, skipped:]
        found["reward_per_step"] = ratio(np.nan_to_num(rewards) @ sizes, ~np.isnan(rewards) @ sizes)
    if arm.settings.until_stable or arm.settings.until_gap is not None:
        found |= {"stopped": arm.stopped, "steps": arm.steps}
    if model is not None and not can_end(model) and not arm.task.max_steps:
        return found
    if model is None and found and np.isnan(arm.played).all():  # no episode has ended
        return found
    episodes = total("episodes")
    found["mean_return"] = ratio(total("returns"), episodes)
    ends = not arm.task.looks_endless or arm.sums("terminated").any()
    if model is not None and has_goal(model):
        found["goal_share"] = ratio(total("goals"), episodes)
    elif ends:
        found["terminated_share"] = ratio(total("terminated"), episodes)
    if model is not None and (model.grid is not None or model.outcomes["hazard"].any()):
        found["hazards"] = ratio(total("hazards"), episodes)
    if not arm.settings.approximates:
        found["stay_share"] = ratio(total("stays"), total("lengths"))
    returns, loops = arm.greedy
    if arm.diverged.any():  # they have no policy
        loops = np.where(arm.diverged, np.nan, loops)
    if model is None:
        return found | {"greedy_return": returns} | ({"greedy_endless": loops} if ends else {})
    if not can_end(model):
        return found | {"greedy_return": returns}
    return found | {"greedy_return": np.where(loops, np.nan, returns), "greedy_loops": loops}
