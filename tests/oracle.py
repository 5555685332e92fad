"""The learning rules in plain Python, from the book. They are fed transitions, and choose nothing."""

import numpy as np


class OneStep:
    def __init__(self, algo, legal, alpha, gamma, initial_q=0.0):
        self.algo, self.legal, self.alpha, self.gamma = algo, legal, alpha, gamma
        self.q = np.full(legal.shape, float(initial_q))

    def best(self, state):
        return self.q[state][self.legal[state]].max()

    def ahead(self, state, action):
        return self.q[state, action] if self.algo == "sarsa" else self.best(state)

    def learn(self, state, action, reward, next_state, next_action, terminated, ended):
        ahead = 0.0 if terminated else self.ahead(next_state, next_action)
        self.q[state, action] += self.alpha * (reward + self.gamma * ahead - self.q[state, action])

    @property
    def masked(self):
        return np.where(self.legal, self.q, -np.inf)
