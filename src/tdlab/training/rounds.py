"""How candidates get their experience, and how long each round of the search is.

Each round is four times as long as the one before, and its candidates start afresh. Lengths are counted in
steps and never in seconds, so that the seed decides everything.
"""

import functools
import math
import time

from tdlab.agents.agent import Agent
from tdlab.base import machine
from tdlab.config.features import Network, Tiles
from tdlab.engine import build_features
from tdlab.engine.budget import Budget
from tdlab.engine.hooks import Hook
from tdlab.training.problem import PROBE_STEPS, Problem
from tdlab.training.recorded import Recorded
from tdlab.training.sampling import legal

GROWTH = 4
WORK = 4 * 10**8
"""The length of the last round for a small model. That takes a few seconds, and dearer steps get fewer."""
UPDATES_PER_PAIR = 300
CACHED_OUTCOMES = 70_000
"""A model with more outcomes than this mostly waits for memory."""
MOST_SLOW_ROLLOUT_STEPS = 30_000
SLOW_STEPS = 2_000_000 - 4 * MOST_SLOW_ROLLOUT_STEPS
"""The default for a slow env. Up to four sets of rollouts follow the last round."""
SECONDS_OF_LEARNING = 3e-6
"""Roughly the time that planning and replay add to each step of a slow env."""


def usual_budget(is_slow: bool) -> Budget:
    """For one learner, where there is no search to find a budget."""
    return Budget("steps", 10**6 if is_slow else 10**7)


