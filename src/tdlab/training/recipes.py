"""The settings that `train` tries. Each recipe suits a kind of problem, and the search finds out which."""

import contextlib
import dataclasses
from typing import Any, NamedTuple

from tdlab.config.features import Network
from tdlab.config.schedules import Exponential, Harmonic, Linear
from tdlab.config.settings import Settings
from tdlab.training.rewards import Rewards

Choices = list[tuple[str, Any]]
"""Settings in order of preference. A later value for the same name is used if the earlier one is refused."""


class TableRecipe(NamedTuple):
    """Lengths are in horizons. A horizon is 1 / (1 − γ) steps, or 100 at γ = 1."""

    name: str
    optimism: float | None
    """How many margins above the best episode the values start. With None they start at their level."""
    alpha: tuple[float, float, float]
    """Of the harmonic step size: c at the start in horizons, c at the end, and the largest step size."""
    epsilon: tuple[float, float]
    on_policy_epsilon: tuple[float, float]
    """It ends lower, since an on-policy learner's values include its exploration."""
    restart: float | None
    """After so many horizons an episode is cut, so that the states that count most are visited most."""
    discount: float
    """Used in place of γ = 1 where a loop may cost nothing, and so could look as good as finishing."""
    planning: int | None
    """On a slow env: updates from the learned model for each real step. None if it is not tried there."""

    def choices(self, settings: Settings, rewards: Rewards, is_slow: bool) -> Choices:
        gamma, choices = settings.gamma, Choices()
        horizon = 100 if gamma == 1 else min(max(1 / (1 - gamma), 10), 10**4)
        if gamma == 1 and rewards.has_free_steps and not settings.average_reward:
            choices.append(("gamma", gamma := self.discount))
        elif gamma < 1 and self.restart:
            choices.append(("max_steps", max(round(self.restart * horizon), 10)))
        first, last, most = self.alpha
        if settings.algorithm.waits_for_episode:
            first = min(first, 10) / 10  # whole returns are noisier than one-step targets
        start = rewards.level(gamma) if self.optimism is None else rewards.optimistic(gamma, self.optimism)
        return [
            *choices,
            *([("planning", self.planning)] if is_slow and self.planning else []),
            ("initial_q", _rounded(start)),
            ("alpha", Harmonic(_rounded(first * horizon), last, most)),
            ("alpha", Exponential(most, most / 100)),
            *_exploration(self.on_policy_epsilon if settings.on_policy else self.epsilon, rewards),
        ]


class FeatureRecipe(NamedTuple):
    name: str
    optimism: float | None
    """As in `TableRecipe`. With None the values start at 0, or at their level if the task does not end."""
    alpha: float
    """It falls linearly from this to 0."""
    lam: float
    epsilon: tuple[float, float]
    is_fine: bool
    """Whether the tiles are small."""
    is_narrow: bool
    """Whether the features cover only the usual observations, as opposed to all that were seen."""

    def choices(self, settings: Settings, rewards: Rewards, is_slow: bool) -> Choices:
        gamma, features, alpha = settings.gamma, settings.features, self.alpha
        start = 0.0 if rewards.terminates else rewards.level(gamma)
        if self.optimism is not None:
            start = rewards.optimistic(gamma, self.optimism)
        if isinstance(features, Network) and features.output == "linear":
            alpha /= 100  # a network's step size is not shared out among its weights
            if features.scale == 1:
                features = dataclasses.replace(features, scale=_rounded(rewards.spread(gamma) / 4))
        elif isinstance(features, Network):
            alpha, start = 5 * alpha, 0.0  # its output is bounded, and its gradient small
        return [
            ("features", features),
            ("initial_q", _rounded(start)),
            ("alpha", Linear(alpha, 0)),
            ("lam", self.lam),
            ("trace", "peng"),
            *_exploration(self.epsilon, rewards),
        ]


Recipe = TableRecipe | FeatureRecipe

