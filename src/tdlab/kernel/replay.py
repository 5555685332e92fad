"""Learning from transitions whose actions were chosen elsewhere: one at a time, or a whole log of them."""

import math
from typing import Any

from tdlab.base.arrays import Array
from tdlab.jit.compiler import inlined
from tdlab.jit.intrinsics import rarely, signed, unsigned
from tdlab.jit.packing import Packed, for_run, local_copy
from tdlab.jit.part import Part
from tdlab.kernel.learner import Learner
from tdlab.kernel.loop import Job
from tdlab.kernel.run import FULL, NOWHERE, RUNNING, Outcome, Run, Transition, halt


@inlined
def given_step(learner: Learner, run: Run, outcome: Outcome, truncated: bool, next_action: int) -> float:
    """`Learner.observe` with a given next action, unless that is NOWHERE. Returns the TD error."""
    t = learner.transition(run, outcome, truncated, next_action)
    error = learner.update_rule.error_before(learner.values, learner.policy, learner.target, run, t)
    update = learner.learn(run, t)
    learner.record(run, t, outcome, truncated)
    if not t.last:
        learner.move_on(run, t)
        if next_action != NOWHERE:
            run.action = next_action
    return learner.update_rule.td_error(update) if math.isnan(error) else error


@inlined
def cut_short(learner: Learner, run: Run) -> None:
    """End the episode under way as if its last step had been truncated, so no waiting update is lost."""
    if run.length:
        t = Transition(NOWHERE, NOWHERE, 0.0, run.state, run.action, False, True)
        learner.values.recompute(run.state)
        learner.update_rule.flush(learner.values, learner.policy, learner.target, run, t)
        learner.end_episode(run, Outcome(NOWHERE, 0.0, False, False, False))
    learner.leave(run)


@inlined
def check_room(job: Job, run: Any) -> None:
    """After a given step: halt the run if a part or the record of episodes is full."""
    job.check_room(run)
    if rarely(run.state == NOWHERE and not job.learner.log.has_room(run)):
        halt(run, FULL)


class Rows(Part):
    """A log's distinct states, as the rows that they have in a table."""

    states: Array

    def show(self, job: Job, state: int, legal: Array) -> Any:
        """The learner's observation of a state of the log. `legal` has a byte per group of actions."""
        return signed(self.states[unsigned(state)])

    def show_end(self, job: Job, run: Run) -> Any:
        """Nothing follows a terminal observation, so any but the current one will do."""
        values = job.learner.values
        return signed(run.state == 0 and len(values.q) > values.start(0, values.groups))


class MaskedRows(Rows):
    """Rows whose legal actions the log gives."""

    def show(self, job: Job, state: int, legal: Array) -> Any:
        row = signed(self.states[unsigned(state)])
        job.learner.values.allow(row, legal)
        return row


class Vectors(Rows):
    """Continuous observations, each of which is written to the job's env in its turn."""

    def show(self, job: Any, state: int, legal: Array) -> Any:
        for d in range(len(job.env.vector)):
            job.env.vector[d] = self.states[unsigned(state), d]
        for group in range(len(legal)):
            job.env.legal[group] = legal[group]
        return job.env

    def show_end(self, job: Job, run: Run) -> Any:
        return job.env


class Replay(Part):
    """A job and a log. An `action` is NOWHERE in a missed trial, and a `next_state` where it is unknown."""

    job: Job
    observations: Rows
    state: Array
    action: Array
    reward: Array
    next_state: Array
    terminated: Array
    truncated: Array
    legal: Array  # a row for each of the log's, or one for all
    next_legal: Array
    notes: Array  # the value, the probability and the TD error of each row

    def step(self, run: Any, row: int, assess: bool) -> tuple[float, float, float]:
        """Learn from a row. Returns its TD error, after its value and probability if `assess` is set."""
        job, learner, at = self.job, self.job.learner, unsigned(row)
        action, value, probability, error = signed(self.action[at]), math.nan, math.nan, math.nan
        if action != NOWHERE:
            if run.state == NOWHERE:
                legal = self.legal[min(row, len(self.legal) - 1)]
                learner.begin(run, self.observations.show(job, self.state[at], legal))
            run.action = action
            if assess:
                value = learner.values.value_before_update(run.state, action)
                probability = learner.policy.probability(learner.values, run, run.state, action)
        if rarely(action == NOWHERE or (self.next_state[at] == NOWHERE and not self.terminated[at])):
            if action != NOWHERE:
                learner.policy.note(run.state, action)
            cut_short(learner, run)
        else:
            next_action = signed(self.action[row + 1]) if self.continues(row) else NOWHERE
            error = given_step(learner, run, self.outcome(run, row), self.truncated[at], next_action)
        check_room(job, run)
        return value, probability, error

    def continues(self, row: int) -> bool:
        at = unsigned(row)
        return row + 1 < len(self.action) and not (self.terminated[at] or self.truncated[at])

    def outcome(self, run: Run, row: int) -> Outcome:
        at = unsigned(row)
        if self.terminated[at]:
            observation = self.observations.show_end(self.job, run)
        else:
            legal = self.next_legal[min(row, len(self.next_legal) - 1)]
            observation = self.observations.show(self.job, self.next_state[at], legal)
        return Outcome(observation, self.reward[at], self.terminated[at], False, False)

    def note(self, row: int, found: tuple[float, float, float]) -> None:
        at = unsigned(row)
        self.notes[0, at], self.notes[1, at], self.notes[2, at] = found


def replay(pinned: Packed[Replay], row: int, end: int, take_notes: bool) -> int:
    """Learn from the rows from `row` to `end`, unless the run halts. Returns the first row that is left."""
    log = for_run(pinned, 0)
    run = local_copy(log.job.run)
    while row < end and run.status == RUNNING:
        found = log.step(run, row, take_notes)
        if take_notes:
            log.note(row, found)
        row += 1
    log.job.store(run)
    return row


class Greedy(Part):
    """A job, many continuous observations, and room for the first best action in each."""

    job: Job
    observations: Vectors
    legal: Array
    actions: Array


def write_greedy(pinned: Packed[Greedy]) -> None:
    asked = for_run(pinned, 0)
    values = asked.job.learner.values
    for row in range(len(asked.actions)):
        state, best = values.peek(asked.observations.show(asked.job, row, asked.legal)), 0
        for action in range(1, values.actions):
            if values.get(state, action) > values.get(state, best):
                best = action
        asked.actions[row] = best
