"""Logs with no next-state column: a row leads to the state of the next row, or is a whole episode."""

import contextlib
import dataclasses
from typing import Any

import numpy as np

from tdlab.readers import columns, flags
from tdlab.readers.episode_ends import Flags, Ints, OrderedRows, terminations
from tdlab.readers.transitions import TransitionTable

CLOCKS = ("t", "step", "steps", "timestep", "time", "tick")
NEXT = ("next", "newstate", "stateafter", "endstate", "resultingstate", "successor", "destination")
SHUFFLES = 20
ROWS_TESTED = 50_000


def ask_about_next_state(table: TransitionTable) -> None:
    """Raise an error if the state or the next state seems to be there under another header."""
    if "state" not in table:
        spelled = [columns.plain(header) for header in table.unused]
        has_steps = table.marks_ends and not (table.flags("terminated") | table.flags("done")).all()
        if has_steps or any(word in header for header in spelled for word in (*NEXT, "state", "obs")):
            shown = ", ".join(map(repr, list(table.frame.columns)[:20]))
            raise ValueError(
                f"{table.name}: no state column among {shown}; name the column with state=. "
                "If the log has no states, give state=[]"
            )
        return
    for header in table.unused:
        if any(word in columns.plain(header) for word in NEXT) or _holds_states(table, header):
            raise ValueError(
                f"{table.name}: no next_state column was recognised. If {header!r} is that, name it with "
                "next_state=. If the log has none, give next_state=[]"
            )


def _holds_states(table: TransitionTable, header: str) -> bool:
    """Whether a column shares most of its labels with the states. A few small numbers may do so by chance."""
    if flags.has_other_subject(header) or len(table.places["state"]) > 1:
        return False
    cells = table.with_role("other", header)
    states, others = (
        set(table.frame.iloc[:1000, cells.places[role][0]].astype(str)) for role in ("state", "other")
    )
    shared = states & others
    is_telling = len(shared) > 7 or not all(label.isdigit() for label in shared)
    return is_telling and 2 * len(shared) >= max(len(states), len(others))


def final_rows(log: OrderedRows, idle: Flags, reward: Any, marks: dict[str, Flags]) -> Flags | None:
    """Check that rows with no action hold only an episode's final state, and move its marks to them."""
    if not idle.any():
        return None
    before = np.roll(idle, -1) & ~log.last
    for role, marked in marks.items():
        marks[role] = (marked & ~before) | np.roll(marked & before, 1)
    stops = log.last | marks["terminated"] | marks["truncated"] | marks["done"]
    if (wrong := idle & ~(stops & np.roll(before & ~idle, 1) & np.isnan(reward))).any():
        raise ValueError(
            f"{log.where(wrong)}: the action is empty, and must be filled in. Only the last row of an "
            "episode may hold a state with no action and no reward"
        )
    return idle


def transitions(
    log: OrderedRows, pair: Ints, marks: dict[str, Flags], ends: str | None, terminal: Flags | None
) -> tuple[Ints, Flags, list[str]]:
    """Each row's next state (−1 if unknown), whether it terminates, and notes. `terminal` marks states."""
    table, rows = log.table, len(log.state)
    if "state" not in table:
        return np.full(rows, -1), np.ones(rows, np.bool_), ["With no state column, it is read as a bandit."]
    notes = []
    if not any(role in table for role in ("episode", *marks)):
        if ends is None and terminal is None:
            ends = _reading(log, pair)
            how = "a whole episode" if ends == "terminated" else "one step of a sequence"
            notes.append(f"With no next_state column, each row is read as {how}; ends= changes that.")
        if ends == "terminated":
            return np.full(rows, -1), np.ones(rows, np.bool_), notes
    stops = log.last | marks["terminated"] | marks["truncated"] | marks["done"]
    if terminal is not None:
        stops |= terminal[log.state]
    _check_order(log, stops)
    next_state = np.where(stops, -1, np.roll(log.state, -1))
    # A row that stops where others carry on is judged as if it stayed there, so that a time limit shows.
    carries_on = np.isin(log.state, log.state[~stops]) | isinstance(log.states, np.ndarray)
    stayed = np.where(stops & carries_on, log.state, next_state)
    judged = dataclasses.replace(log, next_state=stayed, episode=np.cumsum(np.roll(stops, 1)))
    ended, more = terminations(judged, pair, marks, ends, None if terminal is None else terminal[next_state])
    return next_state, ended, notes + [note for note in more if not note.startswith("done counts")]


def _reading(log: OrderedRows, pair: Ints) -> str:
    """The value of `ends` that the rows call for, where no column says anything about episodes.

    They are a sequence if the action affects the state of the next row. They are one-step episodes if
    that state depends on nothing in the row, and then both readings have the same best policy.
    """
    state, pair = log.state[:ROWS_TESTED], pair[:ROWS_TESTED]
    is_sorted = np.count_nonzero(np.diff(state)) < len(np.unique(state))
    if not is_sorted and not isinstance(log.states, np.ndarray) and len(pair) >= 10 * len(np.unique(pair)):
        if _dependence(pair[:-1], state[1:], within=state[:-1]) > 8:
            return "truncated"
        if _dependence(pair[:-1], state[1:], within=np.zeros_like(state[1:])) < 4:
            return "terminated"
    raise ValueError(
        f"{log.table.name}: no next_state column, and no column says where episodes end. Give "
        "ends='terminated' if each row is a whole episode, or ends='truncated' if each row leads to the "
        "state of the next one (--ends). Or name a column with next_state=, episode= or terminated="
    )


def _dependence(cause: Ints, effect: Ints, within: Ints) -> float:
    """A permutation test of mutual information, in standard deviations. Rows are shuffled `within` groups."""
    order, generator = np.argsort(within, kind="stable"), np.random.default_rng(0)

    def information(effects: Ints) -> float:
        counts = np.unique(cause[order] * (int(effect.max()) + 1) + effects, return_counts=True)[1]
        return float(counts @ np.log(counts))

    shuffled = [
        information(effect[np.lexsort((generator.random(len(effect)), within))]) for _ in range(SHUFFLES)
    ]
    return float((information(effect[order]) - np.mean(shuffled)) / (np.std(shuffled) + 1))


def _check_order(log: OrderedRows, stops: Flags) -> None:
    """Refuse rows that a column of times shows to be out of order."""
    for header in [header for header in log.table.unused if columns.plain(header) in CLOCKS]:
        times = np.zeros(len(stops))
        with contextlib.suppress(ValueError):  # not numbers
            times = log.table.with_role("time", header).numbers("time")[log.rows]
        if (back := np.append(False, (np.diff(times) < 0) & ~stops[:-1])).any():
            raise ValueError(
                f"{log.where(back)}: {header!r} goes back here, and with no next_state column each row leads "
                f"to the next. Sort each episode's rows by {header!r}, and name its id with episode="
            )
