"""Eligibility traces: every recent pair shares in each error (Sutton & Barto, chapter 12).

Only the live traces are kept, in a list, so a step costs nothing for the rest of the table.
"""

import dataclasses
from typing import Any, Self

import numpy as np

from tdlab.kernel.bits import rarely, select, signed, unsigned
from tdlab.kernel.credit import Credit, value_ahead
from tdlab.kernel.part import Array, record, widened
from tdlab.kernel.policies import Policy
from tdlab.kernel.run import Run, Transition, Update
from tdlab.kernel.schedules import Schedule
from tdlab.kernel.targets import Target
from tdlab.kernel.values import Table

FAINT = 1e-8
"""A trace that has decayed to this is dropped."""


class Trace:
    state: np.uint32
    action: np.uint32
    size: float


class Live:
    count: int
    promised: float  # true online: Q(S, A) as it was when the last step bootstrapped from it


class Traces(Credit):
    """Q ← Q + α δ z, then z ← γ λ z. The kinds differ in what a visit does to z, and in δ."""

    lam: float
    traces: Array
    places: Array  # a pair's place in the list, to be believed only if the entry there agrees
    live: Any

    @classmethod
    def of(cls, alpha: Schedule, gamma: float, lam: float, runs: int, states: int, actions: int) -> Self:
        traces, places = np.zeros((runs, 256), record(Trace)), np.zeros((runs, states, actions), np.uint32)
        return cls(alpha, gamma, lam, traces, places, np.zeros(runs, record(Live)))

    def trace_of(self, state: int, action: int) -> Any:
        """The pair's entry in the list; a new one has size 0."""
        place = signed(self.places[unsigned(state), unsigned(action)])
        there = self.traces[unsigned(place)]
        known = (place < self.live.count) & (there.state == state) & (there.action == action)
        size, place = select(known, there.size, 0.0), select(known, place, self.live.count)
        self.live.count += not known
        self.places[unsigned(state), unsigned(action)] = place
        trace = self.traces[unsigned(place)]
        trace.state, trace.action, trace.size = state, action, size
        return trace

    def spread(self, values: Table, run: Run, error: float) -> None:
        faintest = 1.0
        for place in range(self.live.count):
            trace = self.traces[unsigned(place)]
            state, action, size = signed(trace.state), signed(trace.action), trace.size
            values.add(state, action, self.alpha.at(run, state, action) * error * size)
            trace.size = size = size * (self.gamma * self.lam)
            faintest = min(faintest, size)
        if rarely(faintest <= FAINT):
            self.prune()

    def prune(self) -> None:
        for place in range(self.live.count - 1, -1, -1):
            if self.traces[unsigned(place)].size <= FAINT:
                self.live.count -= 1
                last = self.traces[unsigned(self.live.count)]
                self.places[last.state, last.action] = place
                self.traces[unsigned(place)] = last

    def share(self, values: Table, run: Run, t: Transition, old: float, alpha: float, error: float) -> None:
        raise NotImplementedError

    def update(self, values: Table, policy: Policy, target: Target, run: Run, t: Transition) -> Update:
        self.alpha.visit(t.state, t.action)
        old, alpha = values.get(t.state, t.action), self.alpha.at(run, t.state, t.action)
        ahead = value_ahead(values, policy, target, run, t)
        self.share(values, run, t, old, alpha, t.reward + self.gamma * ahead - old)
        self.live.promised = ahead
        return Update(
            t.state, t.action, old, alpha, t.reward, self.gamma, ahead, values.get(t.state, t.action)
        )

    def forget(self) -> None:
        self.live.count = 0

    def has_room(self) -> bool:
        return bool(self.live.count < len(self.traces))

    def grown(self) -> Self:
        room = self.traces.shape[1]
        return (
            self
            if self.live["count"].max() < room
            else dataclasses.replace(self, traces=widened(self.traces, 2 * room))
        )

    def is_sound(self) -> bool:
        room = self.traces.shape[1]
        return bool(0 <= self.live["count"][0] <= room and self.places.max() < room)


class Accumulating(Traces):
    """A visit adds 1 to the trace (Sutton 1988)."""

    def share(self, values: Table, run: Run, t: Transition, old: float, alpha: float, error: float) -> None:
        self.trace_of(t.state, t.action).size += 1
        self.spread(values, run, error)


class Replacing(Traces):
    """A visit sets the trace to 1 (Singh & Sutton 1996)."""

    def share(self, values: Table, run: Run, t: Transition, old: float, alpha: float, error: float) -> None:
        self.trace_of(t.state, t.action).size = 1.0
        self.spread(values, run, error)


class TrueOnline(Traces):
    """Dutch traces, which give exactly the on-line λ-return (van Seijen et al. 2016; Sutton & Barto §12.7).

    With Δ the change of Q(S, A) since the last step bootstrapped from it:
    z(S, A) ← (1 − α) z(S, A) + 1;  Q ← Q + α (δ + Δ) z;  Q(S, A) ← Q(S, A) − α Δ.
    """

    def share(self, values: Table, run: Run, t: Transition, old: float, alpha: float, error: float) -> None:
        drift = old - self.live.promised if self.live.count else 0.0
        trace = self.trace_of(t.state, t.action)
        trace.size = (1 - alpha) * trace.size + 1
        self.spread(values, run, error + drift)
        values.add(t.state, t.action, -alpha * drift)


class Watkins(Traces):
    """Q(λ) with replacing traces, cut whenever the action is not a greedy one (Watkins 1989)."""

    def share(self, values: Table, run: Run, t: Transition, old: float, alpha: float, error: float) -> None:
        if old < values.best(t.state):
            self.forget()
        self.trace_of(t.state, t.action).size = 1.0
        self.spread(values, run, error)


class Peng(Traces):
    """Q(λ) with replacing traces that are never cut (Peng & Williams 1996).

    Earlier pairs take the error of the state, R + γ max Q(S′, ·) − max Q(S, ·); the last pair takes its own.
    """

    def share(self, values: Table, run: Run, t: Transition, old: float, alpha: float, error: float) -> None:
        self.trace_of(t.state, t.action).size = 1.0
        self.spread(values, run, error + old - values.best(t.state))
        values.set(t.state, t.action, old + alpha * error)
