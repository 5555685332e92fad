"""The number by which a picture sets a comparison's learners apart, and which of them stand out."""

import math
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from tdlab import checks
from tdlab.experiments.arm import Arm
from tdlab.experiments.comparison import Comparison
from tdlab.experiments.measures import MEASURES
from tdlab.intervals import Mean
from tdlab.views.drawing import COLOURS, FAINT, literal

MISSING = Mean(math.nan, math.nan, math.nan, 0)
FEWER_IS_BETTER = {"hazards", "stay_share", "greedy_loops", "greedy_endless", "steps", "diverged"}


class Scores:
    """Each arm's mean of one measure: by default its return, or its reward per step under `steps=`."""

    def __init__(self, result: Comparison, metric: str | None = None) -> None:
        known = [name for name in MEASURES if any(name in means for means in result.means)]
        usual = "reward_per_step" if result.budget.unit == "steps" else "mean_return"
        self.result, self.metric = result, checks.one_of("metric", metric or usual, known)
        self.means = {
            arm: means.get(self.metric, MISSING) for arm, means in zip(result, result.means, strict=True)
        }

    @property
    def title(self) -> str:
        window = self.result.window
        lately = f", last {window:,} {self.result.budget.unit}" if window else ""
        return MEASURES[self.metric].title.lower() + lately * (not self.metric.startswith("greedy"))

    def rank(self, arm: Arm) -> tuple[bool, int, float]:
        """Sorts the baselines first, and then from the best to the worst."""
        loss = self.means[arm].value * (1 if self.metric in FEWER_IS_BETTER else -1)
        return not arm.is_baseline, diverged([arm]), math.inf if math.isnan(loss) else loss

    def leading(self, groups: Sequence[Sequence[Arm]], most: int = len(COLOURS)) -> list[int]:
        """The places of so many groups, in order: the best of each algorithm, and then the best of all."""
        ranked = sorted(range(len(groups)), key=lambda place: min(map(self.rank, groups[place])))
        firsts = set({groups[place][0].name: place for place in reversed(ranked)}.values())
        return sorted(sorted(ranked, key=lambda place: place not in firsts)[:most])


def leaders(result: Comparison) -> list[Arm]:
    """As many arms as there are colours."""
    return [result.arms[place] for place in Scores(result).leading([[arm] for arm in result])]


def diverged(arms: Sequence[Arm]) -> int:
    return sum(int(np.sum(getattr(arm, "diverged", 0))) for arm in arms)


def labelled(name: str, arms: Sequence[Arm]) -> str:
    """For a legend, which owns up to the runs that diverged."""
    lost, runs = diverged(arms), sum(len(arm.seeds) for arm in arms)
    name = re.sub(r"(?<==)\d+\.\d{7,}(?= |$)", lambda number: f"{float(number[0]):.4g}", name)
    return literal(name) + f" ({lost:,} of {runs:,} diverged)" * (lost > 0)


def heading(result: Comparison) -> str:
    seeds = len(result.seeds)
    return f"{literal(result.task.name, 40)}: {seeds:,} seed{'s' * (seeds > 1)} × {result.budget}"


def draw_others(axes: Axes, lines: Sequence[tuple[Any, Any]], arms: Sequence[Arm]) -> None:
    """In grey, behind those that stand out."""
    if lines:
        label = labelled(f"{len(lines):,} other{'s' * (len(lines) > 1)}", arms)
        style: dict[str, Any] = {
            "color": FAINT,
            "linewidth": 0.7,
            "zorder": 0.5,
            "rasterized": len(lines) > 50,
        }
        axes.add_collection(LineCollection([np.column_stack(line) for line in lines], label=label, **style))
        axes.autoscale_view()