TABLE_RECIPES = [
    TableRecipe("steady", None, (10, 3, 0.5), (0.3, 0.3), (0.3, 0.02), 2, 1, 100),
    TableRecipe("optimistic", 1, (10, 3, 0.3), (0.2, 0.01), (0.1, 0.002), 10, 0.99, 20),
    TableRecipe("deterministic", 1, (1e10, 1e12, 1), (0.1, 0.1), (0.03, 1e-5), None, 0.9999, 100),
    TableRecipe("short episodes", None, (3, 2, 0.3), (0.5, 0.5), (0.3, 0.1), 0.1, 0.99, None),
    TableRecipe("very optimistic", 5, (100, 3, 0.1), (0.05, 0.005), (0.01, 0.001), None, 0.999, 20),
    TableRecipe("small steps", None, (3, 3, 0.03), (0.5, 0.3), (0.2, 0.01), 2, 0.999, None),
    # Where observations hide part of the state, a policy that loops is unlearned only by following it.
    TableRecipe("ends greedy", None, (1e10, 1e12, 0.1), (0.5, 1e-4), (0.5, 1e-4), None, 0.99, 0),
]
FEATURE_RECIPES = [
    FeatureRecipe("coarse", None, 0.7, 0.8, (0.3, 0.01), is_fine=False, is_narrow=True),
    FeatureRecipe("coarse, optimistic", 1, 0.4, 0.8, (0.1, 0.003), is_fine=False, is_narrow=False),
    FeatureRecipe("fine, optimistic", 0.5, 0.5, 0, (0.3, 0.05), is_fine=True, is_narrow=False),
    FeatureRecipe("fine", None, 0.3, 0.8, (0.3, 0.003), is_fine=True, is_narrow=False),
    FeatureRecipe("small steps", None, 0.1, 0.5, (0.5, 0.02), is_fine=False, is_narrow=False),
]


def recipes_for(settings: Settings, rewards: Rewards, is_slow: bool) -> list[Recipe]:
    """The most promising first. Where no reward has stood out yet, those are the ones that explore."""
    recipes: list[Recipe] = [r for r in TABLE_RECIPES if not is_slow or r.planning is not None]
    if settings.approximates:
        recipes = list(FEATURE_RECIPES[: 4 if is_slow else None])
    return recipes if rewards.vary else sorted(recipes, key=lambda recipe: recipe.optimism is None)


def is_fixed(settings: Settings) -> bool:
    """Whether there is nothing to search: the user gave both α and the exploration, or the policy."""
    if settings.predicts:
        return True
    explores_by_rate = isinstance(settings.explore, str)
    has_rate = bool(settings.given.keys() & {"epsilon", "temperature", "ucb_c"})
    return "alpha" in settings.given and (has_rate or not explores_by_rate)


def without_search(settings: Settings) -> Choices:
    """A falling step size for prediction, and traces for control with features."""
    is_network = isinstance(settings.features, Network)
    if settings.predicts:
        return [] if is_network else [("alpha", Harmonic(1000, 3, 0.1)), ("alpha", Linear(0.1, 0))]
    return [("lam", 0.5 if is_network else 0.8)] if settings.approximates else []


def completed(settings: Settings, choices: Choices, kept: set[str]) -> Settings:
    """The settings with each choice that goes with them, except for the names in `kept`."""
    decided = set(kept)
    for name, value in choices:
        if name in decided or (name in ("epsilon", "temperature", "ucb_c") and settings.get(name) is None):
            continue
        with contextlib.suppress(ValueError):
            settings = settings.replace(**{name: value})
            decided.add(name)
    return settings


def _exploration(epsilon: tuple[float, float], rewards: Rewards) -> Choices:
    """About as much exploration under each of the three policies."""
    start, end = epsilon
    temperature = Exponential(*(_rounded(rewards.per_step * rate) for rate in (3 * start, end / 3)))
    return [
        ("epsilon", Exponential(start, end)),
        ("temperature", temperature),
        ("ucb_c", _rounded(30 * start * rewards.per_step)),
    ]


def _rounded(number: float) -> float:
    return float(f"{number:.6g}")
