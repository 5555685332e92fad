"""Targets: each algorithm's estimate of the next state's value."""

from tdlab.jit.part import Part
from tdlab.kernel.policies import Policy
from tdlab.kernel.run import Run
from tdlab.kernel.values.table import Table


class Target(Part):
    """The value of S′ that an update bootstraps from."""

    def samples(self) -> bool:
        """Whether the next action is chosen before the update, and passed to `next_value`."""
        return False

    def next_value(self, values: Table, policy: Policy, run: Run, state: int, action: int) -> float:
        raise NotImplementedError

    def through(self, values: Table, state: int, action: int, later: float) -> float:
        """Within an n-step return: a state's value, given the return G after the action taken."""
        return later

    def ratio(self, values: Table, policy: Policy, run: Run, state: int, action: int) -> float:
        """For off-policy traces: the importance ratio of the policy whose values are learned."""
        return policy.ratio(values, run, state, action)


class StateValueTarget(Target):
    """TD prediction's target, V(S′) (Sutton 1988; Sutton & Barto §6.1)."""

    def next_value(self, values: Table, policy: Policy, run: Run, state: int, action: int) -> float:
        return values.get(state, 0)


class SarsaTarget(Target):
    """SARSA's on-policy target, Q(S′, A′) (Rummery & Niranjan 1994; Sutton & Barto §6.4)."""

    def samples(self) -> bool:
        return True

    def next_value(self, values: Table, policy: Policy, run: Run, state: int, action: int) -> float:
        return values.get(state, action)


class QLearningTarget(Target):
    """Q-learning's off-policy target, max Q(S′, ·) (Watkins 1989; Sutton & Barto §6.5)."""

    def next_value(self, values: Table, policy: Policy, run: Run, state: int, action: int) -> float:
        return values.best(state)

    def through(self, values: Table, state: int, action: int, later: float) -> float:
        """Tree backup: max Q(S, ·) + π(A | S) (G − Q(S, A)), for the greedy π (Sutton & Barto §7.5)."""
        values.recompute(state)
        return values.best(state) + values.greedy_share(state, action) * (later - values.get(state, action))

    def ratio(self, values: Table, policy: Policy, run: Run, state: int, action: int) -> float:
        taken = policy.probability(values, run, state, action)
        return values.greedy_share(state, action) / taken if taken > 0 else 0.0


class ExpectedSarsaTarget(Target):
    """Expected SARSA's target, Σ π(a | S′) Q(S′, a) (van Seijen et al. 2009; Sutton & Barto §6.6)."""

    def next_value(self, values: Table, policy: Policy, run: Run, state: int, action: int) -> float:
        return policy.expectation(values, run, state)
