"""Update rules that wait for later rewards: n-step returns and Monte Carlo."""

import dataclasses
from typing import Any, Self

from tdlab.base.arrays import Array
from tdlab.jit.intrinsics import signed, unsigned
from tdlab.jit.part import records, widened
from tdlab.kernel.policies import Policy
from tdlab.kernel.run import NOWHERE, Run, Transition, Update
from tdlab.kernel.schedules import Schedule
from tdlab.kernel.targets import Target
from tdlab.kernel.updates.one_step import (
    UpdateRule,
    bootstrap_value,
    first_ratio,
    next_ratio,
    no_update,
    one_step_error,
)
from tdlab.kernel.values.table import Table


class Waiting:
    state: int
    action: int
    reward: float
    ahead: float


class Queue:
    first: int
    count: int


class DelayedUpdate(UpdateRule):
    """Keeps the steps that wait for their update, in a ring whose length is a power of two."""

    waiting: Array
    queue: Any

    @classmethod
    def of(
        cls, alpha: Schedule, gamma: float, runs: int, room: int, record: type = Waiting, **more: Any
    ) -> Self:
        ring = records(record, (runs, 1 << room.bit_length()))
        return cls(alpha, gamma, ring, records(Queue, runs), **more)

    def step(self, place: int) -> Any:
        return self.waiting[unsigned((self.queue.first + place) & (len(self.waiting) - 1))]

    def remember(self, t: Transition) -> None:
        step = self.step(self.queue.count)
        step.state, step.action, step.reward = t.state, t.action, t.reward
        self.queue.count += 1

    def update_oldest(self, values: Table, run: Run, ahead: float, ratio: float) -> Update:
        step = self.step(0)
        self.queue.first += 1
        self.queue.count -= 1
        state, action = signed(step.state), signed(step.action)
        alpha = ratio * self.step_size(run, state, action)
        return self.move_by(values, alpha, state, action, step.reward, self.gamma, ahead)

    def error_before(self, values: Table, policy: Policy, target: Target, run: Run, t: Transition) -> float:
        return one_step_error(values, policy, target, run, t, self.gamma)

    def forget(self) -> None:
        self.queue.first = self.queue.count = 0

    def is_valid(self) -> bool:
        return bool(0 <= self.queue["count"][0] <= self.waiting.shape[1])


class NStep(DelayedUpdate):
    """G = R₁ + γ R₂ + … + γⁿ × the target, for the pair n steps back (Sutton & Barto §7.2 and §7.5).

    With a behaviour policy, the step size is weighted by the ratios of the actions that G depends on (§7.3).
    """

    n: int

    def update(self, values: Table, policy: Policy, target: Target, run: Run, t: Transition) -> Update:
        self.remember(t)
        return self.flush(values, policy, target, run, t)

    def flush(self, values: Table, policy: Policy, target: Target, run: Run, t: Transition) -> Update:
        """Update the pair that has waited n steps or, at the episode's end, all of them."""
        update = no_update(t)
        while self.queue.count >= (1 if t.last else self.n):
            if update.state != NOWHERE:
                values.recompute(t.next_state)
            ahead = bootstrap_value(values, policy, target, run, t)
            ratio = next_ratio(values, policy, target, run, t)
            for place in range(self.queue.count - 1, 0, -1):
                step = self.step(place)
                ratio *= policy.ratio(values, run, step.state, step.action)
                ahead = target.through(values, step.state, step.action, step.reward + self.gamma * ahead)
            ratio *= first_ratio(values, policy, run, self.step(0).state, self.step(0).action)
            update = self.update_oldest(values, run, ahead, ratio)
        return update


class MonteCarloReturn(DelayedUpdate):
    """Every-visit Monte Carlo: each pair in turn moves toward the return since (Sutton & Barto §6.1).

    When an episode is truncated, the target's value stands in for the rest of the return.
    """

    def update(self, values: Table, policy: Policy, target: Target, run: Run, t: Transition) -> Update:
        self.remember(t)
        return self.flush(values, policy, target, run, t) if t.last else no_update(t)

    def flush(self, values: Table, policy: Policy, target: Target, run: Run, t: Transition) -> Update:
        ahead = bootstrap_value(values, policy, target, run, t)
        for place in range(self.queue.count - 1, -1, -1):
            step = self.step(place)
            step.ahead, ahead = ahead, step.reward + self.gamma * ahead
        first = self.update_oldest(values, run, self.step(0).ahead, 1.0)
        while self.queue.count:
            self.update_oldest(values, run, self.step(0).ahead, 1.0)
        return first

    def has_room(self) -> bool:
        return bool(self.queue.count < len(self.waiting))

    def grown(self) -> Self:
        room = self.waiting.shape[1]
        return (
            self
            if self.queue["count"].max() < room
            else dataclasses.replace(self, waiting=widened(self.waiting, 2 * room))
        )
