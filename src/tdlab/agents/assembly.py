"""Choosing the parts that make up a learner."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tdlab import checks
from tdlab.agents import own, schedules
from tdlab.agents.settings import Settings
from tdlab.envs.simulator_task import CompiledTask
from tdlab.envs.task import Task
from tdlab.exact.graph import can_end
from tdlab.kernel import traces
from tdlab.kernel.credit import Average, Credit, Differential, DoubleStep, OneStep
from tdlab.kernel.experience import Experience
from tdlab.kernel.finder import Finder
from tdlab.kernel.heap import Heap
from tdlab.kernel.learner import Learner
from tdlab.kernel.logs import Log, Observer
from tdlab.kernel.loop import Job
from tdlab.kernel.multistep import NStep, WholeEpisode
from tdlab.kernel.own import CheckedTable, OwnStep, OwnTarget
from tdlab.kernel.part import Array, Fixed, record, shared
from tdlab.kernel.planning import Dyna, DynaPlus, Sweeping, Tried
from tdlab.kernel.policies import Boltzmann, EpsilonGreedy, Policy, UpperBound
from tdlab.kernel.run import new_runs
from tdlab.kernel.schedules import Clock, Constant, Exponential, Linear, Schedule, Visits
from tdlab.kernel.stability import Stability, Unwatched
from tdlab.kernel.targets import Expected, Greedy, Sampled, Target
from tdlab.kernel.values import Halves, Legal, RankedTable, SomeLegal, Table, packed, row_length

TARGETS: dict[str, Target] = {
    "sarsa": Sampled(),
    "q-learning": Greedy(),
    "expected-sarsa": Expected(),
    "double-q-learning": Greedy(),
    "monte-carlo": Sampled(),
}
TRACES: dict[str, type[traces.Traces]] = {
    "replacing": traces.Replacing,
    "accumulating": traces.Accumulating,
    "true-online": traces.TrueOnline,
    "watkins": traces.Watkins,
    "peng": traces.Peng,
}


FIRST_ROWS = 512
"""Of a table that grows."""


def first_rows(task: Task) -> int:
    return max(task.states.count, FIRST_ROWS * task.grows)


def bytes_per_row(task: Task, settings: Settings) -> int:
    """Roughly."""
    per_pair: int = 9 + 16 * (settings.algo == "double-q-learning") + 50 * bool(settings.planning)
    per_pair += 16 * isinstance(settings.alpha, schedules.Visits) + 8 * (settings.explore != "epsilon-greedy")
    per_pair += 4 * (settings.lam is not None) + 8 * (settings.rule is not None)
    finding = 40 + 8 * task.compiled.width if isinstance(task, CompiledTask) else 250 * task.grows
    return int(per_pair * row_length(task.actions.count) + 16 + finding)


def bytes_per_run(task: Task, settings: Settings) -> int:
    """Roughly, before anything has grown."""
    has_lists = settings.lam is not None or bool(settings.planning) or settings.algo == "monte-carlo"
    return first_rows(task) * bytes_per_row(task, settings) + 2**14 * has_lists + 64 * settings.n_step


def check(task: Task, settings: Settings) -> None:
    """Refuse settings that do not suit this task."""
    shape, model = (task.states.count, task.actions.count), task.model_at()
    what = "a table of {:,} states × {:,} actions".format(*shape)
    checks.fits_in_memory(what, 2 * bytes_per_run(task, settings), "use fewer states")
    if settings.max_memory and not task.grows:
        raise ValueError(f"max_memory would be ignored: the table of {task.name} does not grow")
    if not settings.mask and _may_forbid(task) and hasattr(task, "simulator"):
        raise ValueError("mask=False would take actions that the simulator forbids; leave out its legal")
    if np.ndim(settings.initial_q):
        if settings.initial_q.shape != shape:
            raise ValueError(f"initial_q has shape {settings.initial_q.shape}, and {task.name} needs {what}")
        if np.isinf(settings.initial_q[model.legal if model else ...]).any():
            raise ValueError("initial_q must be finite for every action that may be taken")
    if settings.average_reward and model is not None and can_end(model):
        raise ValueError(f"average_reward is for tasks without end, and {task.name} can terminate; use gamma")
    if settings.until_gap is not None and model is None:
        raise ValueError(f"until_gap needs the optimum, and {task.name} has no exact model; use until_stable")


def _may_forbid(task: Task) -> bool:
    """Without a model: whether some action may turn out to be illegal."""
    simulator = getattr(task, "simulator", None)
    return simulator is None or bool(simulator.legal or simulator.policy)


def assemble(
    task: Task, settings: Settings, seeds: Sequence[int], rows: int, log: Log, observer: Observer
) -> Job:
    """A fresh run for each seed, with tables of so many rows."""
    parts = _Parts(task, settings, len(seeds), rows)
    learner = Learner(
        parts.values(), parts.policy(), parts.target(), parts.credit(), log, observer, task.cutoff
    )
    return Job(task.env_for(seeds), learner, new_runs(seeds))


class _Parts:
    def __init__(self, task: Task, settings: Settings, runs: int, rows: int) -> None:
        self.settings, self.runs, self.states, self.actions = settings, runs, rows, task.actions.count
        self.size = (self.runs, self.states, self.actions)
        self.legal = self._legal(task)
        self.encoder = Finder.of(runs, rows, task.compiled.width) if isinstance(task, CompiledTask) else None

    def _legal(self, task: Task) -> Legal | None:
        model = task.model_at()
        if model is not None:
            return None if model.legal.all() else SomeLegal(shared(packed(model.legal).ravel()))
        if not (self.settings.mask and _may_forbid(task)):
            return None
        return SomeLegal(np.tile(packed(np.ones(self.actions, bool)), (self.runs, self.states)))

    def _initial_q(self) -> Array:
        q = np.zeros((self.runs, self.states, row_length(self.actions)))
        if np.any(self.settings.initial_q):
            q[:, :, : self.actions] = np.nan_to_num(self.settings.initial_q, neginf=0)
        return q

    def values(self) -> Table:
        s = self.settings
        has_own = s.rule is not None or not isinstance(s.explore, str)
        writes_many = s.lam is not None or (s.planning and s.planner != "prioritized")
        if writes_many and not (has_own or s.until_stable):
            return Table.of(self._initial_q(), self.actions, self.legal, self.encoder)
        return (CheckedTable if has_own else RankedTable).of(
            self._initial_q(),
            self.actions,
            self.legal,
            self.encoder,
            greedy=np.zeros((self.runs, self.states * -(-self.actions // 8)), np.uint8),
            top=np.zeros((self.runs, self.states)),
            stability=Stability.of(s.until_stable, self.runs, self.states) if s.until_stable else Unwatched(),
        )

    def schedule(self, rate: schedules.Rate, *shape: int, ahead: int = 0) -> Schedule:
        """`shape` is that of what its visits are counted by."""
        if isinstance(rate, schedules.Visits):
            counts, rates = np.zeros((self.runs, *shape), np.int64), np.full((self.runs, *shape), rate.start)
            return Visits(rate.start, rate.omega, ahead, counts, rates)
        if not isinstance(rate, schedules.Ramp):
            return Constant(rate)
        if rate.span is None:
            return Constant(rate.start)
        kind = Linear if isinstance(rate, schedules.Linear) else Exponential
        return kind.of(Clock(rate.unit == "episodes", rate.origin, rate.span), rate.start, rate.end)

    def policy(self) -> Policy:
        s = self.settings
        if s.explore == "epsilon-greedy":
            return EpsilonGreedy(self.schedule(s.epsilon, self.states, 1, ahead=1), Fixed(s.ties == "first"))
        if s.explore == "boltzmann":
            return Boltzmann(self.schedule(s.temperature, self.states, 1, ahead=1))
        if s.explore == "ucb":
            return UpperBound(s.ucb_c, np.zeros(self.size[:2], np.int64), np.zeros(self.size, np.int64))
        policy: Policy = self._own(s.explore)
        return policy

    def target(self) -> Target:
        s = self.settings
        return TARGETS[s.algo] if s.rule is None else OwnTarget(self._own(s.rule), Fixed(s.on_policy))

    def _own(self, part: Any) -> Any:
        return own.as_part(part, self.settings.own, *self.size)

    def credit(self) -> Credit:
        s, credit = self.settings, self._discounted_credit()
        if not s.average_reward:
            return credit
        return Differential(Constant(0.0), 1.0, credit, s.beta, np.zeros(self.runs, record(Average)))

    def _discounted_credit(self) -> Credit:
        s = self.settings
        if s.algo == "double-q-learning":
            halves = Halves.of(np.repeat(self._initial_q(), 2, axis=1), self.actions, self.legal)
            return DoubleStep(self.schedule(s.alpha, 2 * self.states, self.actions), s.gamma, halves)
        alpha = self.schedule(s.alpha, self.states, self.actions)
        if s.rule is not None and own.defines(type(s.rule), "new_value"):
            return OwnStep(alpha, s.gamma)
        if s.algo == "monte-carlo":
            return WholeEpisode.of(alpha, s.gamma, self.runs, 255)
        if s.n_step > 1:
            return NStep.of(alpha, s.gamma, self.runs, s.n_step, n=s.n_step)
        if s.lam is not None and s.trace is not None:
            return TRACES[s.trace].of(alpha, s.gamma, s.lam, *self.size)
        return self._planner(alpha, s.planning) if s.planning else OneStep(alpha, s.gamma)

    def _planner(self, alpha: Schedule, updates: int) -> Credit:
        s = self.settings
        common = (alpha, s.gamma, updates, Experience.of(s.remember == "last", *self.size))
        if s.planner == "prioritized":
            return Sweeping(*common, s.theta, Heap.of(self.runs, self.states * self.actions))
        tried = Tried.of(*self.size)
        return DynaPlus(*common, tried, s.kappa) if s.planner == "dyna-plus" else Dyna(*common, tried)
