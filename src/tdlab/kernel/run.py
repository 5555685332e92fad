"""The state of one run (its counters and random streams), and the records that describe a step."""

from collections.abc import Sequence
from typing import Any, NamedTuple, get_type_hints

import numpy as np

from tdlab.base.arrays import Array
from tdlab.jit.compiler import inlined
from tdlab.jit.intrinsics import folded_product, signed, unsigned
from tdlab.jit.part import records
from tdlab.kernel.measures import with_measures

NOWHERE = -1
"""The state between two episodes."""

RUNNING, FULL, STABLE, NEAR_OPTIMAL, CROWDED = range(5)
DIVERGED, EPISODIC, INVALID_POLICY, NAN_OBSERVATION, FAULT = range(5, 10)
"""A run's status. FULL: a part must grow. From STABLE up to CROWDED: it stopped early. Others: errors."""

WAITING = -1
"""The status of a run that Python holds back for a moment, while others of its batch go on."""


class Control:
    """What the env and the learner share: the counts of steps and episodes, and the means to halt."""

    steps: int
    episodes: int
    until: int  # the step at which the loop returns this run to Python
    status: int


class EnvState(Control):
    """All that an env may use of a run."""

    env_stream: int
    position: int  # the state of a tabular env


@with_measures(int)
class Run(Control):
    """All that a learner may use of a run."""

    agent_stream: int
    state: int = NOWHERE  # as the value store numbers it
    action: int  # the action to take there
    cut: int  # episodes stopped by the step limit
    # These two and the measures describe the episode under way.
    length: int
    total: float


class SingleAgentRun(Run, EnvState):
    """Both in one record, for one learner on one env. The loop keeps it in registers."""


SingleAgentRun.__annotations__ = get_type_hints(SingleAgentRun)  # a record has only its class's own fields


class Outcome(NamedTuple):
    """The env's response to an action."""

    observation: Any
    reward: float
    terminated: bool
    goal: bool
    hazard: bool


class Transition(NamedTuple):
    """S, A, R, S′, A′. `next_action` is NOWHERE unless the target uses A′, as SARSA's does."""

    state: int
    action: int
    reward: float
    next_state: int
    next_action: int
    terminated: bool
    last: bool
    """Whether the episode ends here, for whatever reason."""


class Update(NamedTuple):
    """Q(state, action) went from `old` to `new`, by `alpha` of the way to reward + discount × ahead."""

    state: int
    action: int
    old: float
    alpha: float
    reward: float
    discount: float
    ahead: float
    new: float


@inlined
def halt(run: Control, status: int) -> None:
    """Make the loop return this run to Python. The more serious status is kept."""
    run.until, run.status = 0, max(run.status, status)


# The streams are Wang Yi's wyrand: a counter and one wide product, in one register.
STRIDE, SALT = 0x2D358DCCAA6C78A5, 0x8BB84B93962EACC9


@inlined
def _scramble(counter: int) -> int:
    bits: int = folded_product(unsigned(counter), unsigned(counter) ^ unsigned(SALT))
    return bits


@inlined
def agent_bits(run: Run) -> int:
    """64 random bits from the agent's stream."""
    run.agent_stream = unsigned(run.agent_stream) + unsigned(STRIDE)
    return _scramble(run.agent_stream)


@inlined
def env_bits(run: EnvState) -> int:
    """64 random bits from the env's stream."""
    run.env_stream = unsigned(run.env_stream) + unsigned(STRIDE)
    return _scramble(run.env_stream)


@inlined
def next_env_bits(run: EnvState) -> int:
    """What `env_bits` will give, without drawing it."""
    return _scramble(unsigned(run.env_stream) + unsigned(STRIDE))


@inlined
def uniform(run: EnvState, low: float, high: float) -> float:
    """A uniform number between `low` and `high`, from the env's stream."""
    return low + (high - low) * signed(env_bits(run) >> unsigned(11)) * 2.0**-53


AGENT, ENV, EVALUATION, WEIGHTS = 1, 2, 3, 4
"""The streams that a seed gives."""


def streams(seeds: Sequence[int] | Array, stream: int) -> Array:
    """Where each seed's stream starts: SplitMix64's hash, twice, so that near seeds land far apart."""
    z: Array = np.array(seeds, np.uint64)
    for _ in range(2):
        z = z + np.uint64(stream * 0x9E3779B97F4A7C15 % 2**64)
        z = (z ^ (z >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
        z = (z ^ (z >> 27)) * np.uint64(0x94D049BB133111EB)
        z = z ^ (z >> 31)
    return z


def new_runs(seeds: Sequence[int]) -> Array:
    runs, listed = records(SingleAgentRun, len(seeds)), np.array(seeds, np.uint64)
    runs["agent_stream"] = streams(listed, AGENT).view(np.int64)
    runs["env_stream"] = streams(listed, ENV).view(np.int64)
    return runs
