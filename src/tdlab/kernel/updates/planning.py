"""Planning: after each real step, more updates from the learned model (Sutton & Barto, chapter 8)."""

import dataclasses
import math
from typing import Any, Self

import numpy as np

from tdlab.base.arrays import Array
from tdlab.jit.intrinsics import below, signed, unsigned
from tdlab.jit.part import Part, records
from tdlab.kernel.policies import Policy
from tdlab.kernel.run import NOWHERE, Run, Transition, Update, agent_bits
from tdlab.kernel.targets import Target
from tdlab.kernel.updates.heap import Heap
from tdlab.kernel.updates.learned_model import LearnedModel
from tdlab.kernel.updates.one_step import TDRule, bootstrap_value, no_update, one_step_error
from tdlab.kernel.values.table import Table


class Planner(TDRule):
    updates: int
    model: LearnedModel

    def imagined(self, values: Table, policy: Policy, target: Target, run: Run, state: int) -> float:
        """The target's value of a state that the model leads to."""
        action = policy.choose(values, run, state) if target.samples() else NOWHERE
        return target.next_value(values, policy, run, state, action)

    def has_room(self) -> bool:
        return self.model.has_room()

    def grown(self) -> Self:
        return dataclasses.replace(self, model=self.model.grown())


class Visited:
    states: int


class Tried(Part):
    """The states that were acted in, and for each the actions to plan with."""

    visited: Any
    state: Array
    counts: Array
    action: Array

    @classmethod
    def of(cls, runs: int, states: int, actions: int) -> Self:
        lists = (np.zeros((runs, *shape), np.uint32) for shape in ([states], [states], [states, actions]))
        return cls(records(Visited, runs), *lists)

    def add(self, state: int, action: int) -> None:
        count = self.counts[state]
        if action in self.action[state, :count]:
            return
        if count == 0:
            self.state[self.visited.states] = state
            self.visited.states += 1
        self.action[state, count] = action
        self.counts[state] += 1

    def draw(self, bits: int) -> tuple[int, int]:
        """A state from the upper half of the bits, and one of its actions from the lower."""
        state = self.state[unsigned(below(bits, self.visited.states))]
        turn = below(bits << unsigned(32), self.counts[state])
        return signed(state), signed(self.action[state, unsigned(turn)])

    def is_valid(self) -> bool:
        states, actions = self.action.shape[1:]
        places = np.arange(actions)
        listed = np.where(places < self.counts[..., None], self.action, actions + places)
        return bool(
            self.visited["states"][0] == np.count_nonzero(self.counts) <= states
            and self.counts.max() <= actions
            and np.diff(np.sort(listed)).all()  # no state lists an action twice
        )


class Dyna(Planner):
    """Dyna-Q: one-step updates of a random visited state and a random action tried there (§8.2)."""

    tried: Tried

    def admit(self, values: Table, t: Transition) -> None:
        self.tried.add(t.state, t.action)

    def bonus(self, run: Run, pair: Any) -> float:
        return 0.0

    def update(self, values: Table, policy: Policy, target: Target, run: Run, t: Transition) -> Update:
        ahead = bootstrap_value(values, policy, target, run, t)
        update = self.move(values, run, t.state, t.action, t.reward, self.gamma, ahead)
        if not self.model.pair(t.state, t.action).count:
            self.admit(values, t)
        self.model.learn(t, run.steps)
        for _ in range(self.updates):
            state, action = self.tried.draw(agent_bits(run))
            pair, reward, next_state, terminated = self.model.pair(state, action), 0.0, state, False
            if pair.count:
                seen = self.model.sample(pair, agent_bits(run))
                reward, next_state, terminated = seen.reward, signed(seen.next_state), seen.terminated == 1
            ahead = 0.0 if terminated else self.imagined(values, policy, target, run, next_state)
            self.move(values, run, state, action, reward + self.bonus(run, pair), self.gamma, ahead)
        return update


class DynaPlus(Dyna):
    """Dyna-Q+: a pair last tried τ steps ago is imagined to pay κ √τ more (§8.3).

    Actions never tried are planned with too, as if they led back to their state and paid nothing.
    """

    kappa: float

    def admit(self, values: Table, t: Transition) -> None:
        for action in range(values.actions if self.tried.counts[t.state] < values.actions else 0):
            if action == t.action or values.allows(t.state, action):
                self.tried.add(t.state, action)

    def bonus(self, run: Run, pair: Any) -> float:
        return self.kappa * math.sqrt(run.steps - pair.last_tried)


class PrioritizedSweeping(Planner):
    """Prioritized sweeping: the pairs with the largest errors first, then those that lead to them (§8.4).

    An update averages over all the outcomes seen, which for a deterministic env is the book's rule.
    """

    theta: float
    queue: Heap

    def expected(
        self, values: Table, policy: Policy, target: Target, run: Run, state: int, action: int
    ) -> tuple[float, float]:
        """The mean reward, and the mean value of the next state."""
        pair, reward, ahead = self.model.pair(state, action), 0.0, 0.0
        index = pair.newest
        while index:
            seen = self.model.pool[unsigned(index)]
            share, index = seen.count / pair.count, signed(seen.sibling)
            reward += share * seen.reward
            if not seen.terminated:
                ahead += share * self.imagined(values, policy, target, run, signed(seen.next_state))
        return reward, ahead

    def error_before(self, values: Table, policy: Policy, target: Target, run: Run, t: Transition) -> float:
        return one_step_error(values, policy, target, run, t, self.gamma)

    def consider(
        self, values: Table, policy: Policy, target: Target, run: Run, state: int, action: int
    ) -> None:
        reward, ahead = self.expected(values, policy, target, run, state, action)
        priority = abs(reward + self.gamma * ahead - values.get(state, action))
        if priority > self.theta:
            self.queue.raise_to(state * values.actions + action, priority)

    def update(self, values: Table, policy: Policy, target: Target, run: Run, t: Transition) -> Update:
        self.model.learn(t, run.steps)
        self.consider(values, policy, target, run, t.state, t.action)
        update = no_update(t)
        for _ in range(self.updates):
            if not self.queue.size.count:
                break
            state, action = divmod(self.queue.pop(), values.actions)
            reward, ahead = self.expected(values, policy, target, run, state, action)
            made = self.move(values, run, state, action, reward, self.gamma, ahead)
            update = made if math.isfinite(update.new) else update
            index = self.model.arrivals[state]
            while index:
                seen = self.model.pool[index]
                self.consider(values, policy, target, run, signed(seen.state), signed(seen.action))
                index = seen.neighbour
        return update
