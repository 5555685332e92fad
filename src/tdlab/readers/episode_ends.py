"""Deciding where a log's episodes terminate. If the log is ambiguous, an error asks the user.

The rows *break off* where a row does not start in the next state of the row before it.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tdlab.readers.categories import occurring
from tdlab.readers.flags import PossibleEnds
from tdlab.readers.transitions import TransitionTable

Flags = NDArray[np.bool_]
Ints = NDArray[np.int64]

CHOICES = (
    "Give ends='terminated' if nothing could follow there, ends='truncated' if the task would have gone "
    "on, or terminal=[states] if it ends in those states only (--ends, --terminal)"
)
SHUFFLED = 0.05
"""If more than this share of the rows that are not done break off, the lengths of episodes are unknown."""


@dataclass(frozen=True, eq=False)
class OrderedRows:
    """A log's rows, with those of each episode together."""

    table: TransitionTable
    rows: Ints | slice
    """The table's rows in this order."""
    states: Any
    """A list of labels, or an array with a row for each distinct observation of real numbers."""
    state: Ints
    next_state: Ints
    episode: Ints | None

    def where(self, marked: Flags) -> str:
        """The location of the first marked row, for a message."""
        return self.table.where(np.arange(len(marked))[self.rows][marked.argmax()])

    @cached_property
    def last(self) -> Flags:
        """The last row of the log, and of each numbered episode."""
        numbers = np.zeros(len(self.state), np.bool_) if self.episode is None else self.episode
        return np.append(numbers[1:] != numbers[:-1], True)

    @cached_property
    def breaks(self) -> Flags:
        """The rows that the next row does not continue."""
        return np.asarray(np.append(self.next_state[:-1] != self.state[1:], True) | self.last)

    @cached_property
    def never_left(self) -> Flags:
        """For each state, whether no row starts in it. An extra last entry stands for an empty next state."""
        never_left = np.append(~occurring(self.state, len(self.states)), True)
        if isinstance(self.states, np.ndarray):  # real numbers do not repeat, so that shows nothing
            never_left[:-1] = False
        return never_left


def terminations(
    log: OrderedRows, pair: Ints, marks: dict[str, Flags], ends: str | None, terminal: Flags | None
) -> tuple[Flags, list[str]]:
    """Which rows terminate their episode, and notes on how that was decided.

    `pair` numbers each row's state and action. `marks` has the columns terminated, truncated and done.
    `terminal` marks the rows that enter a state which the user named as terminal.
    """
    table, notes = log.table, []
    if ends == "truncated" and ("terminated" in table or ("done" in table and "truncated" in table)):
        raise ValueError(
            f"{table.name}: ends='truncated' would be ignored, since its columns say how each row ends"
        )
    if "terminated" in table:
        ended = marks["terminated"]
        _, lengths, doubtful = _doubtful_ends(log, ended)
        if ends is None and _cluster_at_limit(lengths[doubtful], lengths.max()):
            notes.append(
                f"Many episodes are marked as terminated after exactly {lengths.max():,} steps, where "
                "others carry on. If that is a time limit, the values are too low: "
                "rename that column to done."
            )
    elif "done" in table:
        ended = _from_done(log, pair, marks["done"] & ~marks["truncated"], ends, terminal is not None, notes)
    else:
        if ends is None:
            _ask_about_flags(log, pair, marks["truncated"], terminal)
        ended = _from_breaks(log, log.breaks & ~marks["truncated"], ends, terminal is not None)
    ended = ended if terminal is None else ended | terminal
    unmarked = np.count_nonzero((log.breaks & ~(ended | marks["truncated"] | marks["done"]))[:-1])
    if unmarked and table.marks_ends:
        notes.append(f"Rows that break off with no end marked are treated as truncated: {unmarked:,}.")
    return ended, notes


def _ask_about_flags(log: OrderedRows, pair: Ints, truncated: Flags, terminal: Flags | None) -> None:
    """Refuse a log with an unrecognised column of flags that may say where episodes end."""
    if terminal is not None and not terminal.any():  # the user has said that nothing ends
        return
    terminal = np.zeros_like(truncated) if terminal is None else terminal
    for column in log.table.possible_ends():
        marked = column.marked[log.rows]
        unexplained = marked & ~truncated & ~terminal
        covers_terminal = column.is_suggestive or marked[terminal].all()
        if unexplained.any() and covers_terminal and _could_be_ends(log, pair, column):
            truncating = (
                f", or truncated={column.header!r} if the task would have gone on (--terminated, --truncated)"
            )
            raise ValueError(
                f"{log.where(unexplained)}: {column.question()}{'' if column.is_inverted else truncating}. "
                "If it does not, give ends='truncated' (--ends); terminal= may still list states"
            )


def _could_be_ends(log: OrderedRows, pair: Ints, column: PossibleEnds) -> bool:
    """Whether a column of flags could mark the ends of episodes.

    It cannot if numbered episodes continue after it, or if the same transitions mostly occur without it
    too. Where the rows carry on after it, they must go back to the start, unless its header speaks of ends.
    """
    marked = column.marked[log.rows]
    carries_on = marked & ~log.breaks
    if not carries_on.any():
        return True
    if log.episode is not None and log.last[:-1].any():
        return False
    at_start = log.next_state == log.state[0]
    restarts = at_start[marked].all() and not at_start.all()
    if restarts and column.is_suggestive:
        return True
    mostly_breaks = 2 * np.count_nonzero(carries_on) <= np.count_nonzero(marked)
    if not (restarts or mostly_breaks or column.is_suggestive):
        return False
    return bool(2 * np.count_nonzero(_also_unmarked(log, pair, marked)) < np.count_nonzero(marked))


