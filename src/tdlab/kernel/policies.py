"""How a learner chooses its actions."""

import math
from typing import Self

import numpy as np

from tdlab.base.arrays import Array, aligned_zeros
from tdlab.jit import simd
from tdlab.jit.intrinsics import below, fraction, happens, rarely, select, unsigned
from tdlab.jit.part import Fixed, Part, fixed_if_small
from tdlab.kernel.counts import Logarithm
from tdlab.kernel.run import INVALID_POLICY, Run, agent_bits, halt
from tdlab.kernel.schedules import Schedule
from tdlab.kernel.values.table import Table, row_length

LOG2_E = math.log2(math.e)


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

    Ties break at random.
    """

    epsilon: Schedule

    def greedy_share(self, values: Table, state: int, action: int) -> float:
        return values.greedy_share(state, action)

    def weight(self, values: Table, run: Run, state: int, action: int) -> float:
        epsilon, greedy = self.epsilon.at(run, state, 0), self.greedy_share(values, state, action)
        return epsilon / values.count_legal(state) + (1 - epsilon) * greedy

    def probability(self, values: Table, run: Run, state: int, action: int) -> float:
        """The weights add up to 1 already."""
        return self.weight(values, run, state, action) if values.allows(state, action) else 0.0

    def note(self, state: int, action: int) -> None:
        self.epsilon.visit(state, 0)

    def choose(self, values: Table, run: Run, state: int) -> int:
        bits = agent_bits(run)
        return values.pick(state, bits, happens(bits, self.epsilon.at(run, state, 0)))

    def expectation(self, values: Table, run: Run, state: int) -> float:
        """(1 − ε) max Q + ε mean Q, however ties among the best actions are broken."""
        epsilon = self.epsilon.at(run, state, 0)
        return (1 - epsilon) * values.best(state) + epsilon * values.mean(state)


class FirstWins(EpsilonGreedy):
    """ε-greedy in which ties go to the lowest action, unless all actions tie."""

    def breaks_tie(self, values: Table, state: int) -> bool:
        return values.count_greedy(state) < values.count_legal(state)

    def greedy_share(self, values: Table, state: int, action: int) -> float:
        if self.breaks_tie(values, state):
            return 1.0 if action == values.first_greedy(state) else 0.0
        return values.greedy_share(state, action)

    def choose(self, values: Table, run: Run, state: int) -> int:
        bits = agent_bits(run)
        explore = happens(bits, self.epsilon.at(run, state, 0))
        if not explore and self.breaks_tie(values, state):
            return values.first_greedy(state)
        return values.pick(state, bits, explore)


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

    def choose(self, values: Table, run: Run, state: int) -> int:
        """One draw picks an action from each group, which replaces the choice in proportion to its weight.

        The weights are those of `legal_weight`, a vector at a time.
        """
        best, scale = values.best(state), LOG2_E / self.temperature.at(run, state, 0)
        chosen, total = 0, 0.0
        for group in range(values.groups):
            legal, bits = values.legal_in(state, group), agent_bits(run)
            advantages = simd.subtract(values.vector(state, group), best)
            weights = simd.only(simd.exp2(simd.multiply(advantages, scale)), legal, 0.0)
            in_group = simd.total(weights)
            reached = simd.above(simd.cumulative_sums(weights), simd.multiply(in_group, fraction(bits)))
            drawn, weight = 8 * group + simd.first(reached & legal), simd.item(in_group, 0)
            total += weight
            is_kept = values.groups == 1 or weight > total * fraction(bits << unsigned(32))
            chosen = select(is_kept, drawn, chosen)
        if rarely(total == 0):
            halt(run, INVALID_POLICY)
            return 0
        return chosen


class UCB(Policy):
    """UCB: the highest Q(s, a) + c √(ln N(s) / N(s, a)), untried actions first (Sutton & Barto §2.7).

    A state's bonuses are worked out as it is left, and the logarithm a visit ahead, so that no choice waits
    for them.
    """

    c: float
    actions: int
    width: int
    log: Logarithm
    visits: Array
    taken: Array
    bonuses: Array  # laid out as the values are
    next_log: Array
    bonuses_c: Array  # the c that each state's bonuses have, or −1 if they have yet to be worked out

    @classmethod
    def of(cls, c: float, runs: int, states: int, actions: int) -> Self:
        return cls(
            c,
            fixed_if_small(actions),
            Fixed(row_length(min(actions, 8))),
            Logarithm.of(),
            visits=np.zeros((runs, states), np.int64),
            taken=np.zeros((runs, states, actions), np.int64),
            bonuses=aligned_zeros(runs, states * row_length(actions)),
            next_log=np.zeros((runs, states)),
            bonuses_c=np.full((runs, states), -1.0),
        )

    def bound(self, values: Table, state: int, action: int) -> float:
        bonus: float = self.bonuses[unsigned(values.start(state, 0) + action)]
        return values.get(state, action) + bonus

    def weight(self, values: Table, run: Run, state: int, action: int) -> float:
        """1 for each action whose bound no other exceeds."""
        self.require_bonuses(state)
        own = self.bound(values, state, action)
        for other in range(values.actions):
            if values.allows(state, other) and self.bound(values, state, other) > own:
                return 0.0
        return 1.0

    def note(self, state: int, action: int) -> None:
        self.require_bonuses(state)
        self.visits[unsigned(state)] += 1
        self.taken[unsigned(state), unsigned(action)] += 1
        self.find_bonuses(state, self.next_log[unsigned(state)])

    def require_bonuses(self, state: int) -> None:
        if rarely(self.bonuses_c[unsigned(state)] != self.c):
            self.bonuses_c[unsigned(state)] = self.c
            self.find_bonuses(state, self.log.at(max(self.visits[unsigned(state)], 1)))

    def find_bonuses(self, state: int, log_visits: float) -> None:
        groups = (self.actions + 7) >> 3
        for group in range(groups):
            taken = simd.zeros(self.width)
            for lane in range(self.width):
                action = min(8 * group + lane, self.actions - 1)
                taken = simd.replaced(taken, lane, self.taken[unsigned(state), unsigned(action)])
            bonuses = simd.multiply(simd.root_of_inverse(taken, log_visits), self.c)
            bonuses = simd.minimum(bonuses, math.inf)  # an untried action's may be NaN
            simd.store(self.bonuses, (state * groups + group) * self.width, bonuses)
        self.next_log[unsigned(state)] = self.log.at(self.visits[unsigned(state)] + 1)

    def choose(self, values: Table, run: Run, state: int) -> int:
        self.require_bonuses(state)
        chosen, highest, ties = 0, -math.inf, 0
        for action in range(values.actions):
            bound = select(values.allows(state, action), self.bound(values, state, action), math.nan)
            if rarely(bound == highest):
                ties += 1
                if ties == 1 or below(agent_bits(run), ties) == 0:
                    chosen = action
            is_higher = bound > highest
            chosen, ties = select(is_higher, action, chosen), select(is_higher, 1, ties)
            highest = bound if is_higher else highest
        return chosen
