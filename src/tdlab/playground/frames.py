"""What the page is given to draw."""

from typing import Any

import numpy as np

from tdlab.playground import messages
from tdlab.playground.learner import Pupil
from tdlab.playground.methods import METHODS
from tdlab.playground.optimum import Optimum
from tdlab.playground.presets import PRESETS

VIEWS = ("values", "visits", "error")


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
    }


def of_pupil(pupil: Pupil, view: str, optimum: Optimum | None) -> dict[str, Any]:
    agent, path = pupil.agent, pupil.greedy_path()
    return {
        "steps": agent.steps,
        "episodes": agent.episodes,
        "onPolicy": agent.settings.on_policy,
        "q": messages.floats(agent.q),
        "overlay": _overlay(pupil, view, optimum),
        "path": path,
        "trail": list(pupil.trail) or path[:1],
        "traces": pupil.traces(),
        "curves": {name: messages.curve(*curve.points()) for name, curve in pupil.curves.items()},
        "step": _step(pupil),
    }


def _overlay(pupil: Pupil, view: str, optimum: Optimum | None) -> str | None:
    """Visits by state, or by state and action the distance from the values that this learner approaches."""
    agent = pupil.agent
    if view == "visits":
        return messages.floats(agent.visits)
    exact = optimum and (optimum.exploring_q if agent.settings.on_policy else optimum.q)
    if view != "error" or exact is None:
        return None
    with np.errstate(invalid="ignore"):
        return messages.floats(agent.q - exact)


def _step(pupil: Pupil) -> dict[str, Any] | None:
    if (step := pupil.step) is None:
        return None
    return {
        "lines": pupil.lines,
        "choice": pupil.choice,
        "updated": [step.update.state, step.update.action],
        "ended": step.ended,
        "length": step.length,
        "total": step.total,
    }
