"""`load`: the agent that a saved file holds."""

from typing import Any

from tdlab.agents.agent import AGENTS, Agent
from tdlab.agents.players import Players
from tdlab.base import checks, files
from tdlab.checkpoint import archive, learner, players
from tdlab.checkpoint.archive import parsing, require
from tdlab.engine.learners import Learners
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
) -> Any:
    """A saved agent or players. Pass an env, rule, policy or features of your own again: none is imported.

    `env` may also be another env with the same states and actions.
    """
    if players.KEY in (keys := archive.header_keys(path)):
        own = {"algo": algo, "explore": explore, "features": features}
        return Players.around(*players.read(path, path, env, own))
    if env is not None and "fit" in keys:
        (agent := load(path, algo=algo, explore=explore, features=features)).move_to(env)
        return agent
    with learner.reading(path, path, env, algo, explore, features, target_policy) as (driver, fit):
        if fit is not None:
            return FittedAgent.around(driver, _summary(fit, driver.batch))
    return AGENTS.get(driver.batch.settings.algo, Agent).around(driver)


def _summary(saved: dict[str, Any], batch: Learners) -> FitSummary:
    with parsing("its fit"):
        summary = FitSummary.from_saved(saved)
        repr(summary)  # it fails on a figure or a note of the wrong type
        for state, *ranking in summary.rankings:
            checks.whole("a ranked state", state, 0, batch.task.states.count - 1)
            for action in ranking:
                checks.whole("a ranked action", action, 0, batch.task.actions.count - 1)
    require(isinstance(summary.name, str) and isinstance(summary.options, dict), "the fit's name or options")
    return summary
