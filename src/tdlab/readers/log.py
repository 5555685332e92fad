"""The reader of logs: a table of steps as numbered transitions, in order and grouped into episodes."""

import dataclasses
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tdlab.base import checks
from tdlab.readers import sequences, transitions
from tdlab.readers.categories import Labelled, find, several
from tdlab.readers.columns import Columns
from tdlab.readers.episode_ends import Flags, Ints, OrderedRows, terminations
from tdlab.readers.transitions import TransitionTable

MARKS = ("terminated", "truncated", "done")


@dataclass(frozen=True, eq=False)
class Steps:
    """A log's rows in their own order, except that those of each subject and episode come together."""

    table: TransitionTable
    rows: Ints | slice
    """The table's rows in this order."""
    states: Any
    """The labels, in order. For real numbers, an array with a row for each distinct observation."""
    actions: list[Any]
    state: Ints
    action: Ints
    """−1 in a missed trial, and in a row that holds only the final state of an episode."""
    pair: Ints
    """state × the number of actions + action."""
    reward: NDArray[np.float64]
    next_state: Ints
    """−1 where the log does not give it."""
    terminated: Flags
    last: Flags
    """Whether the episode ends with this row, for any reason."""
    in_terminal: Flags
    """Whether the row starts in a state that the user named as terminal."""
    subjects: list[Any]
    subject: Ints
    first_of_block: Flags
    """Whether a subject or a block starts with this row."""
    notes: list[str]

    def __len__(self) -> int:
        return len(self.state)

    @property
    def name(self) -> str:
        return self.table.name

    @property
    def index(self) -> Any:
        """Each row's index in the DataFrame, or its number in the file."""
        return self.table.frame.index[self.rows]

    @property
    def has_states(self) -> bool:
        """False for a bandit, whose one state is 0."""
        return "state" in self.table

    def where(self, marked: Flags) -> str:
        """The location of the first marked row, for a message."""
        return self.table.where(np.arange(len(self))[self.rows][marked.argmax()])


def read_steps(
    source: Any,
    *,
    state: Columns = None,
    action: Columns = None,
    reward: str | None = None,
    next_state: Columns = None,
    terminated: str | None = None,
    truncated: str | None = None,
    episode: Columns = None,
    subject: Columns = None,
    block: Columns = None,
    ends: str | None = None,
    terminal: Any = None,
    decimal: str | None = None,
    real: bool = False,
    missed: list[Any] | None = None,
) -> Steps:
    """Read a DataFrame or a file. With `real`, states are vectors.

    With `missed`, a trial is missed if its action is empty or is one of those labels.
    """
    ends = None if ends is None else checks.one_of("ends", ends, ("terminated", "truncated"))
    if real and terminal is not None:
        raise ValueError("terminal= lists states of a table; with features, give a terminated column")
    named = {"state": state, "action": action, "reward": reward, "next_state": next_state, "done": None}
    named |= {"terminated": terminated, "truncated": truncated, "episode": episode}
    named |= {"subject": subject, "block": block}
    needed = ("state", "action", "reward") if real else ("action", "reward")
    table = transitions.read(source, named, decimal, needed=needed)
    if ends is None:
        table = table.with_ends(*MARKS)
    if next_state is None and state != [] and "next_state" not in table:
        sequences.ask_about_next_state(table)
    return _steps(table, ends, terminal, real, missed)