def _also_unmarked(log: OrderedRows, pair: Ints, marked: Flags) -> Flags:
    """The marked rows whose state, action and next state also appear in a row that is not marked."""
    reached = np.zeros((2, len(log.states) + 1), np.bool_)
    reached[marked.view(np.uint8), log.next_state] = True
    rows = np.flatnonzero((reached[0] & reached[1])[log.next_state])
    transition, own = pair[rows] * (len(log.states) + 1) + log.next_state[rows], marked[rows]
    found = np.zeros_like(marked)
    found[rows[own]] = np.isin(transition[own], transition[~own])
    return found


def _from_breaks(log: OrderedRows, breaks: Flags, ends: str | None, has_terminal: bool) -> Flags:
    if ends == "terminated":
        if log.episode is not None and (early := breaks & ~log.last).any():
            raise ValueError(
                f"{log.where(early)}: the next row of this episode does not carry on from here. Put each "
                "episode's rows in order under a number of its own, or add a terminated column"
            )
        return breaks
    if ends is None and not has_terminal and breaks[:-1].any():
        raise ValueError(
            f"{log.where(breaks)}: the rows break off here ({np.count_nonzero(breaks):,} places in all), "
            f"and no column says why. {_describe_end_states(log, breaks)} "
            f"{CHOICES}{_spare_columns(log.table)}"
        )
    return np.zeros_like(breaks)


def _from_done(
    log: OrderedRows, pair: Ints, done: Flags, ends: str | None, has_terminal: bool, notes: list[str]
) -> Flags:
    """The terminations in a `done` column. Many programs also set `done` at a time limit."""
    if ends is not None or "truncated" in log.table:
        return done & (ends != "truncated" or "truncated" in log.table)
    shuffled = np.count_nonzero((log.breaks & ~done)[:-1]) > SHUFFLED * np.count_nonzero(~done)
    if shuffled and (both := _also_unmarked(log, pair, done)).any():
        if has_terminal:
            return np.zeros_like(done)
        raise ValueError(
            f"{log.where(both)}: done may be a time limit: this transition is done here and not done in "
            f"another row, and the rows are not in order. {_describe_end_states(log, done)} {CHOICES}"
        )
    stops, lengths, doubtful = _doubtful_ends(log, done)
    if not _cluster_at_limit(lengths[doubtful], lengths.max()):
        if doubtful.any():
            notes.append(
                f"done counts as terminated, though {np.count_nonzero(doubtful):,} such rows reach a state "
                "where others carry on. If those are time limits, give ends='truncated' and terminal=."
            )
        return done
    if has_terminal:
        return np.zeros_like(done)
    capped = np.count_nonzero(done[stops] & (lengths == lengths.max()))
    raise ValueError(
        f"{log.table.name}: done looks like a time limit: {capped:,} of {len(stops):,} episodes end after "
        f"exactly {lengths.max():,} steps, and none is longer. {_describe_end_states(log, done)} {CHOICES}"
    )


def _doubtful_ends(log: OrderedRows, done: Flags) -> tuple[Ints, Ints, Flags]:
    """Each episode's last row and length, and whether it is done in a state that other rows leave."""
    stops = np.flatnonzero(done | log.breaks)
    live = ~log.never_left
    if not live[log.next_state[stops]].all():
        live[log.next_state[~done]] = True
    live[-1] = False
    return stops, np.diff(stops, prepend=-1), done[stops] & live[log.next_state[stops]]


def _cluster_at_limit(lengths: NDArray[Any], longest: int) -> bool:
    """Whether the lengths cluster at the longest one, as they do under a time limit."""
    at_limit, shorter = np.count_nonzero(lengths == longest), lengths[lengths < longest]
    if longest == 1 or not at_limit:
        return False
    if not len(shorter):
        return bool(at_limit > 1 or longest >= 10)
    return bool(at_limit >= (2 if longest >= 50 else 5) + 2 * np.count_nonzero(shorter == shorter.max()))


def _describe_end_states(log: OrderedRows, marked: Flags) -> str:
    """What the log shows about the states in which these rows end."""
    reached = log.next_state[marked]
    final = reached[log.never_left[reached] & (reached >= 0)]
    if not len(final):
        return "They end in states where other rows carry on."
    commonest = np.argsort(-np.bincount(final), kind="stable")[: len(np.unique(final))]
    shown = ", ".join(repr(log.states[state]) for state in commonest[:8])
    if len(commonest) > 8:
        shown += ", …"
    return f"{len(final):,} of these {len(reached):,} ends are in states that are never left: {shown}."


def _spare_columns(table: TransitionTable) -> str:
    spare = ", ".join(map(repr, table.unused[:8]))
    return f". If one of the columns {spare} tells, name it with terminated= or truncated=" if spare else ""
