"""`load`: the agent that a saved file holds."""

import inspect
from typing import Any

from tdlab.agents.agent import AGENTS, Agent
from tdlab.base import files
from tdlab.checkpoint import learner
from tdlab.checkpoint.archive import parsing, require
from tdlab.offline.agent import FittedAgent
from tdlab.offline.summary import FitSummary


def load(
    path: files.FilePath,
    env: Any = None,
    *,
    algo: Any = None,
    explore: Any = None,
    features: Any = None,
    target_policy: Any = None,
) -> Agent:
    """A saved agent. An env, rule, policy or features of your own are passed again: none is imported.

    `env` may also be another env with the same states and actions.
    """
    with learner.reading(path, path, env, algo, explore, features, target_policy) as (driver, fit):
        if fit is not None and env is None:
            return FittedAgent.around(driver, _summary(fit))
    return AGENTS.get(driver.batch.settings.algo, Agent).around(driver)


def _summary(saved: dict[str, Any]) -> FitSummary:
    with parsing("its fit"):
        summary = FitSummary(**saved)
    for name, kind in inspect.get_annotations(FitSummary).items():
        require(isinstance(getattr(summary, name), list if name == "notes" else kind), f"the fit's {name}")
    require(all(isinstance(note, str) for note in summary.notes), "a note on the fit")
    return summary
