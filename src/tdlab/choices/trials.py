"""A log of choices, checked and numbered: who chose what, among which actions, in which block."""

import dataclasses
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from tdlab.base.arrays import Array
from tdlab.engine.replay import Transitions
from tdlab.envs.task import NoEnvTask
from tdlab.kernel.run import NOWHERE
from tdlab.readers.categories import several
from tdlab.readers.columns import is_reaction_time, plain
from tdlab.readers.log import Steps, read_steps
from tdlab.spaces.labels import Labels, action_labels, legal_mask

COLUMNS = (
    *("subject", "block", "state", "action", "reward", "next_state"),
    *("terminated", "truncated", "episode", "ends", "terminal", "decimal"),
)
"""The options that say how to read the log."""
SUBJECT = "(sub|subj|subject|participant)(id|nr|number)?"
TRIAL = "trial(n|no|nr|num|number|index)?"
OUT_OF_ORDER = 0.05
"""If the trial's number goes back in more than this share of the rows, they are not in order."""


class Trials(NamedTuple):
    log: Steps
    task: NoEnvTask
    steps: Transitions
    legal: Array
    """States × actions."""
    notes: list[str]

    @classmethod
    def read(cls, source: Any, actions: Any, legal: Any, missed: Any, columns: dict[str, Any]) -> "Trials":
        log = _read(source, {**columns, "missed": several(missed)})
        _check_order(log)
        space = action_labels(log.actions or [0] if actions is None else actions)
        steps = Transitions.of(log, space)
        steps = dataclasses.replace(steps, truncated=log.last & ~log.terminated)
        task = NoEnvTask(name=log.name, states=Labels(log.states), actions=space, how="from a log")
        notes = [f"The actions are {space.first_labels()}.", *log.notes]
        if log.has_states and log.terminated.all() and not (log.table.marks_ends or columns.get("ends")):
            notes.append("Each row is read as a whole trial. If a trial has several stages, give episode=.")
        trials = cls(log, task, steps, _legal(task, steps, legal, actions is None, notes), notes)
        trials._check()
        return trials

    @property
    def chose(self) -> Array:
        """Which rows hold a choice."""
        return np.asarray(self.steps.action != NOWHERE)

    @property
    def first_row(self) -> Array:
        """Of each block, and then the number of rows."""
        return np.append(np.flatnonzero(self.log.first_of_block), len(self.log))

    def per_subject(self, numbers: Array) -> Array:
        """The sum of each subject's rows."""
        return np.bincount(self.log.subject, numbers, len(self.log.subjects))

    def _check(self) -> None:
        log = self.log
        if len(idle := np.flatnonzero(self.per_subject(self.chose) == 0)):
            names = ", ".join(repr(log.subjects[subject]) for subject in idle[:20])
            who = f"subject {names} has" if len(idle) == 1 else f"the {len(idle):,} subjects {names} have"
            raise ValueError(f"{log.name}: {who} no trial with a choice; take those rows out of the log")
        if self.task.actions.count < 2:
            raise ValueError(f"{log.name}: only one action is ever chosen; list them all with actions=")
        if not self.legal.all() and (illegal := ~self.legal[log.state, self.steps.action] & self.chose).any():
            action, state = log.actions[log.action[illegal][0]], log.states[log.state[illegal][0]]
            raise ValueError(f"{log.where(illegal)}: the action {action!r} is not legal in {state!r}")


def _read(source: Any, columns: dict[str, Any]) -> Steps:
    """Unless the user says otherwise, episodes terminate, and a column named like subjects holds them."""
    if columns.get("ends") is None and columns.get("terminal") is None:
        columns = {**columns, "ends": "terminated"}
    log = read_steps(source, **columns)
    reward = log.table.frame.columns[log.table.places["reward"][0]]
    if columns.get("reward") is None and is_reaction_time(reward):
        raise ValueError(f"{log.name}: {reward!r} may be a reaction time; name the outcomes with reward=")
    named = [header for header in log.table.unused if re.fullmatch(SUBJECT, plain(header))]
    if named and columns.get("subject") is None:
        return _read(source, {**columns, "subject": named})
    return log


def _check_order(log: Steps) -> None:
    """Refuse rows whose trial numbers often go back, other than to start again."""
    for header in [header for header in log.table.unused if re.fullmatch(TRIAL, plain(header))]:
        try:
            numbers = log.table.with_role("trial", header).numbers("trial")[log.rows]
        except ValueError:  # not numbers
            continue
        back = np.append(False, np.diff(numbers) < 0) & ~log.first_of_block & (numbers > numbers.min())
        if np.count_nonzero(back) > OUT_OF_ORDER * len(log):
            raise ValueError(
                f"{log.where(back)}: {header!r} goes back here, and the order of trials matters. Sort each "
                "subject's rows as they happened. If they are so already, rename that column"
            )


def _legal(task: NoEnvTask, steps: Transitions, given: Any, may_infer: bool, notes: list[str]) -> Array:
    """By default every action is on offer everywhere, unless states clearly have actions of their own."""
    legal = np.ones((task.states.count, task.actions.count), bool)
    if given is not None:
        if not isinstance(given, Mapping):
            raise TypeError(f"legal must be a dict from states to lists of their actions, not {given!r}")
        for state, actions in given.items():
            legal[task.states.index(state)] = legal_mask(actions, task.actions)
        return legal
    seen, chose = np.zeros_like(legal), steps.action != NOWHERE
    seen[steps.state[chose], steps.action[chose]] = True
    visited = seen.any(axis=1)
    sets = np.unique(seen[visited], axis=0)
    if may_infer and len(sets) > 1 and sets.sum(axis=0).max() == 1 and sets.sum(axis=1).min() > 1:
        notes.append(
            "States have separate sets of actions, so each offers only its own; legal= changes that."
        )
        legal[visited] = seen[visited]
    elif len(sets) > 1:
        notes.append("Some actions are never chosen in some states. If they were not on offer, give legal=.")
    return legal
