"""Driving the compiled loop from Python: in slices of time, growing the parts that fill up."""

import dataclasses
import functools
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from tdlab.base.arrays import Array
from tdlab.engine import custom_features
from tdlab.envs.task import Task
from tdlab.jit.packing import Packed
from tdlab.kernel import entry_points, loop
from tdlab.kernel.dynamics.tabular import ContinuousEnv
from tdlab.kernel.loop import Job
from tdlab.kernel.run import (
    CROWDED,
    DIVERGED,
    EPISODIC,
    FAULT,
    FULL,
    INVALID_POLICY,
    NAN_OBSERVATION,
    NEAR_OPTIMAL,
    NOWHERE,
    RUNNING,
    STABLE,
)
from tdlab.kernel.values.masks import SomeLegal, groups_of, packed
from tdlab.kernel.values.stability import Stability
from tdlab.mdp.model import Model
from tdlab.spaces.box import Box

Tick = Callable[[], None]
"""Called between slices of work. If it raises, the work stops and what was learned is kept."""


class Diverged(ValueError):
    """The values have stopped being finite."""


ERRORS = {
    DIVERGED: (
        Diverged,
        "the values stopped being finite at step {step:,}. Likely causes: a reward that is NaN, infinite or "
        "huge, or too large a step size. With traces or features try a smaller alpha or lam",
    ),
    EPISODIC: (
        ValueError,
        "the env terminated at step {step:,}, and average_reward is for tasks without end",
    ),
    NAN_OBSERVATION: (
        Diverged,
        "at step {step:,} an observation held NaN. Look in the env for 0/0, or the root of a negative number",
    ),
    INVALID_POLICY: (
        ValueError,
        "at step {step:,} the policy's weights were not all finite and at least 0, with one above 0",
    ),
}


