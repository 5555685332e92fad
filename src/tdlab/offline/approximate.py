"""Fitting features to a log of real numbers, by replaying it until the values settle.

This is fitted Q iteration (Ernst et al. 2005), a batch of rows at a time. Each target is kept within what
the log's rewards can add up to, because off-policy values with features otherwise tend to grow without limit.
"""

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
TOLERANCE = 0.005
"""The values have settled when doubling the passes moves them by less than this share of their size."""
BATCH = 10_000
MOST_ROWS = 10_000_000
"""About how many rows are replayed at most, at each step size."""
MOST_STARTS = 1000


def fit_features(
    steps: Steps, algo: str, gamma: float, features: Any, passes: int | None, settings: dict[str, Any]
) -> tuple[Agent, FitSummary]:
    """An agent that has learned from the log, and its summary. `passes` limits the replay."""
    most = None if passes is None else checks.whole("passes", passes, len(ALPHAS)) // len(ALPHAS)
    name, features = Path(steps.name).name, SETTINGS["features"].check("features", features)
    task = NoEnvTask(name=name, states=GrowingLabels(), actions=Labels(steps.actions), how="from a log")
    given = {"seed": 0, **_bounds(steps, features), "initial_q": _initial_value(steps, gamma), **settings}
    agent = Agent(task, algo, gamma=gamma, features=features, **given)
    alpha, batches, limits = agent.alpha, _batches(steps, agent), _limits(steps, gamma)
    most = most or max(MOST_ROWS // max(len(steps), 10_000), 8)
    try:
        rounds = [_settle(agent, batches, limits, size, most) for size in ALPHAS]
    except Diverged:
        raise Diverged(
            f"replaying {name} did not converge: its values grew without limit; use gamma below 1"
        ) from None
    agent.driver.end_turns()
    agent.configure(alpha=alpha)
    done, converged = sum(count for count, _ in rounds), rounds[-1][1]
    notes = ["With features the value is the agent's own estimate: often too high, and with no interval."]
    if not converged:
        notes.append(
            f"Replay did not converge in {done:,} passes. Give more with passes=, or use fewer features or a "
            "lower gamma."
        )
        warnings.warn(f"{name}: {notes[-1]}", stacklevel=3)
    firsts = np.flatnonzero(np.roll(steps.last, 1))
    value = _start_value(agent, steps, firsts[:: math.ceil(len(firsts) / MOST_STARTS)])
    if value >= limits[1] - 0.01 * (limits[1] - limits[0]):
        notes.append(
            f"The value has reached {limits[1]:.4g}, the most that the logged rewards can give. "
            "The actions may then look alike, and the policy be poor: try it before you trust it."
        )
    summary = FitSummary(
        name=name,
        algo=algo,
        gamma=gamma,
        rows=len(steps),
        episodes=len(firsts),
        states=len(steps.states),
        actions=len(steps.actions),
        value=value,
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


def _limits(steps: Steps, gamma: float) -> tuple[float, float]:
    """The least and the most that an episode of the logged rewards can return."""
    continuing = steps.reward[~steps.terminated & (steps.action >= 0)]
    horizon = 1 / (1 - gamma) if gamma < 1 else np.inf
    returns = np.concatenate([[0], steps.reward[steps.terminated], continuing[continuing != 0] * horizon])
    return float(np.nanmin(returns)), float(np.nanmax(returns))


def _batches(steps: Steps, agent: Agent) -> list[Transitions]:
    """Shuffled, so that similar rows do not come in runs. SARSA needs each episode's rows in order."""
    logged, generator = Transitions.of(steps, agent.task.actions), np.random.default_rng(0)
    if agent.settings.on_policy:
        episode = np.cumsum(np.roll(steps.last, 1))
        order = np.argsort(generator.permutation(episode[-1] + 1)[episode], kind="stable")
    else:
        order = generator.permutation(len(steps))
    columns = logged.state, logged.action, logged.reward, logged.next_state, logged.terminated
    batches = []
    for rows in np.array_split(order, math.ceil(len(order) / BATCH)):
        state, action, reward, next_state, terminated = (column[rows] for column in columns)
        truncated = (steps.last[rows] | (rows == rows[-1])) & ~terminated
        batches.append(Transitions(steps.states, state, action, reward, next_state, terminated, truncated))
    return batches


def _settle(
    agent: Agent, batches: list[Transitions], limits: tuple[float, float], alpha: float, most: int
) -> tuple[int, bool]:
    """Replay at one step size. Returns the number of passes, and whether the values have settled."""
    check, before = math.ceil(8 / len(batches)), None
    for done in range(1, most + 1):
        values = np.concatenate([_learn(agent, batch, limits, alpha) for batch in batches])
        if done == check or (done == most and 4 * done >= 3 * check):
            if before is not None and np.nansum((values - before) ** 2) <= TOLERANCE**2 * np.nansum(
                values**2
            ):
                return done, True
            check, before = 2 * done, values
    return most, False


def _learn(agent: Agent, batch: Transitions, limits: tuple[float, float], alpha: float) -> Any:
    """Find the rows' targets, then move toward them. Returns the values that the rows had before."""
    agent.configure(alpha=0)
    values, _, errors = agent.replay_arrays(batch, take_notes=True)
    rows = np.flatnonzero(np.isfinite(errors))
    targets, ends = np.clip((values + errors)[rows], *limits), np.ones(len(rows), bool)
    agent.configure(alpha=alpha)
    state = batch.state[rows]
    agent.replay_arrays(Transitions(batch.states, state, batch.action[rows], targets, state, ends, ~ends))
    agent.forget_history()
    return values


def _start_value(agent: Agent, steps: Steps, firsts: Any) -> float:
    q = np.array([agent.action_values(steps.states[state]) for state in steps.state[firsts]])
    chosen = steps.action[firsts] if agent.settings.on_policy else q.argmax(axis=1)
    return float(q[np.arange(len(q)), chosen].mean())
