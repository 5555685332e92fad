"""Replaying a log beside learning, and fitting choices beside a plain-Python likelihood under SciPy."""

import math

import numpy as np
import pandas as pd
from scipy import optimize

import tdlab
from benchmarks.scores import Section
from benchmarks.timing import in_turns, seconds, timed

BOUNDS = {"alpha": (0, 1), "temperature": (0.05, 20)}


def walk(rows, states=48, actions=4, length=50):
    rng = np.random.default_rng(0)
    path = rng.integers(states, size=rows + 1)
    columns = {
        "state": path[:-1],
        "action": rng.integers(actions, size=rows),
        "reward": rng.normal(size=rows),
    }
    return pd.DataFrame(
        {**columns, "next_state": path[1:], "terminated": np.arange(1, rows + 1) % length == 0}
    )


def replay(rows=2_000_000, passes=10):
    section = Section("replay on a table, beside 20M rows a second or half of learn's rate", at_least=1)
    log = walk(rows)
    learning, once, often = in_turns(
        lambda: tdlab.QLearning("cliff", seed=0).learn(steps=rows, progress=False),
        lambda: tdlab.QLearning(actions=4, seed=0).replay(log),
        lambda: tdlab.QLearning(actions=4, seed=0).replay(log, passes),
        repeats=3,
    )
    target = min(20e6, rows / learning / 2)
    section.rates("one pass, with reading the DataFrame", rows / once, target)
    section.rates(f"{passes} passes", passes * rows / often, target)


def bandit_log(subjects, trials):
    """Q-learners with random settings, on two arms whose chances swap every 50 trials."""
    rng, rows = np.random.default_rng(0), []
    for subject in range(subjects):
        alpha, temperature, q = rng.uniform(0.05, 0.9), rng.uniform(0.1, 1), [0.0, 0.0]
        for trial, (choosing, paying) in enumerate(rng.random((trials, 2)).tolist()):
            action = int(choosing < 1 / (1 + math.exp((q[0] - q[1]) / temperature)))
            reward = float(paying < (0.75 if action == trial // 50 % 2 else 0.25))
            q[action] += alpha * (reward - q[action])
            rows.append((subject, action, reward))
    return pd.DataFrame(rows, columns=["subject", "action", "reward"])


def plain_fit(trials, starts):
    """The highest log-likelihood that L-BFGS-B finds from these starts."""
    choices = list(zip(trials.action.tolist(), trials.reward.tolist(), strict=True))

    def loss(point):
        (alpha, temperature), q, total = point.tolist(), [0.0, 0.0], 0.0
        for action, reward in choices:
            weights = [math.exp(value / temperature) for value in q]
            total -= math.log(weights[action] / sum(weights))
            q[action] += alpha * (reward - q[action])
        return total

    return -min(optimize.minimize(loss, start, bounds=list(BOUNDS.values())).fun for start in starts)


def choices(subjects=200, trials=500, sampled=20):
    title = f"fit_choices for {subjects} subjects × {trials} trials; plain Python is timed on {sampled}"
    section, log = Section(title, at_least=20), bandit_log(subjects, trials)
    starts = [(0.5, 1), (0.1, 0.3), (0.8, 3), (0.3, 8), (0.9, 0.2)]

    def ours():
        return tdlab.fit_choices(log, subject="subject", free=BOUNDS, starts=len(starts))

    slow, theirs = timed(lambda: [plain_fit(log[log.subject == one], starts) for one in range(sampled)])
    section.rates("trials fitted, from five starts each", len(log) / seconds(ours), sampled * trials / slow)
    gain = ours().parameters.log_likelihood[:sampled] - theirs
    section.line(f"log-likelihood, less SciPy's: from {gain.min():.1e} to {gain.max():.1e}")