class SliceLength:
    """How many steps make a slice of a few tens of milliseconds, whatever a step costs."""

    def __init__(self, quota: int) -> None:
        self.quota = quota

    def adjust(self, started: float) -> None:
        took = time.perf_counter() - started
        if took < 0.01:
            self.quota *= 32 if took < 0.001 else 4
        elif took > 0.06:
            self.quota = max(1, self.quota // 2)


class Batch:
    """Runs that share their settings and their compiled code."""

    def __init__(self, task: Task, job: Job, pace: SliceLength | None = None) -> None:
        self.task, self._pace = task, pace or SliceLength(1024)
        self.window: ContinuousEnv | None = None
        """Where Python writes a continuous observation."""
        if isinstance(task.states, Box):
            groups = groups_of(task.actions.count)
            self.window = ContinuousEnv(np.zeros((1, len(task.states.low))), np.zeros((1, groups), np.uint8))
        self.use(job)

    def use(self, job: Job) -> None:
        self.pinned = Packed(job)
        self.python_step = (
            self.pinned if self.window is None else Packed(dataclasses.replace(job, env=self.window))
        )
        """The job for single steps from Python, which reads continuous observations from the window."""
        values = job.learner.values
        self._values = Packed(values)
        vars(self).pop("first_greedy", None)  # it holds the address of the old values
        self.runs: Array = job.run
        self.q = values.q.reshape(len(job.run), -1, values.groups * values.width)[:, :, : values.actions]
        """Runs × states × actions: a view of the values, in which illegal actions are not masked."""

    def peek(self, observation: Any) -> int:
        """The row that holds a continuous observation's values, in a batch of one run."""
        assert self.window is not None
        assert isinstance(self.task.states, Box)
        self.task.states.write(observation, vector := np.empty_like(self.window.vector[0]))
        if np.count_nonzero(np.isnan(vector)):  # `any` takes three times as long
            raise ValueError(f"{observation!r} holds NaN")
        self.window.vector[0] = vector
        state: int = self.python_step.entry(entry_points.peek)(self.python_step.address)
        custom_features.raise_pending()
        return state

    @property
    def job(self) -> Job:
        return self.pinned.part

    def swap(self, **parts: Any) -> None:
        """Put other parts into the learner."""
        self.use(dataclasses.replace(self.job, learner=dataclasses.replace(self.job.learner, **parts)))

    def refresh(self, state: int | None = None) -> None:
        """Bring the caches up to date, for one state or for all."""
        first, end = (0, self.q.shape[1]) if state is None else (state, state + 1)
        self._values.entry(entry_points.refresh)(self._values.address, len(self.runs), first, end)

    def write(self, q: Array, legal: Array) -> None:
        """For a single run: set the first states' values and, where they can change, legal actions."""
        self.q[0, : len(q)] = q
        held = self.job.learner.values.legal
        if isinstance(held, SomeLegal) and held.sets.flags.writeable:
            sets = packed(legal).ravel()
            held.sets[0, : len(sets)] = sets
        self.refresh()

    def allow(self, state: int, legal: Array) -> None:
        """Set a state's legal actions, a byte per group, in a batch of one run."""
        if self.window is not None:  # they go with the next observation
            self.window.legal[0] = legal
        else:
            self.set_legal(state, legal)

    @property
    def masks_can_change(self) -> bool:
        held = self.job.learner.values.legal
        return isinstance(held, SomeLegal) and held.sets.flags.writeable

    def set_legal(self, state: int, legal: Array) -> None:
        """As `allow`, for a row of the table itself."""
        sets: Array = self.job.learner.values.legal.sets  # type: ignore[attr-defined]
        sets[0, state * len(legal) : (state + 1) * len(legal)] = legal
        self._values.entry(entry_points.refresh)(self._values.address, 1, state, state + 1)

    def legal(self, states: Any = slice(None)) -> Array:
        """For some states, which actions are legal. The first axis is of runs, or of one if they share."""
        values = self.job.learner.values
        if not isinstance(values.legal, SomeLegal):
            return np.ones(self.q[:1, states].shape, bool)
        sets = values.legal.sets.reshape(-1, self.q.shape[1], values.groups)[:, states]
        return np.unpackbits(sets, -1, values.actions, "little").view(bool)

    def allows(self, state: int, action: int) -> bool:
        """Whether an action is legal in a state, in a batch of one run."""
        values = self.job.learner.values
        if not isinstance(values.legal, SomeLegal):
            return True
        return bool(values.legal.sets.item(state * values.groups + action // 8) >> action % 8 & 1)

    def masked_q(self, states: Any = slice(None)) -> Array:
        """A copy of some states' values, with illegal actions at −inf."""
        return np.where(self.legal(states), self.q[:, states], -np.inf)

    def policies(self) -> Array:
        """Runs × states: the first of the best legal actions."""
        actions = np.empty(self.q.shape[:2], np.int64)
        pinned = Packed(entry_points.Policies(self.job.learner.values, actions))
        pinned.entry(entry_points.write_policies, nogil=True)(pinned.address, len(actions))
        return actions

    @functools.cached_property
    def first_greedy(self) -> Callable[[int], int]:
        """Gives the first best action in a state of a single run, or NOWHERE if it has no legal action."""
        return functools.partial(self._values.entry(entry_points.first_greedy), self._values.address)

    def leave_impossible_episode(self, model: Model | None) -> None:
        """After a change of env, give up the episode under way unless its next action exists there."""
        run = self.runs[0]
        possible = (
            model is not None
            and run["position"] == run["state"]
            and model.present[run["state"], run["action"]]
        )
        if run["state"] != NOWHERE and not possible:
            self.leave_episode()

    def leave_episode(self, run: int = 0) -> None:
        """Give up the episode under way."""
        self.pinned.entry(entry_points.leave)(self.pinned.address, run)

    def advance(self, steps: int, episodes: int, tick: Tick = lambda: None) -> None:
        """Bring every run up to so many steps or so many episodes."""
        runs = self.runs
        while True:
            if len(runs) > 2 and self.job.env.is_large():
                self._drive(loop.advance_in_rounds, steps, episodes, tick)
            elif len(runs) > 1:
                self._drive(loop.advance_in_pairs, steps, episodes, tick)
            if len(runs) == 1 or self.going(steps, episodes).any():
                self._drive(loop.advance, steps, episodes, tick)
            if not self.recover():
                return
            tick()

    def going(self, steps: int, episodes: int) -> Array:
        """Which runs have neither halted nor reached so many steps or episodes."""
        runs = self.runs
        going: Array = (runs["status"] == RUNNING) & (runs["steps"] < steps) & (runs["episodes"] < episodes)
        return going

    def _drive(self, function: Callable[..., int], steps: int, episodes: int, tick: Tick) -> None:
        advance, first, runs = self.pinned.entry(function, nogil=True), 0, len(self.runs)
        while True:
            started = time.perf_counter()
            first = advance(self.pinned.address, first, runs, steps, episodes, self._pace.quota)
            if first == runs:
                return
            self._pace.adjust(started)
            tick()

    def recover(self) -> bool:
        """Raise a halted run's error, or enlarge the arrays that are full. Returns whether any were."""
        status = self.runs["status"]
        if not np.count_nonzero(status):
            return False
        if (worst := int(status.max())) in ERRORS:
            error, message = ERRORS[worst]
            raise error(message.format(step=self.runs["steps"][status.argmax()]))
        if worst == FAULT:
            status[run := int(status.argmax())] = FULL
            self.leave_episode(run)
            custom_features.raise_pending()
            self.task.repeat_failure(self.job.env, run)
        if not (status == FULL).any():
            return False
        self.make_room()
        status[status == FULL] = RUNNING
        return True

    def make_room(self) -> None:
        learner = self.job.learner
        self.swap(log=learner.log.grown(self.runs), update_rule=learner.update_rule.grown())

    def resume(self) -> None:
        """Let a run that stopped early continue. The count of steps for `until_stable` starts again."""
        if not (status := self.runs["status"][0]):
            return
        if status in (STABLE, NEAR_OPTIMAL, CROWDED):
            self.runs["status"][0] = FULL  # the loop then checks whether a part must grow
            if isinstance(stability := getattr(self.job.learner.values, "stability", None), Stability):
                stability.calm["steps"] = 0
        self.recover()
