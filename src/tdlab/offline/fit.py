"""`fit_log`: the values to which replaying a log converges, computed exactly from its empirical model."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from tdlab.base import checks
from tdlab.dp.policy_evaluation import Policy, policy_values
from tdlab.dp.process import Flags, Floats
from tdlab.dp.solver import Unbounded, solve_model
from tdlab.offline import dead_ends
from tdlab.offline.counts import TransitionCounts, tally_halves
from tdlab.offline.dataset import Log
from tdlab.offline.empirical_model import Empirical
from tdlab.offline.held_out import held_out_value
from tdlab.offline.summary import FitSummary
from tdlab.readers.columns import Columns
from tdlab.readers.log import read_steps

__all__ = ["Fit", "FitSummary", "fit_log"]

MOST_NAMED = 12
"""The most states that one note names."""


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    name: str
    algo: str
    gamma: float
    states: list[Any]
    """Labels, in order. They are tuples where a state spans columns."""
    actions: list[Any]
    q: Floats
    """States × actions, −inf where unsupported. So is every action of a terminal state or dead end."""
    values: Floats
    summary: FitSummary

    def __repr__(self) -> str:
        return repr(self.summary)


class Solved(NamedTuple):
    policy: Policy
    values: Floats


def _best_policy(data: Empirical, gamma: float) -> Solved:
    """Q-learning's limit: v(s) = max q(s, ·), over the supported actions."""
    try:
        solution = solve_model(data.model, gamma)
    except Unbounded as error:
        raise _unbounded(data.log, error.state) from None
    return Solved(solution.policy, solution.values)


def _logged_policy(data: Empirical, gamma: float) -> Solved:
    """SARSA's limit: v(s) = Σ π(a | s) q(s, a), where π is how often the log takes each action."""
    policy = data.frequencies()
    values = policy_values(data.model, policy, gamma)
    if not (bounded := values < np.inf).all():
        raise _unbounded(data.log, int(bounded.argmin()))
    return Solved(policy, values)


def _unbounded(log: Log, state: int) -> Unbounded:
    return Unbounded(
        f"at gamma=1 the total reward from state {log.states[state]!r} has no limit; use gamma below 1", state
    )


LIMITS = {"q-learning": _best_policy, "sarsa": _logged_policy}


def fit_log(
    log: Any,
    algo: str = "q-learning",
    *,
    gamma: float = 0.99,
    ends: str | None = None,
    terminal: Any = None,
    state: Columns = None,
    action: Columns = None,
    reward: str | None = None,
    next_state: Columns = None,
    terminated: str | None = None,
    truncated: str | None = None,
    episode: Columns = None,
    min_count: int = 1,
    dead_end_value: float | None = None,
    decimal: str | None = None,
) -> Fit:
    """Values from a DataFrame or a file (CSV, JSON Lines, .xlsx, Parquet) with a row for each step.

    `state` to `episode` name columns whose headers are not the usual ones. `ends` ("terminated" or
    "truncated") and `terminal` (states) say how episodes end where the log does not. An action with
    fewer than `min_count` rows in a state is not supported there. A state that is not terminal and has
    no supported action has the value `dead_end_value`, which by default is estimated from the rows
    that lead there.
    """
    algo = checks.one_of("algorithm for a log", algo, LIMITS)
    gamma, min_count = checks.number("gamma", gamma, 0, 1), checks.whole("min_count", min_count, 1)
    ends = None if ends is None else checks.one_of("ends", ends, ("terminated", "truncated"))
    dead_end_value = None if dead_end_value is None else checks.number("dead_end_value", dead_end_value)
    named: dict[str, Any] = {"state": state, "action": action, "reward": reward, "next_state": next_state}
    named |= {"terminated": terminated, "truncated": truncated, "episode": episode}
    numbered = Log.of(read_steps(log, ends=ends, terminal=terminal, decimal=decimal, **named))
    if (numbered.target < 0).any():
        raise ValueError(f"{numbered.name}: an episode stops with no next state; add a next_state column")
    return _fit(numbered.name, numbered, algo, gamma, min_count, dead_end_value)


