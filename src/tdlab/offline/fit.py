"""`fit_log`: the values to which replaying a log converges, computed exactly from its empirical model."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tdlab.base import checks
from tdlab.dp.process import Floats
from tdlab.offline import counts
from tdlab.offline.dataset import Dataset
from tdlab.offline.evaluate import judge
from tdlab.offline.fixed_points import LIMITS, FixedPoint, fixed_point
from tdlab.offline.summary import FitSummary
from tdlab.offline.support import Support
from tdlab.readers.log import read_steps

__all__ = ["Fit", "FitSummary", "fit_log"]


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    name: str
    algo: str
    gamma: float
    states: list[Any]
    """Labels, in order. They are tuples where a state spans columns."""
    actions: list[Any]
    q: Floats
    """States × actions. It is −inf for unsupported actions, and in terminal states and dead ends."""
    values: Floats
    summary: FitSummary

    def __repr__(self) -> str:
        return repr(self.summary)


def fit_log(
    log: Any,
    algo: str = "q-learning",
    *,
    gamma: float = 0.99,
    cautious: bool = True,
    min_count: int = 1,
    dead_end_value: float | None = None,
    **columns: Any,
) -> Fit:
    """The table of values, with the options of `fit`."""
    algo, gamma = checks.one_of("algorithm for a log", algo, LIMITS), checks.number("gamma", gamma, 0, 1)
    numbered = Dataset.of(read_steps(log, **columns), gamma)
    support = Support(numbered, counts.tally(numbered), min_count, dead_end_value)
    found = fixed_point(support, algo, gamma)
    summary = _summary(support, algo, gamma, bool(cautious), found)
    return Fit(numbered.name, algo, gamma, numbered.states, numbered.actions, found.q, found.values, summary)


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
