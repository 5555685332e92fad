"""Replaying arrays of transitions through a learner, in the compiled loop."""

import functools
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from tdlab.base.arrays import Array
from tdlab.engine import custom_features
from tdlab.engine.batch import SliceLength, Tick
from tdlab.engine.learners import Learners
from tdlab.jit.packing import Packed
from tdlab.jit.part import shared
from tdlab.kernel import entry_points
from tdlab.kernel import replay as kernel
from tdlab.kernel.loop import Job
from tdlab.kernel.run import NOWHERE
from tdlab.kernel.values.masks import packed
from tdlab.spaces.discrete import Space
from tdlab.spaces.labels import GrowingLabels

if TYPE_CHECKING:
    from tdlab.readers.log import Steps

NOTES = ("value", "probability", "td_error")
"""What a replay can note of each row."""


@dataclass(frozen=True, eq=False)
class Transitions:
    """Arrays with an entry per step. They suit any agent with these actions, and can be replayed often.

    A row that the next does not continue counts as truncated. After the last, its episode stays under way.
    """

    states: Any
    """A list of labels or, for features, an array with a vector in each row."""
    state: Array
    """Indices into `states`."""
    action: Array
    """The agent's own numbers. NOWHERE marks a row to pass over."""
    reward: Array
    next_state: Array
    """NOWHERE if it is unknown. Unless such a row terminates, it teaches nothing."""
    terminated: Array
    truncated: Array
    legal: Array | None = None
    """Steps × actions, of booleans. Give both masks or neither."""
    next_legal: Array | None = None
    where: Callable[[Any], str] = lambda marked: f"step {marked.argmax()}"
    """Names the first marked row, for a message."""

    @classmethod
    def of(cls, log: "Steps", actions: Space) -> Self:
        """A log's steps, for an agent with these actions."""
        numbers = np.full(len(log.actions) + 1, NOWHERE, np.int32)
        for code, label in enumerate(log.actions):
            try:
                numbers[code] = actions.index(label)
            except ValueError as error:
                where = log.where(log.action == code)
                raise ValueError(f"{where}: the action is not one of the agent's: {error}") from None
        action = numbers.take(log.action)
        action[log.in_terminal] = NOWHERE
        truncated = log.last & ~log.terminated
        truncated[-1] &= any(log.table.flags(mark)[log.rows][-1] for mark in ("truncated", "done"))
        columns = log.state, action, log.reward, log.next_state, log.terminated, truncated
        return cls(log.states, *columns, where=log.where)

    @functools.cached_property
    def columns(self) -> tuple[Array, ...]:
        """The arrays from `state` to `truncated`, as the compiled loop takes them."""
        truncated = np.array(self.truncated, bool)
        truncated[:-1] |= (self.next_state[:-1] != self.state[1:]) & ~self.terminated[:-1]
        given = self.state, self.action, self.reward, self.next_state, self.terminated, truncated
        kinds = np.int32, np.int32, float, np.int32, bool, bool
        return tuple(shared(np.asarray(column, kind)) for column, kind in zip(given, kinds, strict=True))

    @functools.cached_property
    def met(self) -> list[int]:
        """The states that need a row in a table, in the order in which a learner meets them."""
        import pandas as pd

        def distinct(rows: slice) -> Array:
            following = np.where(self.terminated[rows], NOWHERE, self.next_state[rows])
            found = pd.unique(np.column_stack([self.state[rows], following]).ravel())
            return np.asarray(found[found != NOWHERE])

        early = distinct(slice(100 * len(self.states)))  # most logs meet all their states early
        unmet = np.ones(len(self.states) + 1, bool)
        unmet[early] = unmet[NOWHERE] = False
        if unmet.any() and (unmet[self.state] | (unmet[self.next_state] & ~self.terminated)).any():
            return list(distinct(slice(None)).tolist())
        return list(early.tolist())

    def part(self, job: Job, observations: kernel.Rows, notes: Array) -> kernel.Replay:
        everything = np.ones((1, job.learner.values.actions), bool)
        masks = (shared(packed(everything if m is None else m)) for m in (self.legal, self.next_legal))
        return kernel.Replay(job, observations, *self.columns, *masks, notes[None])  # type: ignore[call-arg]


