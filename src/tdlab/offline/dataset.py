"""Turning a table of logged steps into numbered transitions, grouped into episodes."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np

from tdlab.dp.process import Floats, Ints
from tdlab.offline.episode_ends import Episodes, terminations
from tdlab.readers.categories import find, several
from tdlab.readers.transitions import Table

MARKS = ("terminated", "truncated", "done")


@dataclass(frozen=True, eq=False)
class Log:
    """A log's transitions, with states and actions numbered in the order of their labels."""

    states: list[Any]
    actions: list[Any]
    pair: Ints
    """For each row, state × actions + action."""
    reward: Floats
    target: Ints
    """For each row, the next state, or the number of states if it terminated."""
    start: Floats
    """For each state, the share of the episodes that start there."""
    arrivals: Ints
    """For each state, how many rows lead to it."""
    episodes: int
    notes: list[str]

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.states), len(self.actions)


def read_log(table: Table, ends: str | None, terminal: Any) -> Log:
    with ThreadPoolExecutor(2) as threads:  # Arrow and NumPy release the GIL
        ordering, labelling = threads.submit(_episodes, table), threads.submit(table.labels, "action")
        rewards, flags = threads.submit(table.numbers, "reward"), threads.map(table.flags, MARKS)
    episodes, actions = ordering.result(), labelling.result()
    reward, state, next_state = rewards.result()[episodes.rows], episodes.state, episodes.next_state
    pair = state * np.int64(len(actions.labels))
    pair += actions.codes[episodes.rows]
    marks = {role: column[episodes.rows] for role, column in zip(MARKS, flags, strict=True)}
    named = np.isin(np.arange(len(episodes.states) + 1), find("terminal", several(terminal), episodes.states))
    ended, notes = terminations(episodes, pair, marks, ends, None if terminal is None else named[next_state])
    if (lost := (next_state < 0) & ~ended).any():
        raise ValueError(f"{episodes.where(lost)}: the next_state is empty, but the row is not terminated")
    stops = episodes.breaks | ended | marks["truncated"] | marks["done"]
    kept: Any = slice(None)
    if named.any() and (after := named[state]).any():
        notes.append(f"Rows that start in a terminal state count for nothing: {np.count_nonzero(after):,}.")
        kept, stops = ~after, stops | after
    if table.unused:
        notes.append(f"Columns not used: {', '.join(table.unused)}.")
    firsts = state[kept][np.roll(stops, 1)[kept]]
    if not len(firsts):
        raise ValueError(f"{table.name}: every row starts in a terminal state; check terminal=")
    return Log(
        episodes.states,
        actions.labels,
        pair[kept],
        reward[kept],
        np.where(ended, len(episodes.states), next_state)[kept],
        np.bincount(firsts, minlength=len(episodes.states)) / len(firsts),
        np.bincount(next_state + 1, minlength=len(episodes.states) + 1)[1:],
        len(firsts),
        notes,
    )


def _episodes(table: Table) -> Episodes:
    here, there = table.states(open_ended=True)
    episode = table.groups("episode") if "episode" in table else None
    rows: Any = slice(None)
    if episode is not None and (episode[1:] < episode[:-1]).any():  # episodes are interleaved
        rows = np.argsort(episode, kind="stable")
        episode = episode[rows]
    return Episodes(table, rows, here.labels, here.codes[rows], there.codes[rows], episode)
