"""Compiled functions that Python calls outside the training loop, such as a single step."""

from typing import Any

from tdlab.base.arrays import Array
from tdlab.jit.compiler import inlined
from tdlab.jit.packing import Packed, for_run
from tdlab.jit.part import Part
from tdlab.kernel.dynamics.tabular import Env
from tdlab.kernel.loop import Job
from tdlab.kernel.replay import check_room, cut_short, given_step
from tdlab.kernel.run import NOWHERE, RUNNING, Outcome
from tdlab.kernel.values.table import Table

HALTED = -2
"""Returned in place of an action when the run has halted. Its status says why."""


def refresh(pinned: Packed[Table], runs: int, first: int, states: int) -> None:
    """Update the caches after Python changed the values or legal actions of states `first` to `states`."""
    for index in range(runs):
        values = for_run(pinned, index)
        if first == 0:
            values.encoder.rehash()
        for state in range(first, states):
            values.refresh(state)


def first_greedy(pinned: Packed[Table], state: int) -> int:
    """The first best action of a single run, or NOWHERE if no action is legal."""
    values = for_run(pinned, 0)
    return values.first_greedy(state) if values.count_legal(state) else NOWHERE


class Policies(Part):
    values: Table
    actions: Array


def write_policies(pinned: Packed[Policies], runs: int) -> None:
    for index in range(runs):
        policy = for_run(pinned, index)
        for state in range(len(policy.actions)):
            policy.actions[state] = policy.values.first_greedy(state)


def leave(pinned: Packed[Job], index: int) -> None:
    job = for_run(pinned, index)
    job.learner.leave(job.run)


# An env that Python steps drives a batch of one run through these.


def begin(pinned: Packed[Job], observation: int) -> int:
    """Start an episode, giving up any that is under way, and return the first action."""
    job = for_run(pinned, 0)
    job.learner.leave(job.run)
    job.learner.begin(job.run, job.env.seen(observation))
    action: int = job.run.action
    return action


def observe(pinned: Packed[Job], observation: int, reward: float, terminated: bool, truncated: bool) -> int:
    """Learn from a step. Returns the next action, NOWHERE after the episode's last step, or HALTED."""
    job = for_run(pinned, 0)
    outcome = Outcome(job.env.seen(observation), reward, terminated, False, False)
    job.learner.observe(job.run, outcome, truncated)
    return _next_action(job)


def learn_from(
    pinned: Packed[Job],
    action: int,
    observation: int,
    reward: float,
    terminated: bool,
    truncated: bool,
    next_action: int,
) -> tuple[int, float]:
    """As `observe`, for actions that the caller chose (`next_action` may be NOWHERE). Adds the TD error."""
    job = for_run(pinned, 0)
    job.run.action, outcome = action, Outcome(job.env.seen(observation), reward, terminated, False, False)
    error = given_step(job.learner, job.run, outcome, truncated, next_action)
    return _next_action(job), error


def truncate(pinned: Packed[Job]) -> None:
    job = for_run(pinned, 0)
    cut_short(job.learner, job.run)
    _next_action(job)


@inlined
def _next_action(job: Job) -> int:
    """After a single step: halt the run if a part is full. Returns the next action, NOWHERE or HALTED."""
    run = job.run
    check_room(job, run)
    job.learner.log.pause(run)
    return HALTED if run.status != RUNNING else NOWHERE if run.state == NOWHERE else run.action


def weight(pinned: Packed[Job], state: int, action: int) -> float:
    """π(a | s), up to a factor that is the same for all the state's actions."""
    job = for_run(pinned, 0)
    values = job.learner.values
    return float(job.learner.policy.legal_weight(values, job.run, state, action, values.best(state)))


def peek(pinned: Packed[Job]) -> int:
    """The state of the vector that Python has written. Learning is not disturbed."""
    job = for_run(pinned, 0)
    state: int = job.learner.values.peek(job.env)
    return state


class Alone(Part):
    """A compiled env without a learner, for Python to step."""

    env: Env
    run: Any


def reset_alone(pinned: Packed[Alone]) -> None:
    alone = for_run(pinned, 0)
    alone.env.reset(alone.run)


def step_alone(pinned: Packed[Alone], action: int) -> tuple[float, bool]:
    alone = for_run(pinned, 0)
    outcome = alone.env.step(alone.run, action)
    return outcome.reward, outcome.terminated
