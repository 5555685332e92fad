"""What `train` chooses for the settings and the budget that are left out."""

import contextlib
from typing import Any, NamedTuple

from tdlab.config.features import Network, Tiles
from tdlab.config.schedules import Exponential, Linear
from tdlab.config.settings import Settings
from tdlab.engine import bounds
from tdlab.engine.budget import Budget
from tdlab.envs.task import GymTask, Task


class Recipe(NamedTuple):
    steps: int
    settings: dict[str, Any]


_COOLING = {"temperature": Exponential(1, 0.01)}
TABLE = Recipe(10**7, {"alpha": Linear(0.5, 0), "epsilon": Exponential(1, 0.01), **_COOLING})
RETURNS = TABLE._replace(settings=TABLE.settings | {"alpha": Linear(0.01, 0)})
"""For Monte Carlo in a table: whole returns are far noisier than one-step targets."""
LINEAR = Recipe(
    3 * 10**6, {"alpha": Linear(0.3, 0), "epsilon": Exponential(0.3, 0.003), "lam": 0.8, **_COOLING}
)
NETWORK = Recipe(
    3 * 10**6, {"alpha": Linear(0.001, 0), "epsilon": Exponential(1, 0.01), "lam": 0.5, **_COOLING}
)

KNOWN = {
    # Its threshold is near the optimum, which takes finer tiles; traces only blur them.
    "MountainCar-v0": Recipe(
        10**7, TABLE.settings | {"features": Tiles(8, 20), "epsilon": Exponential(0.3, 0.05)}
    ),
    "CartPole-v1": LINEAR,
    "Acrobot-v1": LINEAR._replace(steps=2 * 10**6),
    "robot": Recipe(
        4 * 10**6, {"explore": "boltzmann", "temperature": Linear(0.05, 0.01), "alpha": 2, "lam": 0.25}
    ),
}
"""For the envs that tdlab knows, with the features that it would choose."""

LIVE_STEPS = 10**6


def _recipe(task: Task, settings: Settings, features: Any) -> Recipe:
    known = KNOWN.get(task.name)
    if known and features in (None, known.settings.get("features", bounds.usual_features(task))):
        return known
    if settings.approximates:
        return NETWORK if isinstance(features, Network) else LINEAR
    return RETURNS if settings.algorithm.waits_for_episode else TABLE


def completed(task: Task, algo: Any, given: dict[str, Any]) -> Settings:
    """Each of the recipe's settings is taken where it goes with those that were given."""
    given = {name: value for name, value in given.items() if value is not None}
    settings = bounds.settings_for(task, algo, given)
    recipe = _recipe(task, settings, settings.features if "features" in given else None)
    for name, value in recipe.settings.items():
        if name == "alpha" and settings.planner == "prioritized":
            continue
        applies = name == "lam" or getattr(settings, name) is not None
        if applies and name not in given and not (name == "explore" and given.keys() & {"epsilon", "ties"}):
            with contextlib.suppress(ValueError):
                settings = settings.replace(**{name: value})
    if settings.algorithm.waits_for_episode and not (settings.max_steps or task.max_steps):
        # It learns nothing until an episode ends, so a policy that loops would use up the budget.
        settings = settings.replace(max_steps=max(1000, 10 * task.states.count))
    return settings


def budget(task: Task, settings: Settings) -> Budget:
    steps = _recipe(task, settings, settings.features).steps
    return Budget("steps", LIVE_STEPS if isinstance(task, GymTask) else steps)
