"""The number by which a picture sets a comparison's learners apart, and which of them stand out."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from tdlab.experiments.results import metrics, selection, text
from tdlab.experiments.results.arm import Arm
from tdlab.experiments.results.comparison import Comparison
from tdlab.experiments.results.metrics import MEASURES, Metric
from tdlab.stats.intervals import Mean
from tdlab.views.plots.style import COLOURS, FAINT, literal


class Scores:
    """Each arm's figures for one metric, which is by default the comparison's own."""

    def __init__(self, result: Comparison, metric: Metric | None = None, judges: int | None = None) -> None:
        """So many of the first seeds are the `judges` of rank: by default all."""
        self.metric, runs = selection.shown_scores(result, metric)
        self.result, self._runs = result, dict(zip(result, runs, strict=True))
        order = selection.ranked(result, self.metric, runs, slice(judges), None)
        self._places = {result.arms[index]: place for place, index in enumerate(order)}

    @property
    def title(self) -> str:
        if self.metric not in MEASURES:
            return literal(self.metric)
        measure, window = MEASURES[self.metric], self.result.window
        title = "share of " * measure.is_share + measure.title.lower()
        if self.metric == "greedy_return" and metrics.leaves_out_loops(self.result):
            return f"{title}, if no loop"
        is_final = self.metric.startswith(("greedy", "stopped", "steps"))
        return f"{title}, last {window:,} {self.result.budget.unit}" if window and not is_final else title

    def mean(self, arm: Arm) -> Mean:
        return metrics.mean(self.metric, self._runs[arm])

    def rank(self, arm: Arm) -> tuple[bool, int]:
        """Sorts the baselines first, and then from the best to the worst."""
        return not arm.is_baseline, self._places[arm]

    def leading(self, groups: Sequence[Sequence[Arm]]) -> list[int]:
        """The places of the groups that get a colour: all, or else the best of each algorithm."""
        if len(groups) <= len(COLOURS):
            return list(range(len(groups)))
        best: dict[str, int] = {}
        for place in sorted(range(len(groups)), key=lambda place: min(map(self.rank, groups[place]))):
            best.setdefault(groups[place][0].name, place)
        return sorted(list(best.values())[: len(COLOURS)])


def leaders(result: Comparison) -> list[Arm]:
    """They are chosen on the same seeds as the best one that the finding names."""
    seeds = len(result.seeds)
    scored = Scores(result, judges=seeds // 2 if seeds >= selection.FEWEST_SEEDS else None)
    return [result.arms[place] for place in scored.leading([[arm] for arm in result])]


def diverged(arms: Sequence[Arm]) -> int:
    return sum(int(arm.diverged.sum()) for arm in arms)


def labelled(name: str, arms: Sequence[Arm]) -> str:
    """For a legend, which owns up to the runs that diverged."""
    lost, runs = diverged(arms), sum(len(arm.seeds) for arm in arms)
    name = re.sub(r"(?<==)\d+\.\d{7,}(?= |$)", lambda number: f"{float(number[0]):.4g}", name)
    return literal(name) + f" ({lost:,} of {runs:,} diverged)" * (lost > 0)


def heading(result: Comparison) -> str:
    return f"{literal(result.envs[0], 40)}: {text.size(result)}"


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
