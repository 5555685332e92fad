"""The optimal policy's score, drawn as a horizontal line."""

import functools
import math
from collections.abc import Iterable

from matplotlib.axes import Axes

from tdlab.dp import policy_evaluation
from tdlab.dp.solver import QUICK, Unbounded, solve_gain, solve_model
from tdlab.experiments.results.arm import Arm
from tdlab.mdp.model import Model
from tdlab.views.plots.style import INK

EFFORT = QUICK / 10
"""The solver's work limit. If it is not enough, the line is left out, so that the user does not wait."""


@functools.lru_cache(maxsize=4)
def optimum(model: Model | None, gamma: float, metric: str) -> float | None:
    """The optimal policy's value of the metric, as `evaluate` gives it, or None if that is not exact."""
    found = None
    if model is not None and metric == "reward_per_step" and model.max_steps is None:
        best = solve_gain(model, effort=EFFORT)
        found = best.gain if best.exact else None
    elif model is not None and metric in ("mean_return", "greedy_return"):
        try:
            best = solve_model(model, gamma, effort=EFFORT)
        except Unbounded:
            return None
        found = policy_evaluation.mean_return(model, best.policy, EFFORT) if best.exact else None
    return found if found is not None and math.isfinite(found) else None


def shared_optimum(arms: Iterable[Arm], metric: str) -> float | None:
    """The optimum at the learners' largest γ, or None if their time limits or masks differ."""
    learners = [arm for arm in arms if not arm.is_baseline]
    if len({(arm.task.max_steps, arm.settings.mask) for arm in learners}) != 1:
        return None
    return optimum(learners[0].final_model, max(arm.settings.gamma for arm in learners), metric)


def draw_optimum(axes: Axes, level: float | None) -> None:
    if level is None:
        return
    label = f"optimal policy ({level:.4g})"
    if label not in axes.get_legend_handles_labels()[1]:
        axes.axhline(level, color=INK, linestyle="--", linewidth=1, label=label)
