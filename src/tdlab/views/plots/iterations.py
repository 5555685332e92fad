"""How value iteration or policy iteration converged."""

import functools

import numpy as np
from matplotlib.axes import Axes

from tdlab.base import checks
from tdlab.views.plots.figures import Panel
from tdlab.views.plots.subject import Subject

LABELS = {
    "change": "largest change of a value",
    "policy_changes": "states whose action changed",
    "start_value": "value of the start",
}


def of_solution(subject: Subject, *, metric: str | None = None) -> list[Panel]:
    """A panel for each column of `iterations`, or for the one that is named."""
    solution = subject.source
    if solution.record is None:
        raise ValueError(
            "only method='value-iteration' and method='policy-iteration' record their iterations"
        )
    record = solution.record

    def draw(name: str, axes: Axes) -> None:
        axes.plot(record[name], marker="o" if len(record) <= 40 else "", markersize=4, label=solution.algo)
        axes.set(xlabel="iteration", ylabel=LABELS[name])
        axes.set_title(subject.heading, size="medium")
        axes.locator_params(axis="both" if name == "policy_changes" else "x", integer=True)
        changes = record[name][record[name] > 0]
        if name == "change" and len(changes) and np.ptp(np.log10(changes)) > 1:
            axes.set_yscale("log")

    shown = list(LABELS) if metric is None else [checks.one_of("metric", metric, LABELS)]
    return [Panel(functools.partial(draw, name), (4.3, 3.4)) for name in shown]
