"""Parts that make the loop follow a fixed policy and keep score, for estimates by rollout."""

from tdlab.base.arrays import Array
from tdlab.jit.intrinsics import happens
from tdlab.kernel.policies import Policy
from tdlab.kernel.run import Run, Transition, Update, agent_bits
from tdlab.kernel.targets import Target
from tdlab.kernel.updates.one_step import UpdateRule
from tdlab.kernel.values.table import Table


class Follow(Policy):
    """Takes the table's values for probabilities, each row summing to 1."""

    def choose(self, values: Table, run: Run, state: int) -> int:
        bits, below = agent_bits(run), 0.0
        for action in range(values.actions):
            below += values.get(state, action)
            if happens(bits, below):
                return action
        return values.first_greedy(state)


class FirstGreedy(Policy):
    def choose(self, values: Table, run: Run, state: int) -> int:
        return values.first_greedy(state)


class ReturnSum(UpdateRule):
    """Learns nothing, and adds up each episode's Σ γᵗ R."""

    discounted: Array
    weight: Array

    def update(self, values: Table, policy: Policy, target: Target, run: Run, t: Transition) -> Update:
        self.weight[0] = 1.0 if run.length == 0 else self.gamma * self.weight[0]
        self.discounted[run.episodes] += self.weight[0] * t.reward
        return Update(t.state, t.action, 0.0, 0.0, t.reward, self.gamma, 0.0, 0.0)

    def catch_up(self, values: Table, t: Transition) -> None:
        pass