class SeparateRuns:
    """Each candidate steps an env of its own. Compiled ones learn side by side, on all cores."""

    def __init__(self, problem: Problem, unit: str) -> None:
        self._problem, self.unit = problem, unit
        self.shared = 0
        self.workers = 1 if problem.is_slow else machine.cores()

    @property
    def usual_total(self) -> int:
        """The budget of the last round, if the user gives none. A large table needs more than a small one."""
        problem = self._problem
        pairs = problem.states * problem.task.actions.count
        return max(
            round(WORK / self._cost), UPDATES_PER_PAIR * pairs // (1 + (problem.asked[0].planning or 0)), 1000
        )

    @functools.cached_property
    def _cost(self) -> float:
        """Roughly how many times as long a step takes as on a small model."""
        problem = self._problem
        task, settings = problem.task, problem.settings_of(problem.candidates()[0], False)
        if isinstance(settings.features, Tiles):
            return 6 * settings.features.tilings
        if settings.approximates:
            weights = build_features.sizes(problem.seen(settings), settings)[0]
            return 50 + weights / (3 if isinstance(settings.features, Network) else 5)
        if (model := task.model_at()) is None:
            env_cost = 3.5 + (task.actions.count / 8 if task.may_forbid else 0)
        else:
            env_cost = 2 if len(model.outcomes) > CACHED_OUTCOMES else 0
        updates = 1 + (settings.planning or 0) + (3 if settings.lam is not None else 0) + settings.n_step // 3
        return env_cost + updates * (1 + task.actions.count / 25)

    def first(self, total: int) -> int:
        return max(total // GROWTH**2, 1) if self.unit == "episodes" else self._first_steps

    @functools.cached_property
    def _first_steps(self) -> int:
        task = self._problem.task
        shortest = max(self.usual_total / 10**4, 10 * task.states.count * task.actions.count)
        rounds = max(math.floor(math.log(self.usual_total / shortest, GROWTH)), 1)
        return int(self.usual_total // GROWTH**rounds)

    def field(self, amount: int, is_last: bool, asked: int) -> int:
        """How many candidates take part. `asked` is the number of combinations that the user listed."""
        if self.unit == "episodes":
            return asked if self._problem.is_slow else 7 * asked
        return max(self.usual_total // amount, 2, asked if amount <= self.first(amount) else 0)

    def has_room(self, amount: int, count: int, total: int) -> bool:
        """Whether such a round may come before the last one."""
        return GROWTH * amount <= total and not self._problem.is_slow

    def last(self, total: int) -> int:
        return total

    def affordable(self, amount: int, count: int, seconds: float, per_step: float | None) -> int:
        """The last round's budget that fits in so many seconds. It is 4 × `amount` if that round fits first.

        `per_step` is the time that a candidate's step takes, if that is known yet.
        """

        def duration(steps: int, candidates: int) -> float:
            return steps * (per_step or 0) * math.ceil(candidates / self.workers) / 0.9

        longer = GROWTH * amount
        if duration(amount, count) + duration(longer, min(count, self.field(longer, True, 1))) < seconds:
            return longer
        total = int(seconds / duration(1, count)) if seconds > 0 else 0
        return min(total, longer - 1) if total >= amount else 0

    def rollout_steps(self, agent: Agent, amount: int) -> int:
        if self._problem.is_slow:
            return min(agent.steps, MOST_SLOW_ROLLOUT_STEPS)
        return (amount if self.unit == "steps" else agent.steps) // 8

    def may_stop_after(self, amount: int) -> bool:
        """Without a model: whether a lack of progress means much yet. Exploration can take long to pay."""
        return amount >= self.usual_total // GROWTH**3

    def learn(self, agent: Agent, amount: int, is_last: bool, hook: Hook) -> None:
        budget = Budget(self.unit, amount)
        agent.prepare(budget)
        agent.advance(*budget.goal(), [hook])


class SharedExperience:
    """For a slow env: a candidate first learns from every step taken so far, whoever took it.

    So no step is wasted, and the last candidate has learned from exactly the steps that the env was given.
    """

    unit, workers, usual_total = "steps", 1, SLOW_STEPS
    SHARE = 0.35
    """Of all the steps, the most that go to the rounds before the last."""

    def __init__(self, problem: Problem) -> None:
        self._problem, self._record = problem, problem.sampler.record
        self.shared = 0
        """How many steps had been taken when this round began. All its candidates learn from those."""
        self._recorded: dict[bool, Recorded] = {}
        """The record as arrays, for agents whose states are labels (True) or vectors (False)."""

    def first(self, total: int) -> int:
        """Short enough to try every combination that the user listed."""
        asked = len(self._problem.asked)
        return 1000 if asked == 1 else min(max(total // (40 * asked), 1), 1000)

    def field(self, amount: int, is_last: bool, asked: int) -> int:
        return 1 if is_last else max(asked, 5) if amount <= 1000 else 5

    def has_room(self, amount: int, count: int, total: int) -> bool:
        self.shared = len(self._record)
        steps = count * amount + (count + 3) * self._rollout_steps(amount)
        is_needed = len(self._problem.asked) > 1 and amount <= self.first(total)
        return self.shared + steps <= (0.9 if is_needed else self.SHARE) * total

    def last(self, total: int) -> int:
        self._problem.sampler.close()  # the last candidate steps an env of its own
        self.shared = min(len(self._record), total)
        return total - self.shared

    def affordable(self, deadline: float) -> int:
        """The steps in all that the probe's pace allows. With `steps=` that many, the probe is the same."""
        is_needed, probe = bool(self._record), len(self._problem.probe)
        if not is_needed:
            self._record.clear()  # it was only taken for its pace
        seconds = deadline - time.monotonic()
        per_step = self._problem.sampler.seconds / probe + SECONDS_OF_LEARNING
        return 4 * probe if probe < PROBE_STEPS else max(probe + int(0.8 * seconds / per_step), 4 * probe)

    def rollout_steps(self, agent: Agent, amount: int) -> int:
        return self._rollout_steps(amount)

    def _rollout_steps(self, amount: int) -> int:
        return min(max(amount // 4, min(amount, 2000)), MOST_SLOW_ROLLOUT_STEPS)

    def may_stop_after(self, amount: int) -> bool:
        return amount >= 16_000

    def learn(self, agent: Agent, amount: int, is_last: bool, hook: Hook) -> None:
        budget, batch = Budget("steps", self.shared + amount), agent.batch
        agent.prepare(budget)
        if self.shared:
            recorded = self._recorded.setdefault(batch.window is None, Recorded(self._record, agent.task))
            agent.replay_arrays(recorded.first(self.shared), tick=lambda: hook.after_slice(batch))
        if is_last:
            agent.prepare(budget)
            agent.advance(*budget.goal(), [hook])
            return
        agent.close()  # it acts in the sampler's env

        def choose(observation: object, mask: object) -> object:
            if agent.steps % 1000 == 0:
                hook.after_slice(batch)
            return agent.act(observation, legal(mask))

        self._problem.sampler.sample(choose, amount, agent.task.max_steps, learner=agent)


Rounds = SeparateRuns | SharedExperience
