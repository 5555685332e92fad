"""What a comparison found, in plain sentences."""

import math
from collections.abc import Iterable, Iterator, Sized
from typing import TYPE_CHECKING

from tdlab.evaluation import diagnostics
from tdlab.experiments.results import selection
from tdlab.experiments.results.arm import Arm
from tdlab.experiments.results.metrics import MEASURES
from tdlab.stats.intervals import Mean

if TYPE_CHECKING:
    from tdlab.experiments.results.comparison import Comparison

ENOUGH_SEEDS = 10
NOUNS = {"mean_return": "return per episode", "reward_per_step": "reward per step"}
LEADS = {
    "mean_return": ("earns {} more per episode", "earns {} less per episode"),
    "reward_per_step": ("earns {} more per step", "earns {} less per step"),
    "mean_length": ("takes {} more steps per episode", "takes {} fewer steps per episode"),
}
"""How a difference above 0 and one below it read."""


def of(result: "Comparison") -> list[str]:
    """A few sentences."""
    if len(result.envs) == 1:
        found = list(_answer(result))
    else:
        answers = {env: list(_answer(result.of(env))) for env in result.envs}
        each = [f"{env}, {_joined(answer)}" for env, answer in answers.items() if answer]
        found = [f"On {'; on '.join(each)}."] if each else []
    doubts = _joined(list(_doubts(result)))
    return [*found, f"{doubts[0].upper()}{doubts[1:]}."] if doubts else found


def _joined(sentences: list[str]) -> str:
    """As one, without a full stop. Learners' names keep their case."""
    own_words = ("These ", "The ", "There ", "Its ")
    clauses = (text[0].lower() + text[1:] if text.startswith(own_words) else text for text in sentences)
    return "; ".join(text.removesuffix(".") for text in clauses)


def _answer(result: "Comparison") -> Iterator[str]:
    yield from _out_of_reach(result)
    if len(result.seeds) < 2:
        return
    try:
        name, runs = selection.scores(result, None)
        if len(result) == 1:
            mean = Mean.of(runs[0])
            yield f"{result.arms[0].label} has {_figure(name, mean)}{_left_out(name, mean, result.seeds)}."
        elif len(result) == 2:
            gap = Mean.of_difference(runs[1], runs[0])
            sentence = difference(result.arms[1], result.arms[0], name, gap)
            yield f"{sentence[:-1]}{_left_out(name, gap, result.seeds)}."
        else:
            yield from of_best(result.best())
    except selection.Unanswerable as reason:
        yield f"There is no best learner to name ({reason})."


def _out_of_reach(result: "Comparison") -> Iterable[str]:
    """Once for each time limit. A baseline's model allows only its own actions, so it does not count."""
    models = {arm.task.max_steps: arm.final_model for arm in result if not arm.is_baseline}
    return dict.fromkeys(
        remark for model in models.values() if model for remark in diagnostics.of_reach(model)
    )


def _left_out(metric: str, mean: Mean, seeds: Sized) -> str:
    why = (
        "a policy loops at a loss or a run has no figure"
        if metric == "greedy_return"
        else "a run has no figure"
    )
    return (
        f", leaving out {len(seeds) - mean.count:,} seeds where {why}" if 0 < mean.count < len(seeds) else ""
    )


def _doubts(result: "Comparison") -> Iterator[str]:
    if len(result.seeds) < 2:
        yield "one seed is too few: it gives no interval, and cannot show that learners differ"
    elif len(result.seeds) < ENOUGH_SEEDS:
        yield f"{len(result.seeds)} seeds are too few to trust an interval: use {ENOUGH_SEEDS} or more"
    if diverged := sum(int(arm.diverged.sum()) for arm in result):
        runs = len(result) * len(result.seeds)
        counted = (
            "only if they got as far as the window" if result.window else "with what they earned until then"
        )
        yield f"{diverged:,} of {runs:,} runs diverged, and count {counted}"


def of_best(best: selection.Best) -> Iterator[str]:
    lacking = len(best.scored_on) - best.score.count
    yield (
        f"The best on {len(best.chosen_on):,} seeds is {best.arm.label}, which on the other "
        f"{len(best.scored_on):,} has {_figure(best.metric, best.score)}"
        + f", leaving out {lacking:,} that have no figure" * bool(lacking)
        + "."
    )
    if best.rival is not None and best.lead is not None:
        sentence = difference(best.arm, best.rival, best.metric, best.lead)
        yield f"{sentence[:-1]}{_left_out(best.metric, best.lead, best.scored_on)}."


def difference(arm: Arm, other: Arm, metric: str, gap: Mean) -> str:
    if math.isnan(gap.low):
        if math.isinf(gap.value):
            higher, lower = (arm, other) if gap.value > 0 else (other, arm)
            return f"{higher.label} exceeds {lower.label} without bound in {_noun(metric)}."
        return f"These runs give too few finite figures to set {arm.label} against {other.label}."
    interval = f"95% interval {gap.low:+.3g} to {gap.high:+.3g}"
    if not gap.excludes_zero:
        pair = f"{arm.label} and {other.label}"
        return f"These runs show no difference between {pair} (in {_noun(metric)}, {interval})."
    if metric not in LEADS:
        return f"{arm.label} differs from {other.label} by {gap.value:+.3g} in {_noun(metric)} ({interval})."
    lead = LEADS[metric][gap.value < 0].format(f"{abs(gap.value):.3g}")
    return f"{arm.label} {lead} than {other.label} ({interval})."


def _noun(metric: str) -> str:
    return NOUNS.get(metric) or (MEASURES[metric].title.lower() if metric in MEASURES else metric)


def _figure(metric: str, mean: Mean) -> str:
    if math.isnan(mean.value):
        return f"no figure for {_noun(metric)}"
    interval = "" if math.isnan(mean.low) else f" (95% interval {mean.low:.4g} to {mean.high:.4g})"
    return f"a mean of {mean.value:.4g} for {_noun(metric)}{interval}"
