"""The interface of update rules, and the rules that change one value per step."""

import dataclasses
import math
from typing import Any, Self

from tdlab.jit.compiler import inlined
from tdlab.jit.intrinsics import low_half
from tdlab.jit.part import Part
from tdlab.kernel.policies import Policy
from tdlab.kernel.run import EPISODIC, NOWHERE, Run, Transition, Update, agent_bits, halt
from tdlab.kernel.schedules import Schedule
from tdlab.kernel.targets import Target
from tdlab.kernel.values.greedy_cache import DoubleTable
from tdlab.kernel.values.table import Table


@inlined
def bootstrap_value(values: Table, policy: Policy, target: Target, run: Run, t: Transition) -> float:
    """The target's value of S′, or 0 on termination. A step that is only truncated still bootstraps."""
    return 0.0 if t.terminated else target.next_value(values, policy, run, t.next_state, t.next_action)


@inlined
def first_ratio(values: Table, policy: Policy, run: Run, state: int, action: int) -> float:
    """ρ of a return's first action. It is 1 for Q(S, A), which takes that action as given."""
    return policy.ratio(values, run, state, action) if values.is_of_states() else 1.0


@inlined
def next_ratio(values: Table, policy: Policy, target: Target, run: Run, t: Transition) -> float:
    """ρ of A′ if the target samples it, and otherwise 1."""
    is_sampled = target.samples() and not t.terminated
    return policy.ratio(values, run, t.next_state, t.next_action) if is_sampled else 1.0


@inlined
def step_ratio(values: Table, policy: Policy, target: Target, run: Run, t: Transition) -> float:
    """The importance ratio of a one-step error. On-policy it is 1, and the compiler drops it."""
    return first_ratio(values, policy, run, t.state, t.action) * next_ratio(values, policy, target, run, t)


@inlined
def no_update(t: Transition) -> Update:
    """For a step that changes nothing yet. `new` carries the reward, so that a NaN is noticed at once."""
    return Update(NOWHERE, NOWHERE, 0.0, 0.0, t.reward, 0.0, 0.0, t.reward)


@inlined
def one_step_error(
    values: Table, policy: Policy, target: Target, run: Run, t: Transition, gamma: float
) -> float:
    """δ = R + γ × the target − Q(S, A), from the current values."""
    values.recompute(t.state)
    return t.reward + gamma * bootstrap_value(values, policy, target, run, t) - values.get(t.state, t.action)


class UpdateRule(Part):
    """Decides which values a transition changes, and by how much."""

    alpha: Schedule
    gamma: float

    def update(self, values: Table, policy: Policy, target: Target, run: Run, t: Transition) -> Update:
        raise NotImplementedError

    def catch_up(self, values: Table, t: Transition) -> None:
        """Bring the values of S′ up to date with the update just made."""
        values.recompute(t.next_state)

    def td_error(self, update: Update) -> float:
        """The δ of an update that this rule made. By default, the change in value divided by α."""
        return (update.new - update.old) / update.alpha if update.alpha else 0.0

    def error_before(self, values: Table, policy: Policy, target: Target, run: Run, t: Transition) -> float:
        """The transition's δ, from a rule whose `update` may return another pair's update. Otherwise NaN."""
        return math.nan

    def flush(self, values: Table, policy: Policy, target: Target, run: Run, t: Transition) -> Update:
        """Make the updates that wait for later rewards, bootstrapping from the end of `t`."""
        return no_update(t)

    def forget(self) -> None:
        """Clear what the rule keeps about the current episode, such as its traces."""

    def has_room(self) -> bool:
        """Whether one more step fits in this part's arrays."""
        return True

    def grown(self) -> Self:
        """In Python: the part with room for more steps."""
        return self

    def move(
        self, values: Table, run: Run, state: int, action: int, reward: float, discount: float, ahead: float
    ) -> Update:
        """Q(S, A) ← Q(S, A) + α [reward + discount × ahead − Q(S, A)]."""
        return self.move_by(
            values, self.step_size(run, state, action), state, action, reward, discount, ahead
        )

    def step_size(self, run: Run, state: int, action: int) -> float:
        """Count a visit to the pair, and return its α."""
        self.alpha.visit(state, action)
        return self.alpha.at(run, state, action)

    def move_by(
        self,
        values: Table,
        alpha: float,
        state: int,
        action: int,
        reward: float,
        discount: float,
        ahead: float,
    ) -> Update:
        """`move` with the given step size."""
        old = values.value_before_update(state, action)
        new = old + alpha * (reward + discount * ahead - old)
        values.set(state, action, new)
        return Update(state, action, old, alpha, reward, discount, ahead, new)


