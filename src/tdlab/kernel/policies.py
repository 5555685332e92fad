"""How a learner chooses its actions."""

import math

from tdlab.base.arrays import Array
from tdlab.jit.intrinsics import below, happens
from tdlab.jit.part import Part
from tdlab.kernel.run import INVALID_POLICY, Run, agent_bits, halt
from tdlab.kernel.schedules import Schedule
from tdlab.kernel.values.table import Table


class Policy(Part):
    """Chooses among the legal actions in proportion to their `weight`."""

    def weight(self, values: Table, run: Run, state: int, action: int) -> float:
        raise NotImplementedError

    def note(self, state: int, action: int) -> None:
        """Called for each action that is taken in the env, and not for those of planning."""

    def meet(self, state: int) -> None:
        """Called for each new observation, before an action is chosen there."""

    def ratio(self, values: Table, run: Run, state: int, action: int) -> float:
        """The importance ratio ρ = π(a | s) / b(a | s) of the target policy to the behaviour policy."""
        return 1.0

    def legal_weight(self, values: Table, run: Run, state: int, action: int, best: float) -> float:
        """`best` is the state's highest value, which is found once for all its actions."""
        return self.weight(values, run, state, action) if values.allows(state, action) else 0.0

    def choose(self, values: Table, run: Run, state: int) -> int:
        """Draw in one pass: each action replaces the choice with probability weight / total so far."""
        chosen, total, lowest = values.first_greedy(state), 0.0, 0.0
        best = values.best(state)
        for action in range(values.actions):
            weight = self.legal_weight(values, run, state, action, best)
            total, lowest = total + weight, min(lowest, weight)
            if weight > 0 and happens(agent_bits(run), weight / total):
                chosen = action
        if lowest < 0 or not 0 < total < math.inf:
            halt(run, INVALID_POLICY)
        return chosen

    def probability(self, values: Table, run: Run, state: int, action: int) -> float:
        """π(a | s)."""
        total, best = 0.0, values.best(state)
        for other in range(values.actions):
            total += self.legal_weight(values, run, state, other, best)
        return self.legal_weight(values, run, state, action, best) / total

    def expectation(self, values: Table, run: Run, state: int) -> float:
        """Σ π(a | s) Q(s, a)."""
        total, weighted, best = 0.0, 0.0, values.best(state)
        for action in range(values.actions):
            weight = self.legal_weight(values, run, state, action, best)
            total, weighted = total + weight, weighted + weight * values.get(state, action)
        return weighted / total


class EpsilonGreedy(Policy):
    """Any legal action with probability ε, otherwise a best one (Sutton & Barto §2.2).

    Ties break at random. With `first_wins` they go to the lowest action, unless all actions tie.
    """

    epsilon: Schedule
    first_wins: int

    def breaks_tie(self, values: Table, state: int) -> bool:
        return self.first_wins == 1 and values.count_greedy(state) < values.count_legal(state)

    def weight(self, values: Table, run: Run, state: int, action: int) -> float:
        epsilon, greedy = self.epsilon.at(run, state, 0), values.greedy_share(state, action)
        if self.breaks_tie(values, state):
            greedy = 1.0 if action == values.first_greedy(state) else 0.0
        return epsilon / values.count_legal(state) + (1 - epsilon) * greedy

    def probability(self, values: Table, run: Run, state: int, action: int) -> float:
        """The weights add up to 1 already."""
        return self.weight(values, run, state, action) if values.allows(state, action) else 0.0

    def note(self, state: int, action: int) -> None:
        self.epsilon.visit(state, 0)

    def choose(self, values: Table, run: Run, state: int) -> int:
        bits = agent_bits(run)
        explore = happens(bits, self.epsilon.at(run, state, 0))
        if self.first_wins == 1 and not explore and self.breaks_tie(values, state):
            return values.first_greedy(state)
        return values.pick(state, bits, explore)

    def expectation(self, values: Table, run: Run, state: int) -> float:
        """(1 − ε) max Q + ε mean Q, however ties among the best actions are broken."""
        epsilon = self.epsilon.at(run, state, 0)
        return (1 - epsilon) * values.best(state) + epsilon * values.mean(state)


class Boltzmann(Policy):
    """π(a | s) ∝ exp(Q(s, a) / T). The best value is subtracted, so nothing overflows. T = 0 is greedy."""

    temperature: Schedule

    def weight(self, values: Table, run: Run, state: int, action: int) -> float:
        return self.legal_weight(values, run, state, action, values.best(state))

    def legal_weight(self, values: Table, run: Run, state: int, action: int, best: float) -> float:
        if not values.allows(state, action):
            return 0.0
        regret = best - values.get(state, action)
        return 1.0 if regret == 0 else math.exp(-regret / self.temperature.at(run, state, 0))

    def note(self, state: int, action: int) -> None:
        self.temperature.visit(state, 0)


class UCB(Policy):
    """UCB: the highest Q(s, a) + c √(ln N(s) / N(s, a)), untried actions first (Sutton & Barto §2.7)."""

    c: float
    visits: Array
    taken: Array

    def bound(self, values: Table, state: int, action: int, log_visits: float) -> float:
        taken = self.taken[state, action]
        return values.get(state, action) + self.c * math.sqrt(log_visits / taken) if taken else math.inf

    def weight(self, values: Table, run: Run, state: int, action: int) -> float:
        """1 for each action whose bound no other exceeds."""
        log_visits = math.log(self.visits[state])
        own = self.bound(values, state, action, log_visits)
        for other in range(values.actions):
            if values.allows(state, other) and self.bound(values, state, other, log_visits) > own:
                return 0.0
        return 1.0

    def note(self, state: int, action: int) -> None:
        self.visits[state] += 1
        self.taken[state, action] += 1

    def choose(self, values: Table, run: Run, state: int) -> int:
        chosen, highest, ties, log_visits = 0, -math.inf, 0, math.log(self.visits[state])
        for action in range(values.actions):
            if values.allows(state, action):
                bound = self.bound(values, state, action, log_visits)
                ties = 1 if bound > highest else ties + (bound == highest)
                if bound >= highest and (ties == 1 or below(agent_bits(run), ties) == 0):
                    chosen, highest = action, bound
        return chosen
