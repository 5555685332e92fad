"""Means and differences of means, written as sentences."""

import math
from collections.abc import Sized

from tdlab.experiments.results.arm import Arm
from tdlab.experiments.results.metrics import METRICS
from tdlab.stats.intervals import Mean

NOUNS = {
    "mean_return": "return per episode",
    "reward_per_step": "reward per step",
    "value_error": "value error",
}
LEADS = {
    "mean_return": ("earns {} more per episode", "earns {} less per episode"),
    "reward_per_step": ("earns {} more per step", "earns {} less per step"),
    "mean_length": ("takes {} more steps per episode", "takes {} fewer steps per episode"),
}
"""The wording of a positive difference, and of a negative one."""


def score(metric: str, mean: Mean, seeds: Sized) -> str:
    """A phrase that follows "has", such as "a mean of 3 for reward per step (95% interval 2 to 4)"."""
    if math.isnan(mean.value):
        return f"no result for {_noun(metric)}"
    interval = "" if math.isnan(mean.low) else f" (95% interval {mean.low:.4g} to {mean.high:.4g})"
    return f"a mean of {mean.value:.4g} for {_noun(metric)}{interval}{_left_out(metric, mean, seeds)}"


def difference(arm: Arm, other: Arm, metric: str, gap: Mean, seeds: Sized = ()) -> str:
    """A sentence on `gap`, which is `arm` minus `other`. It says how many of `seeds` were left out."""
    return f"{_difference(arm.label, other.label, metric, gap)}{_left_out(metric, gap, seeds)}."


def _difference(label: str, other: str, metric: str, gap: Mean) -> str:
    if math.isnan(gap.low):
        if math.isinf(gap.value):
            higher, lower = (label, other) if gap.value > 0 else (other, label)
            return f"{higher} exceeds {lower} without bound in {_noun(metric)}"
        return f"These runs give too few finite results to compare {label} with {other}"
    interval = f"95% interval {gap.low:+.3g} to {gap.high:+.3g}"
    if not gap.excludes_zero:
        return f"These runs show no difference between {label} and {other} (in {_noun(metric)}, {interval})"
    if metric not in LEADS:
        return f"{label} differs from {other} by {gap.value:+.3g} in {_noun(metric)} ({interval})"
    more, less = LEADS[metric]
    lead = (more if gap.value > 0 else less).format(f"{abs(gap.value):.3g}")
    return f"{label} {lead} than {other} ({interval})"


def _left_out(metric: str, mean: Mean, seeds: Sized) -> str:
    if not 0 < mean.count < len(seeds):
        return ""
    looping = "a policy loops at a loss or " if metric == "greedy_return" else ""
    return f", leaving out {len(seeds) - mean.count:,} seeds where {looping}a run has no result"


def _noun(metric: str) -> str:
    return NOUNS.get(metric) or (METRICS[metric].title.lower() if metric in METRICS else metric)