def _fit(name: str, log: Log, algo: str, gamma: float, min_count: int, dead_end_value: float | None) -> Fit:
    halves = tally_halves(log)
    tally = halves[0].plus(halves[1])
    supported, terminal, dead = _support(tally, min_count)
    if dead_end_value is None and dead.any():
        stopped = _dead_end_values(log, tally, supported, dead, algo, gamma)
    else:
        stopped = np.full(len(dead), dead_end_value or 0.0)
    data = Empirical(log, tally, supported, stopped)
    q, values = _limit(data, algo, gamma)
    values[terminal] = 0
    if dead_end_value is None:
        stopped = np.where(dead, stopped, q[np.isfinite(q)].min(initial=0))
        dead_end_value = float(stopped[dead].min()) if dead.any() else None
    held_out, notes = held_out_value(
        data, halves, lambda half: LIMITS[algo](half, gamma).policy, gamma, stopped
    )
    summary = FitSummary(
        name=name,
        algo=algo,
        gamma=gamma,
        rows=len(log.pair),
        episodes=log.episodes,
        states=len(log.states),
        actions=len(log.actions),
        terminal_states=int(terminal.sum()),
        dead_ends=int(dead.sum()),
        dead_end_value=dead_end_value,
        min_count=min_count,
        supported_pairs=int(supported.sum()),
        coverage=float(supported[~terminal].mean()),
        value=data.start_value(values),
        held_out_value=held_out,
        notes=[*_state_notes(log, terminal, dead, values), *log.notes, *notes],
    )
    return Fit(name, algo, gamma, log.states, log.actions, q, values, summary)


def _limit(data: Empirical, algo: str, gamma: float) -> tuple[Floats, Floats]:
    """q and v for the log's own states."""
    policy, values = LIMITS[algo](data, gamma)
    q = data.action_values(values, gamma)
    if gamma == 1 and policy.ndim == 1:
        _break_ties(q, policy[:-1])
    return q, values[:-1]


def _support(tally: TransitionCounts, min_count: int) -> tuple[Flags, Flags, Flags]:
    """The supported pairs, the terminal states and the dead ends."""
    most = tally.counts.max(axis=1)
    if most.max() < min_count:
        raise ValueError(f"min_count={min_count} leaves nothing: no pair has more than {most.max():,} rows")
    terminal = (most == 0) & (np.bincount(tally.target, minlength=len(most))[: len(most)] == 0)
    return tally.counts >= min_count, terminal, ~terminal & (most < min_count)


def _dead_end_values(
    log: Log, tally: TransitionCounts, supported: Flags, dead: Flags, algo: str, gamma: float
) -> Floats:
    values = dead_ends.estimate(log, tally, supported, gamma, lambda known: LIMITS[algo](known, gamma).values)
    if values is None:
        raise ValueError(
            f"the log does not show what follows {_some(log, dead)}, and at gamma=1 its other rows give no "
            "finite estimate. Give the value with dead_end_value=, list such states in terminal=, or use "
            "gamma below 1"
        )
    return values


def _break_ties(q: Floats, policy: Policy) -> None:
    """At γ=1 the first best action may loop for ever. Lower the actions tied with the policy's a little."""
    states = np.arange(len(q))
    chosen = q[states, policy]
    np.minimum(q, np.nextafter(chosen, -np.inf)[:, None], out=q, where=(q.argmax(axis=1) != policy)[:, None])
    q[states, policy] = chosen


def _state_notes(log: Log, terminal: Flags, dead: Flags, values: Floats) -> list[str]:
    notes = []
    if terminal.any():
        notes.append(f"Taken as terminal: {_some(log, terminal)}.")
    if dead.any():
        low, high = f"{values[dead].min():.6g}", f"{values[dead].max():.6g}"
        value = low if low == high else f"{low} to {high}"
        notes.append(
            f"No supported action leaves {_some(log, dead)}: valued at {value}. "
            "If the task ends there, say so with terminal=."
        )
    if (doomed := np.isneginf(values)).any():
        notes.append(f"Endless cost cannot be avoided from {_some(log, doomed)}: valued at −inf.")
    return notes


def _some(log: Log, marked: Flags) -> str:
    """The marked states. Those that the fewest rows enter come first, since a misspelt one is rare."""
    states = np.flatnonzero(marked)
    shown = states[np.argsort(log.arrivals[states], kind="stable")[:MOST_NAMED]]
    names = ", ".join(repr(log.states[state]) for state in shown)
    more = f" and {len(states) - len(shown):,} more" if len(states) > len(shown) else ""
    return f"{'state' if len(states) == 1 else 'states'} {names}{more}"
