"""The interface of compiled envs, and the envs that sample from a finite model."""

import math
from typing import Any, Self

import numpy as np

from tdlab.base.arrays import CACHE_LINE, Array
from tdlab.jit.compiler import compiled
from tdlab.jit.intrinsics import below, low_half, prefetch, select, signed, unsigned
from tdlab.jit.part import Fixed, Part, fields, shared
from tdlab.kernel.run import EnvState, Outcome, env_bits, next_env_bits

ALIAS = np.dtype([("threshold", "u4"), ("other", "u4")])

NEAR_BYTES = 2**22
"""A model of this size stays in a processor's nearer caches."""

ROWS_PER_LINE, MOST_ROWS_AHEAD = CACHE_LINE // 16, 24
"""How many outcomes a cache line holds, and the most that are worth fetching in order to use one."""


class Env(Part):
    """The interface of a compiled env. The base class stands for an env that Python steps."""

    def reset(self, run: EnvState) -> Any:
        raise NotImplementedError

    def step(self, run: EnvState, action: int) -> Outcome:
        raise NotImplementedError

    def seen(self, observation: int) -> Any:
        """What the learner is shown for an observation that Python passes."""
        return observation

    def has_failed(self, run: EnvState) -> bool:
        """Whether the last `reset` or `step` failed, so that its result must be ignored."""
        return False

    def is_large(self) -> bool:
        """In Python: whether its steps mostly wait for memory."""
        return False

    def for_one_run(self, states: int) -> "Env":
        """In Python: the same env, for a run that has no others to take turns with."""
        return self

    def anticipate(self, run: EnvState, action: int, again: bool) -> None:
        """Prefetch the memory that this action's step will read first or, with `again`, second."""


class ContinuousEnv(Env):
    """An env that serves as its own observation, a vector. In the base class, Python writes the vector."""

    vector: Array
    legal: Array

    def seen(self, observation: int) -> Any:
        return self

    def coordinate(self, d: int) -> float:
        coordinate: float = self.vector[unsigned(d)]
        return coordinate


class Alias(Part):
    """Draws from any of many distributions in constant time (Walker 1977).

    Each entry keeps the draws below its threshold, and gives the rest to one other entry.
    """

    entries: Array

    @classmethod
    def of(cls, probability: Array, first: Array) -> Self:
        """Distribution i is `probability[first[i] : first[i + 1]]`."""
        entries = np.zeros(len(probability), ALIAS)
        if len(probability) > 1:
            _fill_aliases(entries, shared(probability), shared(first))
        return cls(shared(entries))

    def draw(self, bits: int, first: int, count: int) -> int:
        own = first + below(bits, count)
        entry = self.entries[unsigned(own)]
        drawn: int = select(low_half(bits) < entry.threshold, own, signed(entry.other))
        return drawn


@compiled
def _fill_aliases(entries: Array, probability: Array, first: Array) -> None:
    """Vose's method: an entry with less than its share is topped up from one with more.

    Each entry is written to both lists but counted in one, since no predictor could guess a branch.
    """
    longest = 0
    for row in range(len(first) - 1):
        longest = max(longest, first[row + 1] - first[row])
    share, poor, rich = np.empty(longest), np.empty(longest, np.int64), np.empty(longest, np.int64)
    for row in range(len(first) - 1):
        start, count = first[row], first[row + 1] - first[row]
        waiting = givers = spent = 0
        for k in range(count):
            own, place = probability[unsigned(start + k)] * count, unsigned(start + k)
            share[unsigned(k)], entries[place].other = own, place
            poor[unsigned(waiting)], rich[unsigned(givers)] = k, k
            waiting, givers = waiting + (own < 1), givers + (own >= 1)
        while waiting and spent < givers:
            k, giver = unsigned(poor[unsigned(waiting - 1)]), rich[unsigned(spent)]
            entry = entries[unsigned(start) + k]
            entry.threshold, entry.other = min(signed(np.rint(share[k] * 2.0**32)), 2**32 - 1), start + giver
            share[unsigned(giver)] -= 1 - share[k]
            is_poor = share[unsigned(giver)] < 1
            poor[unsigned(waiting - 1)] = giver
            waiting, spent = waiting - 1 + is_poor, spent + is_poor


