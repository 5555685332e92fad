"""Choosing the parts that make up a learner."""

from collections.abc import Sequence

import numpy as np

from tdlab import checks
from tdlab.agents import schedules
from tdlab.agents.settings import Settings
from tdlab.envs.task import Task
from tdlab.kernel.credit import Credit, OneStep
from tdlab.kernel.learner import Learner
from tdlab.kernel.logs import Log, Observer
from tdlab.kernel.loop import Job
from tdlab.kernel.part import Fixed, shared
from tdlab.kernel.policies import EpsilonGreedy, Policy
from tdlab.kernel.run import new_runs
from tdlab.kernel.schedules import Clock, Constant, Exponential, Linear, Schedule
from tdlab.kernel.targets import Greedy, Sampled, Target
from tdlab.kernel.values import Legal, RankedTable, SomeLegal, Table, packed, row_length

TARGETS: dict[str, Target] = {"sarsa": Sampled(), "q-learning": Greedy()}


def bytes_per_run(task: Task, settings: Settings) -> int:
    return task.states.count * (9 * row_length(task.actions.count) + 8)


def check_memory(task: Task, settings: Settings, runs: int = 1) -> None:
    what = f"a table of {task.states.count:,} states × {task.actions.count:,} actions"
    checks.fits_in_memory(what, 2 * runs * bytes_per_run(task, settings), "use fewer states")


def assemble(task: Task, settings: Settings, seeds: Sequence[int], log: Log) -> Job:
    """A fresh run for each seed."""
    parts = _Parts(task, settings, len(seeds))
    learner = Learner(
        parts.values(), parts.policy(), TARGETS[settings.algo], parts.credit(), log, Observer(), task.cutoff
    )
    return Job(task.dynamics, learner, new_runs(seeds))


class _Parts:
    def __init__(self, task: Task, settings: Settings, runs: int) -> None:
        self.task, self.settings, self.runs = task, settings, runs
        self.states, self.actions = task.states.count, task.actions.count

    def legal(self) -> Legal | None:
        model = self.task.model_at()
        if model is not None:
            return None if model.legal.all() else SomeLegal(shared(packed(model.legal).ravel()))
        if not self.settings.mask:
            return None
        return SomeLegal(np.tile(packed(np.ones(self.actions, bool)), (self.runs, self.states)))

    def values(self) -> Table:
        q = np.full((self.runs, self.states, row_length(self.actions)), self.settings.initial_q)
        greedy = np.zeros((self.runs, self.states * -(-self.actions // 8)), np.uint8)
        return RankedTable.of(
            q, self.actions, self.legal(), greedy=greedy, top=np.zeros((self.runs, self.states))
        )

    def schedule(self, rate: schedules.Rate) -> Schedule:
        if not isinstance(rate, schedules.Ramp):
            return Constant(rate)
        if rate.span is None:
            return Constant(rate.start)
        kind = Linear if isinstance(rate, schedules.Linear) else Exponential
        return kind.of(Clock(rate.unit == "episodes", rate.origin, rate.span), rate.start, rate.end)

    def policy(self) -> Policy:
        return EpsilonGreedy(self.schedule(self.settings.epsilon), Fixed(self.settings.ties == "first"))

    def credit(self) -> Credit:
        return OneStep(self.schedule(self.settings.alpha), self.settings.gamma)