class TDRule(UpdateRule):
    """A rule whose updates move toward reward + discount × ahead, so that δ is known exactly."""

    def td_error(self, update: Update) -> float:
        return update.reward + update.discount * update.ahead - update.old


class TD0(TDRule):
    """TD(0): the last pair moves toward R + γ × the target, by α ρ (Sutton & Barto §6.1 and §11.1)."""

    def update(self, values: Table, policy: Policy, target: Target, run: Run, t: Transition) -> Update:
        ahead = bootstrap_value(values, policy, target, run, t)
        alpha = self.step_size(run, t.state, t.action) * step_ratio(values, policy, target, run, t)
        return self.move_by(values, alpha, t.state, t.action, t.reward, self.gamma, ahead)

    def catch_up(self, values: Table, t: Transition) -> None:
        values.recompute_after(t.next_state, t.action)


class DoubleQ(TDRule):
    """Double Q-learning: one table picks the next action, and the other gives its value (van Hasselt 2010).

    Each step updates one of the two tables, chosen at random. The agent acts on their mean.
    """

    halves: DoubleTable

    def update(self, values: Table, policy: Policy, target: Target, run: Run, t: Transition) -> Update:
        halves, bits, ahead = self.halves, agent_bits(run), 0.0
        half = low_half(bits) & 1
        if not t.terminated:
            chosen = halves.pick(2 * t.next_state + half, bits, False)
            ahead = halves.get(2 * t.next_state + 1 - half, chosen)
        u = self.move(halves, run, 2 * t.state + half, t.action, t.reward, self.gamma, ahead)
        values.set(t.state, t.action, u.new / 2 + halves.get(2 * t.state + 1 - half, t.action) / 2)
        return Update(t.state, u.action, u.old, u.alpha, u.reward, u.discount, u.ahead, u.new)


class Average:
    reward: float


class Differential(UpdateRule):
    """Another rule at γ = 1, on R − R̄, where R̄ ← R̄ + β δ is the mean reward (Sutton & Barto §10.3)."""

    inner: UpdateRule
    beta: float
    average: Any

    def update(self, values: Table, policy: Policy, target: Target, run: Run, t: Transition) -> Update:
        if t.terminated:
            halt(run, EPISODIC)
        surplus = t.reward - self.average.reward
        centred = Transition(t.state, t.action, surplus, t.next_state, t.next_action, t.terminated, t.last)
        u = self.inner.update(values, policy, target, run, centred)
        self.average.reward += self.beta * (u.reward + u.discount * u.ahead - u.old)
        return u

    def td_error(self, update: Update) -> float:
        return self.inner.td_error(update)

    def error_before(self, values: Table, policy: Policy, target: Target, run: Run, t: Transition) -> float:
        error: float = self.inner.error_before(values, policy, target, run, t) - self.average.reward
        return error

    def flush(self, values: Table, policy: Policy, target: Target, run: Run, t: Transition) -> Update:
        return self.inner.flush(values, policy, target, run, t)

    def forget(self) -> None:
        self.inner.forget()

    def has_room(self) -> bool:
        return self.inner.has_room()

    def grown(self) -> Self:
        return dataclasses.replace(self, inner=self.inner.grown())
