"""Scoring a candidate's greedy policy: exactly on a model, and otherwise by rollouts on shared seeds."""

import functools
import math
from typing import NamedTuple

import numpy as np

from tdlab.agents.agent import Agent
from tdlab.base.arrays import Array
from tdlab.dp import policy_evaluation
from tdlab.dp.solver import Unbounded, solve_gain, solve_model
from tdlab.dp.work_limit import QUICK
from tdlab.envs.task import DEFAULT_GAMMA
from tdlab.evaluation.rollouts import Plan, Rollouts, greedy_rollouts
from tdlab.kernel.recorders import ENDLESS
from tdlab.stats.intervals import Mean
from tdlab.training.problem import Problem

MOST_ROLLOUTS = 2**19


class Score(NamedTuple):
    samples: Array
    """One exact figure, or a figure for each rollout. It is empty if the policy could not be scored."""
    is_exact: bool = False

    @property
    def mean(self) -> float:
        return float(self.samples.mean()) if len(self.samples) else math.nan

    def lead_over(self, other: "Score") -> Mean:
        """The difference, rollout by rollout, with its 95% interval. Any score leads one that is missing."""
        count = min(len(self.samples), len(other.samples))
        if count > 1:
            return Mean.of_difference(self.samples[:count], other.samples[:count])
        ours, theirs = (score.samples[0] if len(score.samples) else -math.inf for score in (self, other))
        lead = 0.0 if ours == theirs else float(ours - theirs)
        margin = 0 if self.is_exact or math.isinf(lead) else math.inf
        return Mean(lead, lead - margin, lead + margin, count)


NO_SCORE = Score(np.empty(0))


class Judge:
    """Every policy is scored at the problem's own γ, whichever it learned with."""

    def __init__(self, problem: Problem) -> None:
        self._problem, first = problem, problem.asked[0]
        self.measure = "reward per step" if first.average_reward else "value"
        if first.approximates and problem.gamma == DEFAULT_GAMMA and "gamma" not in first.given:
            self.measure = "return"  # nobody asked for a discount, and features cannot do without one
        self._model = None if problem.is_slow else problem.task.configured(None, first.mask).model_at(ENDLESS)

    @functools.cached_property
    def optimum(self) -> float | None:
        """The best score there is, if a model gives it exactly. Otherwise policies are scored by rollouts."""
        if self._model is None:
            return None
        if self.measure == "reward per step":
            best = solve_gain(self._model, effort=QUICK)
            return best.gain if best.exact else None
        try:
            best = solve_model(self._model, self._problem.gamma, effort=QUICK)
        except Unbounded:
            return None
        return best.start_value if best.exact and math.isfinite(best.start_value) else None

    def score(self, agent: Agent, seed: int, steps: int) -> Score:
        """Rollouts take at most so many steps."""
        if self.optimum is not None:
            return self._exact(agent)
        problem = self._problem
        limit = self._episode_limit()
        if problem.is_slow:
            played = self._played_in_python(agent, seed, steps, limit)
        else:
            steps = max(steps, 10 * limit)
            plan = Plan(problem.gamma, min(steps, MOST_ROLLOUTS), max_steps=limit, steps=steps, paired=True)
            (played,) = greedy_rollouts(agent.task, agent.batch, plan, seed)
        if self.measure == "reward per step":
            return Score(played.returns / played.lengths)
        return Score(played.returns if self.measure == "return" else played.discounted)

    def _exact(self, agent: Agent) -> Score:
        assert self._model is not None
        if self.measure == "reward per step":
            figure = policy_evaluation.policy_gain(self._model, agent.policy, QUICK)
        else:
            figure = policy_evaluation.start_value(self._model, agent.policy, self._problem.gamma, QUICK)
        return NO_SCORE if figure is None or math.isnan(figure) else Score(np.array([figure]), is_exact=True)

    def _episode_limit(self) -> int:
        """The time limit, or the step at which the discount leaves nothing or a policy must be looping."""
        problem = self._problem
        if self.measure == "value" and problem.gamma < 1:
            return min(problem.max_steps or ENDLESS, math.ceil(10 / (1 - problem.gamma)))
        return problem.max_steps or (
            1000 if self.measure == "reward per step" else max(2000, 2 * problem.states)
        )

    def _played_in_python(self, agent: Agent, seed: int, steps: int, limit: int) -> Rollouts:
        """Through the sampler, so that later candidates learn from these steps too."""
        sampler, gamma = self._problem.sampler, self._problem.gamma
        taken = sampler.sample(sampler.exploring(agent, 0), steps, min(limit, steps), paired_seed=seed)
        ends = np.flatnonzero([step.terminated or step.truncated for step in taken]) + 1
        episodes = np.split(np.array([step.reward for step in taken]), ends)[:-1]
        return Rollouts(
            discounted=np.array([rewards @ gamma ** np.arange(len(rewards)) for rewards in episodes]),
            returns=np.array([rewards.sum() for rewards in episodes]),
            lengths=np.diff(ends, prepend=0),
            terminated=np.array([taken[end - 1].terminated for end in ends]),
            cut=0,
        )