def _steps(
    table: TransitionTable, ends: str | None, terminal: Any, real: bool, missed: list[Any] | None
) -> Steps:
    with ThreadPoolExecutor(2) as threads:  # Arrow and NumPy release the GIL
        numbering = threads.submit(_vectors if real else _states, table)
        may_lack = missed is not None or ("state" in table and "next_state" not in table)
        labelling = threads.submit(_actions, table, may_lack, missed)
        rewards = threads.submit(table.numbers, "reward", labelling.result().codes < 0 if may_lack else False)
        flags = threads.map(table.flags, MARKS)
    (states, here, there), actions = numbering.result(), labelling.result()
    subjects = table.labels("subject") if "subject" in table else Labelled(np.zeros(len(table), np.int8), [])
    rows, block, episode = _grouping(table, subjects.codes)
    action = actions.codes[rows]
    pair = here[rows] * np.int64(len(actions.labels))
    pair += action
    marks = {role: column[rows] for role, column in zip(MARKS, flags, strict=True)}
    named = np.zeros(len(states) + 1, np.bool_)
    named[find("terminal", several(terminal), states)] = True
    log = OrderedRows(table, rows, states, here[rows], there[rows], episode)
    reward = rewards.result()[rows]
    final = sequences.final_rows(log, action < 0, reward, marks) if may_lack and missed is None else None
    if "next_state" in table:
        ended, notes = terminations(
            log, pair, marks, ends, None if terminal is None else named[log.next_state]
        )
        if (lost := (log.next_state < 0) & ~ended & (action >= 0)).any():
            raise ValueError(f"{log.where(lost)}: the next_state is empty, but the row is not terminated")
    else:
        next_state, ended, notes = sequences.transitions(
            log, pair, marks, ends, None if terminal is None else named
        )
        log = dataclasses.replace(log, next_state=next_state)
        if final is not None:  # the step before such a row is the episode's last
            ended |= np.roll(final & ended, -1)
            marks["truncated"] = marks["truncated"] | np.roll(final, -1)
    in_terminal = named[log.state] if named.any() else np.zeros(len(table), np.bool_)
    if table.unused:
        notes.append(f"Columns not used: {', '.join(table.unused)}.")
    return Steps(
        table=table,
        rows=rows,
        states=states,
        actions=actions.labels,
        state=log.state,
        action=action,
        pair=pair,
        reward=reward,
        next_state=log.next_state,
        terminated=ended,
        last=log.breaks | ended | marks["truncated"] | marks["done"] | in_terminal,
        in_terminal=in_terminal,
        subjects=subjects.labels or [0],
        subject=subjects.codes[rows],
        first_of_block=np.append(True, block[1:] != block[:-1]),
        notes=notes,
    )


def _actions(table: TransitionTable, may_be_empty: bool, missed: list[Any] | None) -> Labelled:
    """The labels in `missed` count as empty cells."""
    actions = table.labels("action", may_be_empty)
    if not missed:
        return actions
    marks = find("missed", missed, actions.labels, "action")
    kept = [label for code, label in enumerate(actions.labels) if code not in marks]
    return Labelled(actions.renumbered({label: code for code, label in enumerate(kept)}), kept)


def _states(table: TransitionTable) -> tuple[Any, Ints, Ints]:
    """The labels, and the number of each row's state and next state."""
    if "next_state" in table:
        here, there = table.states(open_ended=True)
        return here.labels, here.codes, there.codes
    here = table.labels("state") if "state" in table else Labelled(np.zeros(len(table), np.int32), [0])
    return here.labels, here.codes, np.full(len(table), -1)


def _vectors(table: TransitionTable) -> tuple[Any, Ints, Ints]:
    """The same for observations of real numbers."""
    import pandas as pd

    vectors = table.vectors("state")
    if "next_state" in table:
        vectors = np.concatenate([vectors, table.vectors("next_state", may_be_empty=True)])
    codes = pd.DataFrame(vectors).groupby(list(range(vectors.shape[1])), sort=False).ngroup()
    numbers = codes.fillna(-1).to_numpy(np.int64)
    distinct = np.empty((numbers.max() + 1, vectors.shape[1]))
    distinct[numbers[numbers >= 0]] = vectors[numbers >= 0]
    here, there = np.split(numbers, [len(table)])
    return distinct, here, there if len(there) else np.full(len(table), -1)


def _grouping(table: TransitionTable, subject: Ints) -> tuple[Ints | slice, Ints, Ints | None]:
    """The order of the rows and, in that order, the number of each row's block and episode.

    A block is a run of one subject's rows. No episode continues into another block.
    """
    import pandas as pd

    rows: Any = np.argsort(subject, kind="stable") if "subject" in table else slice(None)
    block = subject[rows]
    if "block" in table:
        labels = table.groups("block")[rows]
        block = np.append(0, np.cumsum((labels[1:] != labels[:-1]) | (block[1:] != block[:-1])))
    if "episode" not in table:
        return rows, block, block if block.any() else None
    episode = table.groups("episode")[rows]
    if block.any():
        episode = pd.factorize(block.astype(np.int64) * len(table) + episode)[0]
    if (episode[1:] < episode[:-1]).any():  # episodes are interleaved
        order = np.argsort(episode, kind="stable")
        return np.arange(len(table))[rows][order], block[order], episode[order]
    return rows, block, episode
