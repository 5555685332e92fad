"""What `train` was asked, what it has found out about the env, and the candidates that follow from both."""

import contextlib
import dataclasses
import functools
import itertools
import math
import time
from typing import Any, NamedTuple

import numpy as np

from tdlab.agents.agent import Agent, make_agent
from tdlab.config.features import Tiles
from tdlab.config.settings import Settings, split_sweeps
from tdlab.engine import bounds
from tdlab.envs.gym.steps import Step
from tdlab.envs.task import Task
from tdlab.spaces.box import Box
from tdlab.training import recipes
from tdlab.training.observations import Observations, suit_a_table, vectors_of
from tdlab.training.recipes import Choices, FeatureRecipe, Recipe
from tdlab.training.rewards import Rewards
from tdlab.training.sampling import Sampler, closed

MOST_COMBINATIONS = 1000
PROBE_STEPS, LONGEST_PROBE_EPISODE = 5000, 1000
PROBLEM_SETTINGS = ("gamma", "max_steps")
"""They define the problem. A candidate may learn with other values, but is judged and returned with these."""


class Candidate(NamedTuple):
    asked: Settings
    """One combination of the user's settings."""
    recipe: Recipe | None
    """What fills in the rest. None if there is nothing to search for."""


class Problem:
    def __init__(
        self,
        task: Task,
        algos: list[Any],
        given: dict[str, Any],
        seed: int,
        sampler: Sampler,
        slow_probe: tuple[int, float],
    ) -> None:
        """`slow_probe` is the most steps and seconds that may go to looking at the env, if it is slow."""
        self.seed, self.sampler, self._slow_probe = seed, sampler, slow_probe
        self.is_slow = task.is_live
        """Whether Python steps the env. It also does so for a model with features."""
        self._fixed, swept = split_sweeps(given)
        self._own = {name: self._fixed[name] for name in PROBLEM_SETTINGS if name in self._fixed}
        self.task, chosen = self._represented(task, algos[0], given)
        combinations = list(
            itertools.islice(itertools.product(algos, *swept.values()), MOST_COMBINATIONS + 1)
        )
        if not 1 <= len(combinations) <= MOST_COMBINATIONS:
            raise ValueError(
                f"train chooses among 1 to {MOST_COMBINATIONS:,} combinations of the given settings"
            )
        self.asked = [
            bounds.settings_for(self.task, algo, self._fixed | chosen | dict(zip(swept, values, strict=True)))
            for algo, *values in combinations
        ]
        first = self.asked[0]
        if first.predicts and len(self.asked) > 1:
            raise ValueError("train chooses by the policy that is learned; to tune prediction, use compare")
        self._kept = {*given, *(name for name in ("low", "high") if getattr(first.features, name, None))}
        has_model = self.task.model_at() is not None
        self.is_slow = (
            self.task.for_table().is_live if first.features is None else self.task.is_live or has_model
        )
        self.gamma = first.gamma if "gamma" not in swept else task.gamma
        self.max_steps = first.max_steps if "max_steps" in self._own else task.max_steps
        self.states = self.task.states.count
        """How many states a table needs. If they are numbered as they are met, the most met so far."""
        self._tasks: dict[Any, Task] = {}

    # What the env is like

    @functools.cached_property
    def probe(self) -> list[Step]:
        """Steps with random actions. They are taken only if something depends on them."""
        count, seconds = self._slow_probe if self.is_slow else (PROBE_STEPS, math.inf)
        until = time.monotonic() + seconds
        limit = min(self._fixed.get("max_steps") or LONGEST_PROBE_EPISODE, LONGEST_PROBE_EPISODE)
        return closed(self.sampler.sample(self.sampler.exploring(None, 1), count, limit, until=until))

    @functools.cached_property
    def rewards(self) -> Rewards:
        return Rewards.of(self.probe)

    @functools.cached_property
    def observations(self) -> Observations:
        seen = [step.observation for step in self.probe]
        if len({self.task.text_in(observation) for observation in seen}) > 1:
            raise ValueError(
                f"the observations of {self.task.name} hold text that varies, and features need numbers; "
                "wrap the env to turn the text into numbers"
            )
        return Observations.of(bounds.own_bounds(self.task), seen)

    def _represented(self, task: Task, algo: Any, given: dict[str, Any]) -> tuple[Task, dict[str, Any]]:
        """The task as a table if its states repeat. Otherwise, the task and a first choice of features."""
        if given.keys() & {"features", "low", "high"}:
            return task, {}
        if isinstance(task.states, Box):
            table = task.as_table()
            if table is not None and table.grows:
                seen = vectors_of(task.states, [step.observation for step in self.probe])
                return (table if suit_a_table(seen) else task), {}
            return table or task, {}
        with contextlib.suppress(ValueError):  # its states are not numbers, or the settings need a table
            if task.grows and not suit_a_table(vectors_of(bounds.own_bounds(task), task.example_states())):
                bounds.settings_for(task, algo, self._fixed | {"features": task.default_features})
                return task, {"features": task.default_features}
        return task, {}

    def look_at(self, agent: Agent, steps: int) -> None:
        """Note where the best policy so far goes, so that later features can be fitted to it."""
        if "observations" in vars(self):
            steps = min(steps, PROBE_STEPS)
            taken = self.sampler.sample(self.sampler.exploring(agent, 0.1), steps, self.max_steps or steps)
            self.observations = self.observations.after([step.observation for step in taken])

    # Candidates

    def candidates(self) -> list[Candidate]:
        """The first recipe for each combination of the user's settings, then the second, and so on."""
        each = [
            [Candidate(asked, None)]
            if recipes.is_fixed(asked)
            else [
                Candidate(asked, recipe) for recipe in recipes.recipes_for(asked, self.rewards, self.is_slow)
            ]
            for asked in self.asked
        ]
        return [candidate for row in itertools.zip_longest(*each) for candidate in row if candidate]

    def settings_of(self, candidate: Candidate, may_restart: bool) -> Settings:
        """With the latest estimates of the rewards and the observations."""
        settings, recipe = candidate
        if settings.features is not None:
            settings = recipes.completed(settings, self._representation(candidate), self._kept)
        if recipe is None:
            choices = recipes.without_search(settings)
        else:
            choices = recipe.choices(settings, self.rewards, self.is_slow)
        limit = settings.max_steps or self.task.max_steps or math.inf
        choices = [(name, x) for name, x in choices if name != "max_steps" or (may_restart and x < limit)]
        if settings.algorithm.waits_for_episode and limit == math.inf:
            # It learns nothing until an episode ends, so a policy that loops would use up the budget.
            choices.append(("max_steps", max(1000, 10 * self.task.states.count)))
        # A recipe may replace the problem's γ and time limit, and set the scale of the user's network.
        return recipes.completed(settings, choices, self._kept - {"features", *self._own})

    def _representation(self, candidate: Candidate) -> Choices:
        """Tiles and their bounds if the features are left to `train`. Otherwise, only missing bounds."""
        settings, recipe = candidate
        choices, is_narrow = Choices(), False
        if (
            isinstance(recipe, FeatureRecipe)
            and "features" not in self._kept
            and settings.features == Tiles()
        ):
            choices.append(("features", self.observations.tiles(recipe.is_fine)))
            is_narrow = recipe.is_narrow
        else:
            own = bounds.own_bounds(self.task)
            if not bounds.needs_bounds(settings.features) or np.isfinite(own.high - own.low).all():
                return choices
        if not {"low", "high"} <= self._kept:
            choices += zip(("low", "high"), self.observations.bounds(is_narrow), strict=True)
        return choices

    def seen(self, settings: Settings) -> Task:
        return bounds.seen_by(self.task, settings)

    def new_agent(self, settings: Settings) -> Agent:
        key = settings.max_steps, settings.mask
        if key not in self._tasks:  # so that a model is prepared for the loop once
            self._tasks[key] = self.task.configured(*key)
        return make_agent(settings.rule or settings.algo, self._tasks[key], seed=self.seed, **settings.given)

    def hand_over(self, agent: Agent) -> None:
        """Give the agent the problem's own γ and time limit, whichever it learned with."""
        own = {"max_steps": self._fixed.get("max_steps")}
        if not agent.settings.average_reward:
            own["gamma"] = self.gamma
        settings = agent.settings.replace(**own)
        task = self.seen(settings)
        if agent.task.max_steps != task.max_steps:
            agent.batch.runs["cut"] = 0  # the restarts were no episodes that would not end
        if agent.driver.live is not None:
            agent.driver.end_turns()
            if agent.task.as_gym().make is None:
                agent.driver.live.interrupt()  # other candidates have stepped the same instance since
        agent.batch.rebuild(task=dataclasses.replace(task, states=agent.task.states), settings=settings)
