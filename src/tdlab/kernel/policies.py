"""How a learner chooses its actions."""

from tdlab.kernel.bits import happens
from tdlab.kernel.part import Part
from tdlab.kernel.run import Run, agent_bits
from tdlab.kernel.schedules import Schedule
from tdlab.kernel.values import Table


class Policy(Part):
    def choose(self, values: Table, run: Run, state: int) -> int:
        raise NotImplementedError


class EpsilonGreedy(Policy):
    """Any legal action with probability ε, otherwise a best one (Sutton & Barto §2.2).

    Ties break at random. With `first_wins` they go to the lowest action, unless all actions tie.
    """

    epsilon: Schedule
    first_wins: int

    def breaks_tie(self, values: Table, state: int) -> bool:
        return self.first_wins == 1 and values.count_greedy(state) < values.count_legal(state)

    def choose(self, values: Table, run: Run, state: int) -> int:
        self.epsilon.visit(state, 0)
        bits = agent_bits(run)
        explore = happens(bits, self.epsilon.at(run, state, 0))
        if self.breaks_tie(values, state) and not explore:
            return values.first_greedy(state)
        return values.pick(state, bits, explore)
