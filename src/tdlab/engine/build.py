"""Building the compiled parts of a learner from its settings."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tdlab.base.arrays import Array, aligned_zeros
from tdlab.config import custom, given_policy, schedules
from tdlab.config.features import Network, Tiles
from tdlab.config.settings import Settings
from tdlab.engine import build_features, model_features
from tdlab.envs.task import Task
from tdlab.jit.part import Fixed, records, shared
from tdlab.kernel import targets
from tdlab.kernel.custom import CustomTarget, CustomUpdate
from tdlab.kernel.given_policies import FunctionPolicy, OffPolicy, TabularPolicy
from tdlab.kernel.learner import Learner
from tdlab.kernel.loop import Job
from tdlab.kernel.observers import Observer
from tdlab.kernel.policies import UCB, Boltzmann, EpsilonGreedy, FirstWins, Policy
from tdlab.kernel.recorders import Recorder
from tdlab.kernel.run import new_runs
from tdlab.kernel.schedules import Constant, Schedule
from tdlab.kernel.targets import Target
from tdlab.kernel.updates import traces
from tdlab.kernel.updates.heap import Heap
from tdlab.kernel.updates.learned_model import LearnedModel
from tdlab.kernel.updates.n_step import MonteCarloReturn, NStep
from tdlab.kernel.updates.one_step import TD0, Average, Differential, DoubleQ, UpdateRule
from tdlab.kernel.updates.planning import Dyna, DynaPlus, PrioritizedSweeping, Tried
from tdlab.kernel.updates.prediction import (
    GradientCorrection,
    ImportanceTraces,
    MonteCarloEstimate,
    Retrace,
    WeightedStep,
)
from tdlab.kernel.updates.trace_storage import DenseTraces, SparseTraces, TraceStorage
from tdlab.kernel.values.approximation import Approximation, Ring
from tdlab.kernel.values.edges import BinnedByEdges
from tdlab.kernel.values.greedy_cache import FEW_STATES, DoubleTable, GreedyCachedTable
from tdlab.kernel.values.leader_cache import LeaderCachedTable
from tdlab.kernel.values.linear import Binned, Continuous
from tdlab.kernel.values.masks import Legal, SomeLegal, groups_of, packed
from tdlab.kernel.values.prediction import (
    NumberedApproximation,
    NumberedStateApproximation,
    PerState,
    StateApproximation,
    StateTable,
)
from tdlab.kernel.values.stability import NoStabilityCheck, Stability
from tdlab.kernel.values.state_index import Encoder
from tdlab.kernel.values.table import Table, row_length
from tdlab.spaces.box import Box

TRACES: dict[str, type[traces.Traces]] = {
    "replacing": traces.Replacing,
    "accumulating": traces.Accumulating,
    "true-online": traces.TrueOnline,
    "watkins": traces.Watkins,
    "peng": traces.Peng,
    "retrace": Retrace,
}


def assemble(
    task: Task, settings: Settings, seeds: Sequence[int], rows: int, log: Recorder, observer: Observer
) -> Job:
    """A fresh run for each seed, with tables of `rows` rows."""
    parts = _Parts(task, settings, seeds, rows)
    learner = Learner(
        parts.values(), parts.policy(), parts.target(), parts.update_rule(), log, observer, task.cutoff
    )
    env = task.env_for(seeds)
    return Job(env.for_one_run(task.states.count) if len(seeds) == 1 else env, learner, new_runs(seeds))


class _Parts:
    """Builds each part of a learner, with arrays for all of its runs."""

    def __init__(self, task: Task, settings: Settings, seeds: Sequence[int], rows: int) -> None:
        self.settings, self.runs, self.states, self.actions = settings, len(seeds), rows, task.actions.count
        self.size = (self.runs, self.states, self.actions)
        self.legal = self._legal(task)
        self.task, self.seeds = task, seeds
        self.checked = settings.rule is not None or not isinstance(settings.explore, str)

    def _encoder(self) -> Encoder | None:
        states = self.task.states
        if not isinstance(states, Box):
            return self.task.encoder(self.runs, self.states)
        box = build_features.box_of(states)
        if states.edges:
            edges = np.array([np.pad(cuts, (0, max(states.bins) - len(cuts))) for cuts in states.edges])
            return BinnedByEdges(box.dimensions, box, shared(np.array(states.bins)), shared(edges))
        return (
            Binned(box.dimensions, box, shared(np.array(states.bins)))
            if states.bins
            else Continuous(box.dimensions)
        )

    def _legal(self, task: Task) -> Legal | None:
        model = task.model_at()
        if model is not None:
            return None if model.legal.all() else SomeLegal(shared(packed(model.legal).ravel()))
        if not (self.settings.mask and task.may_forbid):
            return None
        return SomeLegal(np.tile(packed(np.ones(self.actions, bool)), (self.runs, self.states)))

    def _initial_q(self) -> Array:
        q = aligned_zeros(self.runs, self.states, row_length(self.actions))
        if np.any(self.settings.initial_q):
            q[:, :, : self.actions] = np.nan_to_num(self.settings.initial_q, neginf=0)
        return q

    def values(self) -> Table:
        s = self.settings
        common = (self._initial_q(), self.actions, self.legal, self._encoder(), self.checked)
        if s.approximates:
            return self._approximation(*common)
        if s.algorithm.of_states:
            return StateTable.of(*common)
        writes_many = s.lam is not None or (s.planning and s.planner != "prioritized")
        ignores_greedy = s.predicts or s.explore == "ucb"
        if (writes_many or ignores_greedy) and not s.until_stable:
            return Table.of(*common)
        has_many = groups_of(self.actions) > 1
        leaders: dict[str, Any] = {"leaders": np.zeros(self.size[:2], np.int32)} if has_many else {}
        return (LeaderCachedTable if has_many else GreedyCachedTable).of(
            *common,
            **leaders,
            top=aligned_zeros(self.runs, self.states * (2 if has_many else 1)),
            greedy=aligned_zeros(self.runs, self.states * groups_of(self.actions), dtype=np.uint8),
            has_few_states=Fixed(self.states <= FEW_STATES),
            stability=Stability.of(s.until_stable, self.runs, self.states)
            if s.until_stable
            else NoStabilityCheck(),
        )

    def _approximation(self, *common: Any) -> Table:
        s, of_states = self.settings, self.settings.algorithm.of_states
        more: dict[str, Any] = {
            "function": build_features.build(self.task, s, self.seeds, self.states),
            "slots": max(self.states - 1, 1),
            "stale": Fixed(isinstance(s.features, Network) and not (s.delays_updates or s.predicts)),
            "ring": records(Ring, self.runs),
        }
        if isinstance(self.task.states, Box):
            return (StateApproximation if of_states else Approximation).of(*common, **more)
        box = build_features.inputs(self.task, s)[0].states
        more["points"] = model_features.points(self.task, box if isinstance(box, Box) else None, self.runs)
        return (NumberedStateApproximation if of_states else NumberedApproximation).of(*common, **more)

    def schedule(self, rate: schedules.Rate, *shape: int, ahead: int = 0) -> Schedule:
        """`shape` is that of the table in which visits are counted."""
        return Constant(rate) if isinstance(rate, float) else rate.part((self.runs, *shape), ahead)

    def policy(self) -> Policy:
        s = self.settings
        if s.behaviour_policy is not None:
            return OffPolicy(self._given(s.behaviour_policy), self._given(s.target_policy))
        if s.predicts:
            return self._given(s.target_policy)
        if s.explore == "epsilon-greedy":
            kind = FirstWins if s.ties == "first" else EpsilonGreedy
            return kind(self.schedule(s.epsilon, self.states, 1, ahead=1))
        if s.explore == "boltzmann":
            return Boltzmann(self.schedule(s.temperature, self.states, 1, ahead=1))
        if s.explore == "ucb":
            return UCB.of(s.ucb_c, *self.size)
        policy: Policy = self._own(s.explore)
        return policy

    def _given(self, policy: Any) -> Policy:
        if callable(policy):
            return FunctionPolicy(np.zeros((self.runs, 1), np.int64), np.zeros(self.size[:2], np.int64))
        if (model := self.task.model_at()) is not None:
            return TabularPolicy.of(given_policy.table_of(model, policy))
        return EpsilonGreedy(Constant(1.0)) if isinstance(policy, str) else TabularPolicy.of(policy)

    def target(self) -> Target:
        s = self.settings
        if s.rule is not None:
            return CustomTarget(self._own(s.rule), Fixed(s.on_policy))
        target: Target = getattr(targets, s.algorithm.target)()
        if s.n_step > 1 and not s.on_policy and type(target).through is Target.through:
            raise ValueError(
                f"{s.algo} is off-policy, and {s.algorithm.target} does not correct an n-step return "
                "for the actions taken; leave out n_step"
            )
        return target

    def _own(self, part: Any) -> Any:
        return custom.as_part(part, self.settings.own, *self.size)

    def update_rule(self) -> UpdateRule:
        s = self.settings
        rule = UPDATE_RULES[s.algorithm.update](self)
        if not s.average_reward:
            return rule
        return Differential(Constant(0.0), 1.0, rule, s.beta, records(Average, self.runs))

    def alpha(self) -> Schedule:
        if self.settings.algorithm.of_states and schedules.by_visits(self.settings.alpha):
            return PerState(self.schedule(self.settings.alpha, self.states, 1))
        return self.schedule(self.settings.alpha, self.states, self.actions)

    def double_q(self) -> UpdateRule:
        s = self.settings
        halves = DoubleTable.of(np.repeat(self._initial_q(), 2, axis=1), self.actions, self.legal)
        return DoubleQ(self.schedule(s.alpha, 2 * self.states, self.actions), s.gamma, halves)

    def monte_carlo(self) -> UpdateRule:
        s = self.settings
        common = (self.alpha(), s.gamma, self.runs, 255)
        if not s.first_visit and s.behaviour_policy is None:
            return MonteCarloReturn.of(*common)
        size = (self.runs, 1, 1) if s.approximates else self.size
        return MonteCarloEstimate.of(
            *common,
            WeightedStep,
            first_visit=bool(s.first_visit),
            weighted=s.importance == "weighted",
            is_updated=np.zeros(size, bool),
            mean_ratio=np.zeros(size),
        )

    def tdc(self) -> UpdateRule:
        s = self.settings
        return GradientCorrection(self.alpha(), s.gamma, s.beta, np.zeros((self.runs, self._weights())))

    def _weights(self) -> int:
        if self.settings.approximates:
            return build_features.sizes(self.task, self.settings)[0]
        return self.states * row_length(self.actions)

    def td(self) -> UpdateRule:
        """One-step TD, or the n-step, trace or planning rule that the settings ask for."""
        s, alpha = self.settings, self.alpha()
        if s.n_step > 1:
            return NStep.of(alpha, s.gamma, self.runs, s.n_step, n=s.n_step)
        if s.lam is not None and s.trace is not None:
            is_weighted = s.behaviour_policy is not None and s.trace == "accumulating"
            return (ImportanceTraces if is_weighted else TRACES[s.trace]).of(
                alpha, s.gamma, s.lam, self._traces(), self.runs
            )
        return self._planner(alpha, s.planning) if s.planning else TD0(alpha, s.gamma)

    def _traces(self) -> TraceStorage:
        features, weights = self.settings.features, self._weights()
        if not self.settings.approximates:
            return SparseTraces.of(self.runs, weights, Fixed(1))
        if isinstance(features, Tiles):
            return SparseTraces.of(self.runs, weights, 2 * features.tilings)
        return DenseTraces(aligned_zeros(self.runs, weights))

    def _planner(self, alpha: Schedule, updates: int) -> UpdateRule:
        s = self.settings
        common = (alpha, s.gamma, updates, LearnedModel.of(s.remember == "last", *self.size))
        if s.planner == "prioritized":
            return PrioritizedSweeping(*common, s.theta, Heap.of(self.runs, self.states * self.actions))
        tried = Tried.of(*self.size)
        return DynaPlus(*common, tried, s.kappa) if s.planner == "dyna-plus" else Dyna(*common, tried)


UPDATE_RULES: dict[str, Callable[[_Parts], UpdateRule]] = {
    "td": _Parts.td,
    "double-q": _Parts.double_q,
    "episode-return": _Parts.monte_carlo,
    "tdc": _Parts.tdc,
    "custom": lambda parts: CustomUpdate(parts.alpha(), parts.settings.gamma),
}
"""How to build each update rule that an algorithm may declare."""
