"""The data that is sent to the page: its menus once, and then a frame for each redraw."""

from typing import Any

import numpy as np

from tdlab.evaluation.tracking.exact import lasting_epsilon
from tdlab.playground import messages
from tdlab.playground.learner import DisplayedLearner
from tdlab.playground.methods import METHODS
from tdlab.playground.optimum import Optimum
from tdlab.playground.presets import PRESETS

VIEWS = ("values", "visits", "error")
ROUNDING = 1e-10
"""An error below this share of the largest exact value is rounding, and is shown as 0."""


def menus() -> dict[str, Any]:
    return {
        "methods": {name: {"title": m.title, "traces": m.has_traces} for name, m in METHODS.items()},
        "presets": {
            name: {"title": p.title, "lookFor": p.look_for, "curve": p.curve} for name, p in PRESETS.items()
        },
        "largestFile": messages.LONGEST_MESSAGE // 2,
    }


def of_optimum(optimum: Optimum | None) -> dict[str, Any] | None:
    if optimum is None:
        return None
    return {
        "returns": messages.finite(optimum.mean_return),
        "lengths": messages.finite(optimum.mean_length),
        "note": optimum.note,
        "largestValue": optimum.largest_value,
    }


def of_learner(learner: DisplayedLearner, view: str, optimum: Optimum | None) -> dict[str, Any]:
    agent, path = learner.agent, learner.greedy_path()
    return {
        "steps": agent.steps,
        "episodes": agent.episodes,
        "onPolicy": agent.settings.on_policy,
        "q": messages.floats(agent.q),
        "overlay": _overlay(learner, view, optimum),
        "path": path,
        "trail": list(learner.trail) or path[:1],
        "traces": learner.traces(),
        "curves": {name: messages.curve(*curve.points()) for name, curve in learner.curves.items()},
        "step": _step(learner),
    }


def _overlay(learner: DisplayedLearner, view: str, optimum: Optimum | None) -> str | None:
    """The numbers for the chosen view: visits per state, or Q minus the exact values that Q approaches."""
    agent = learner.agent
    if view == "visits":
        return messages.floats(agent.visits)
    exact = optimum and (optimum.exploring_q if lasting_epsilon(agent.settings) else optimum.q)
    if view != "error" or optimum is None or exact is None:
        return None
    with np.errstate(invalid="ignore"):
        error = agent.q - exact
    return messages.floats(np.where(np.abs(error) <= ROUNDING * optimum.largest_value, 0, error))


def _step(learner: DisplayedLearner) -> dict[str, Any] | None:
    if (step := learner.step) is None:
        return None
    return {
        "lines": learner.lines,
        "choice": learner.choice,
        "updated": [step.update.state, step.update.action],
        "ended": step.ended,
        "terminated": step.transition.terminated,
        "length": step.length,
        "total": step.total,
    }
