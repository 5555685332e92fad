"""Fitting features to a log of real numbers, by replaying it until the values settle."""

import functools
import math
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from tdlab.agents.agent import Agent
from tdlab.base import checks
from tdlab.config.settings import SETTINGS
from tdlab.engine.batch import Diverged
from tdlab.engine.replay import Transitions
from tdlab.envs.task import NoEnvTask
from tdlab.offline.summary import FitSummary
from tdlab.readers.log import Steps
from tdlab.spaces.labels import GrowingLabels, Labels

ALPHAS = (0.4, 0.08, 0.016)
"""Replay settles at each step size in turn. The first learns fast, and the last leaves little noise."""
TOLERANCE = 0.003
"""The values have settled when doubling the passes moves them by less than this share of their size."""
FIRST_ROWS, MOST_ROWS = 50_000, 30_000_000
"""About how many rows are replayed before the first check, and at most, at each step size."""
MOST_STARTS = 1000


def fit_features(
    steps: Steps, algo: str, gamma: float, features: Any, passes: int | None, settings: dict[str, Any]
) -> tuple[Agent, FitSummary]:
    """An agent that has learned from the log, and its summary. `passes` limits the replay."""
    most = None if passes is None else checks.whole("passes", passes, len(ALPHAS)) // len(ALPHAS)
    name, features = Path(steps.name).name, SETTINGS["features"].check("features", features)
    task = NoEnvTask(name=name, states=GrowingLabels(), actions=Labels(steps.actions), how="from a log")
    given = {"seed": 0, **_bounds(steps, features), "initial_q": _initial_value(steps, gamma), **settings}
    start = functools.partial(Agent, task, algo, gamma=gamma, features=features, **given)
    agent, rounds = start(), []
    alpha, transitions = agent.alpha, _transitions(steps, agent)
    limit = 1.5 * abs(steps.reward).max() * (1 / (1 - gamma) if gamma < 1 else len(steps))
    for size in ALPHAS:
        try:
            rounds.append(_settle(agent, transitions, size, most or max(MOST_ROWS // len(steps), 8), limit))
        except Diverged:  # the maximum of noisy values feeds on itself, and less so at a smaller step size
            if size == ALPHAS[-1]:
                raise Diverged(
                    f"replaying {name} did not converge: the values grew beyond what its rewards can give. "
                    "Use a lower gamma, more rows, or Bins, which always converge"
                ) from None
            agent = start()
    agent.driver.end_turns()
    agent.configure(alpha=alpha)
    done, converged = sum(count for count, _ in rounds), rounds[-1][1]
    notes = ["With features the value is the agent's own estimate, and has no interval."]
    if not converged:
        notes.append(
            f"Replay did not converge in {done:,} passes. Give more with passes=, or use fewer features or a "
            "lower gamma."
        )
        warnings.warn(f"{name}: {notes[-1]}", stacklevel=3)
    firsts = np.flatnonzero(np.roll(steps.last, 1))
    summary = FitSummary(
        name=name,
        algo=algo,
        gamma=gamma,
        rows=len(steps),
        episodes=len(firsts),
        states=len(steps.states),
        actions=len(steps.actions),
        value=_start_value(agent, steps, firsts[:: math.ceil(len(firsts) / MOST_STARTS)]),
        passes=done,
        converged=converged,
        notes=[*notes, *steps.notes],
    )
    return agent, summary


def _bounds(steps: Steps, features: Any) -> dict[str, Any]:
    """The range of the logged observations, where the features have no bounds of their own."""
    low, high = steps.states.min(axis=0), steps.states.max(axis=0)
    logged = {"low": low, "high": np.where(high > low, high, low + np.maximum(abs(low), 1))}
    return {name: bound.tolist() for name, bound in logged.items() if getattr(features, name, None) is None}


def _initial_value(steps: Steps, gamma: float) -> float:
    """At most 0, and no more than the logged rewards give, so that an untried action does not look best."""
    leak = 1 - gamma * (1 - steps.terminated.mean())
    if not leak:
        raise ValueError(f"no episode of {steps.name} terminates, so gamma must be below 1")
    return float(min(steps.reward.mean() / leak, 0))


def _transitions(steps: Steps, agent: Agent) -> Transitions:
    """Shuffled, so that similar rows do not come in runs. SARSA needs each episode's rows in order."""
    logged, generator = Transitions.of(steps, agent.task.actions), np.random.default_rng(0)
    if agent.settings.on_policy:
        episode = np.cumsum(np.roll(steps.last, 1))
        order = np.argsort(generator.permutation(episode[-1] + 1)[episode], kind="stable")
    else:
        order = generator.permutation(len(steps))
    columns = logged.state, logged.action, logged.reward, logged.next_state, logged.terminated
    state, action, reward, next_state, terminated = (column[order] for column in columns)
    return Transitions(
        steps.states, state, action, reward, next_state, terminated, steps.last[order] & ~terminated
    )


def _settle(
    agent: Agent, transitions: Transitions, alpha: float, most: int, limit: float
) -> tuple[int, bool]:
    """Replay at one step size. Returns the number of passes, and whether the values have settled.

    Raises Diverged if more than a few values pass `limit`.
    """
    agent.configure(alpha=alpha)
    chunk, done, before = math.ceil(FIRST_ROWS / len(transitions.state)), 0, None
    while done < most:
        goal = min(max(2 * done, chunk), most)
        while done < goal:
            count = min(10 * chunk, goal - done)
            values = agent.replay_arrays(transitions, count, take_notes=done + count == goal)[0]
            agent.forget_history()
            done += count
        if np.mean(abs(values) > limit) > 0.01:
            raise Diverged
        if before is not None and np.nansum((values - before) ** 2) <= TOLERANCE**2 * np.nansum(values**2):
            return done, True
        before = values
    return done, False


def _start_value(agent: Agent, steps: Steps, firsts: Any) -> float:
    q = np.array([agent.action_values(steps.states[state]) for state in steps.state[firsts]])
    chosen = steps.action[firsts] if agent.settings.on_policy else q.argmax(axis=1)
    return float(q[np.arange(len(q)), chosen].mean())
