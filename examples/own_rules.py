"""Two update rules and a policy that tdlab does not ship.

tdlab compare cliff --algo q-learning,examples/own_rules.py:Mellowmax --set omega=1,10
"""

import math

import tdlab


class Mellowmax(tdlab.Rule):
    """A soft maximum that is still a contraction (Asadi & Littman 2017)."""

    omega: float = 5.0

    def next_value(self, values, policy, run, state, action):
        best, total = values.best(state), 0.0
        for other in range(values.actions):
            if values.allows(state, other):
                total += math.exp(self.omega * (values.get(state, other) - best))
        return best + math.log(total / values.count_legal(state)) / self.omega


class Speedy(tdlab.Rule):
    """Speedy Q-learning (Azar et al. 2011). It is meant for alpha="visits:1"."""

    previous = tdlab.table()

    def new_value(self, values, policy, run, t, alpha, gamma):
        now = before = t.reward
        if not t.terminated:
            now += gamma * values.best(t.next_state)
            before += gamma * self.best_before(values, t.next_state)
        old = values.get(t.state, t.action)
        self.previous[t.state, t.action] = old
        return old + alpha * (before - old) + (1 - alpha) * (now - before)

    def best_before(self, values, state):
        best = -math.inf
        for action in range(values.actions):
            if values.allows(state, action):
                best = max(best, self.previous[state, action])
        return best


class InverseGap(tdlab.Explorer):
    """Tries an action less often the further it falls short of the best."""

    greed: float = 10.0

    def weight(self, values, run, state, action):
        return 1 / (1 + self.greed * (values.best(state) - values.get(state, action)))