class Sampler(Part):
    """Finds the row of outcomes that follows a state and action."""

    def draw(self, run: EnvState, pair: int, outcomes: Array) -> int:
        raise NotImplementedError

    def fetch(self, bits: int, pair: int, outcomes: Array, again: bool) -> None:
        """As `Env.anticipate`, for a draw with these bits."""

    def first_row(self, pair: int) -> int:
        raise NotImplementedError

    def fetch_row(self, row: int, outcomes: Array) -> None:
        """Prefetch all that a draw reads of this row."""
        prefetch(outcomes, row)


class UniformSampler(Sampler):
    """Every pair has `tickets` equally likely rows. Outcomes are repeated in proportion to probability."""

    tickets: int

    def first_row(self, pair: int) -> int:
        return pair * self.tickets

    def draw(self, run: EnvState, pair: int, outcomes: Array) -> int:
        return pair if self.tickets == 1 else pair * self.tickets + below(env_bits(run), self.tickets)


class AliasSampler(Sampler):
    """Any probabilities, from an alias table. `each` is how many rows every pair has, or 0 if they differ."""

    alias: Alias
    first: Array
    each: int

    def rows(self, pair: int) -> tuple[int, int]:
        """The pair's first row, and its number of rows."""
        if self.each:
            return pair * self.each, self.each
        first = self.first[unsigned(pair)]
        return first, self.first[unsigned(pair + 1)] - first

    def first_row(self, pair: int) -> int:
        return self.rows(pair)[0]

    def fetch_row(self, row: int, outcomes: Array) -> None:
        prefetch(outcomes, row)
        prefetch(self.alias.entries, row)

    def fetch(self, bits: int, pair: int, outcomes: Array, again: bool) -> None:
        first, count = self.rows(pair)
        if again:
            prefetch(outcomes, self.alias.draw(bits, first, count))
        else:
            prefetch(self.alias.entries, first + below(bits, count))

    def draw(self, run: EnvState, pair: int, outcomes: Array) -> int:
        bits, (first, count) = env_bits(run), self.rows(pair)
        prefetch(outcomes, first + below(bits, count))  # the likeliest row
        return self.alias.draw(bits, first, count)


class Tabular(Env):
    """A finite model."""

    actions: int
    sampler: Sampler
    outcomes: Array
    starts: Array
    start_alias: Alias

    def reset(self, run: EnvState) -> int:
        bits = env_bits(run)
        drawn = 0 if len(self.starts) == 1 else self.start_alias.draw(bits, 0, len(self.starts))
        run.position = signed(self.starts[unsigned(drawn)])
        return run.position

    def step(self, run: EnvState, action: int) -> Outcome:
        row = self.outcomes[
            unsigned(self.sampler.draw(run, run.position * self.actions + action, self.outcomes))
        ]
        run.position = row.next_state
        self.fetch_ahead(run.position)
        return Outcome(run.position, row.reward, row.terminated, row.goal, row.hazard)

    def fetch_ahead(self, state: int) -> None:
        """Called on entering a state, before its action is known."""

    def for_one_run(self, states: int) -> Env:
        rows = math.ceil(len(self.outcomes) / max(states, 1))
        if self.outcomes.nbytes <= NEAR_BYTES or rows > MOST_ROWS_AHEAD:
            return self
        return PrefetchingTabular(**fields(self), rows_ahead=Fixed(rows))

    def is_large(self) -> bool:
        return isinstance(self.sampler, AliasSampler) and self.outcomes.nbytes > NEAR_BYTES

    def anticipate(self, run: EnvState, action: int, again: bool) -> None:
        self.sampler.fetch(next_env_bits(run), run.position * self.actions + action, self.outcomes, again)


class PrefetchingTabular(Tabular):
    """A large model for one run. The wait for a state's outcomes overlaps the wait for its values."""

    rows_ahead: int

    def fetch_ahead(self, state: int) -> None:
        first = self.sampler.first_row(state * self.actions)
        for row in range(0, self.rows_ahead + ROWS_PER_LINE - 1, ROWS_PER_LINE):
            self.sampler.fetch_row(first + min(row, self.rows_ahead - 1), self.outcomes)


class Switching(Env):
    """One model for a run's first `at` steps, and another from then on.

    If the agent's cell becomes a wall, its next step uses the first model.
    """

    before: Tabular
    after: Tabular
    at: int
    walled: Array

    def reset(self, run: EnvState) -> int:
        return self.before.reset(run) if run.steps < self.at else self.after.reset(run)

    def step(self, run: EnvState, action: int) -> Outcome:
        if run.steps < self.at or self.walled[run.position]:
            return self.before.step(run, action)
        return self.after.step(run, action)
