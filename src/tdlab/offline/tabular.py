"""Fitting a table: the values to which replaying a log converges, computed from its empirical model."""

from typing import Any

import numpy as np

from tdlab.agents.agent import Agent
from tdlab.dp.process import Floats
from tdlab.envs.task import NoEnvTask
from tdlab.offline.evaluate import judge
from tdlab.offline.fixed_points import FixedPoint, fixed_point
from tdlab.offline.summary import FitSummary
from tdlab.offline.support import Support
from tdlab.spaces.labels import GrowingLabels, Labels


def fit_table(
    support: Support, algo: str, gamma: float, cautious: bool, settings: dict[str, Any]
) -> tuple[Agent, FitSummary]:
    """An agent whose legal actions are the supported ones. The others hold the value of their state."""
    log, found = support.log, fixed_point(support, algo, gamma)
    states, actions = GrowingLabels(log.states), Labels(log.actions)
    task = NoEnvTask(name=log.name, states=states, actions=actions, how="from a log")
    agent = Agent(task, algo, gamma=gamma, **{"seed": 0, **settings})
    supported = np.isfinite(found.q)
    beneath = np.where(np.isfinite(found.values), found.values, 0)[:, None]
    agent.batch.write(np.where(supported, found.q, beneath), supported)
    return agent, _summary(support, algo, gamma, cautious, found)


def _summary(support: Support, algo: str, gamma: float, cautious: bool, found: FixedPoint) -> FitSummary:
    q, values, scores = found.q, found.values, found.cautious_q if cautious else found.q
    plain, ranked = (np.argsort(-table, axis=1, kind="stable") for table in (q, scores))
    reordered = np.flatnonzero((plain != ranked).any(axis=1))
    policy = (ranked[:, :1] == np.arange(q.shape[1])).astype(float)
    figures = judge(support, None if algo == "sarsa" else policy, gamma, found)
    if (changed := plain[:, 0] != ranked[:, 0]).any():
        figures["notes"].append(
            f"In {support.some(changed)}, the highest action value may be luck, so another action is "
            "recommended; cautious=False recommends the highest."
        )
    figures["notes"] += [*support.notes(), *_state_notes(support, values), *support.log.notes]
    dead, terminal = support.dead, support.terminal
    return FitSummary(
        **figures,
        algo=algo,
        states=len(q),
        actions=q.shape[1],
        terminal_states=int(terminal.sum()),
        dead_ends=int(dead.sum()),
        dead_end_value=float(values[dead].min()) if dead.any() else support.given,
        endless_cost=np.flatnonzero(np.isneginf(values)).tolist(),
        min_count=support.min_count,
        supported_pairs=int(support.supported.sum()),
        coverage=float(support.supported[~terminal].mean()),
        cautious=cautious,
        rankings=np.column_stack([reordered, ranked[reordered]]).tolist(),
    )


def _state_notes(support: Support, values: Floats) -> list[str]:
    notes = []
    if (dead := support.dead).any():
        low, high = f"{values[dead].min():.6g}", f"{values[dead].max():.6g}"
        value = low if low == high else f"{low} to {high}"
        notes.append(
            f"No supported action leaves {support.some(dead)}: valued at {value}. "
            "If the task ends there, say so with terminal=."
        )
    if (doomed := np.isneginf(values)).any():
        notes.append(f"Endless cost cannot be avoided from {support.some(doomed)}: valued at −inf.")
    return notes