def observations_of(batch: Learners, steps: Transitions) -> kernel.Rows:
    """The log's states as this learner sees them. A table gets a row for each that is new."""
    if batch.window is not None:
        vectors, dimensions = np.asarray(steps.states, float), batch.window.vector.shape[1]
        if vectors.shape[1:] != (dimensions,):
            raise ValueError(
                f"an observation of {batch.task.name} is {dimensions} numbers, and the log's state has "
                f"{vectors[0].size}; name its columns with state="
            )
        return kernel.Vectors(shared(vectors))
    rows = _known_rows(batch.task.states, steps)
    may_change = batch.masks_can_change
    if not may_change:
        _require_legal(batch, steps, rows)
    for state in steps.met:
        if rows[state] == NOWHERE:
            rows[state] = batch.number(batch.task.states, steps.states[state])  # type: ignore[arg-type]
    if may_change and steps.legal is not None:
        return kernel.MaskedRows(shared(rows))
    if may_change:
        _allow_taken(batch, steps, rows)
    return kernel.Rows(shared(rows))


def _known_rows(states: Space, steps: Transitions) -> Array:
    rows = np.full(len(steps.states), NOWHERE, np.int64)
    find = states.match if isinstance(states, GrowingLabels) else states.index
    for state in steps.met:
        try:
            if (row := find(steps.states[state])) is not None:
                rows[state] = row
        except ValueError as error:
            where = steps.where((steps.state == state) | ((steps.next_state == state) & ~steps.terminated))
            raise ValueError(f"{where}: not a state of the agent's env: {error}") from None
    return rows


def _illegal(batch: Learners, steps: Transitions, rows: Array) -> Array:
    """Which of the log's actions the table's masks forbid."""
    legal = batch.legal(rows)[0] | (rows == NOWHERE)[:, None]
    if legal.all():
        return np.zeros(len(steps.state), bool)
    illegal: Array = ~legal[steps.state, steps.action] & (steps.action != NOWHERE)
    return illegal


def _require_legal(batch: Learners, steps: Transitions, rows: Array) -> None:
    if (illegal := _illegal(batch, steps, rows)).any():
        row = illegal.argmax()
        action, state = batch.task.actions.label(int(steps.action[row])), steps.states[steps.state[row]]
        raise ValueError(f"{steps.where(illegal)}: the action {action!r} is not legal in {state!r}")


def _allow_taken(batch: Learners, steps: Transitions, rows: Array) -> None:
    """A state keeps its last known legal actions, and gains those that the log takes there."""
    if (illegal := _illegal(batch, steps, rows)).any():
        legal = batch.legal()[0]
        legal[rows[steps.state[illegal]], steps.action[illegal]] = True
        batch.write(batch.q[0], legal)


def replay(batch: Learners, steps: Transitions, passes: int, take_notes: bool, tick: Tick) -> Array:
    """Learn from the steps so many times. Returns the `NOTES` of the last pass, a row each, if asked."""
    observations, count = observations_of(batch, steps), len(steps.state)
    notes, pace, job = np.empty((len(NOTES), count if take_notes else 0)), SliceLength(4096), None
    for number in range(passes):
        batch.python_step.entry(entry_points.truncate)(batch.python_step.address)
        batch.resume()
        row = 0
        while row < count:
            if job is not batch.python_step.part:  # a part has grown
                job = batch.python_step.part
                pinned = Packed(steps.part(job, observations, notes))
            advance, started = pinned.entry(kernel.replay, nogil=True), time.perf_counter()
            end = min(row + pace.quota, count)
            row = advance(pinned.address, row, end, take_notes and number == passes - 1)
            if row == end < count:
                pace.adjust(started)
            batch.resume()
            tick()
    return notes


def probabilities(batch: Learners, state: int, legal: Array | None) -> Array:
    """π(· | s) for a row of the table. `legal` stands in for its mask, which must be one that can change."""
    pinned, own = batch.python_step, batch.legal(state)[0]
    weight = pinned.entry(entry_points.weight)
    differs = legal is not None and not np.array_equal(legal, own)
    if differs and not batch.masks_can_change:
        raise ValueError("legal cannot change this agent's masks: they are its model's, or mask=False is set")
    if legal is not None and differs:
        batch.set_legal(state, packed(legal))
    try:
        weights = np.array([weight(pinned.address, state, action) for action in range(len(own))])
    finally:
        if differs:
            batch.set_legal(state, packed(own))
    total = weights.cumsum()[-1]
    if weights.min() < 0 or not 0 < total < np.inf:
        raise ValueError("the policy's weights are not all finite and at least 0, with one above 0")
    result: Array = weights / total
    return result


def greedy_actions(batch: Learners, vectors: Array) -> Array:
    """For each continuous observation, the first best of all the actions."""
    assert batch.window is not None
    actions, legal = np.empty((1, len(vectors)), np.int64), shared(batch.window.legal[0].copy())
    pinned = Packed(kernel.Greedy(batch.python_step.part, kernel.Vectors(shared(vectors)), legal, actions))
    pinned.entry(kernel.write_greedy, nogil=True)(pinned.address)
    custom_features.raise_pending()
    found: Array = actions[0]
    return found
