"""Eligibility traces: every recent pair shares in each error (Sutton & Barto, chapter 12).

The rules are written for weights w and a gradient x = ∇Q(S, A). In a table, x is 1 for the pair itself.
"""

import dataclasses
from typing import Any, NamedTuple, Self

from tdlab.jit.intrinsics import rarely
from tdlab.jit.part import records
from tdlab.kernel.policies import Policy
from tdlab.kernel.run import Run, Transition, Update
from tdlab.kernel.schedules import Schedule
from tdlab.kernel.targets import Target
from tdlab.kernel.updates.one_step import TDRule, bootstrap_value
from tdlab.kernel.updates.trace_storage import TraceStorage
from tdlab.kernel.values.table import Table


class Visit(NamedTuple):
    """The pair just taken: its value, its step size, its error δ, and how many weights it depends on."""

    state: int
    action: int
    old: float
    alpha: float
    error: float
    weights: int


class QOld:
    value: float  # Q(S, A) as it was when the last step bootstrapped from it


class Traces(TDRule):
    """w ← w + α δ z, then z ← γ λ z. The kinds differ in what a visit does to z, and in δ."""

    lam: float
    traces: TraceStorage
    promised: Any

    @classmethod
    def of(cls, alpha: Schedule, gamma: float, lam: float, traces: TraceStorage, runs: int) -> Self:
        return cls(alpha, gamma, lam, traces, records(QOld, runs))

    def mark(self, values: Table, visit: Visit, keep: float, amount: float) -> None:
        """z ← keep × z + amount × x, for this visit's weights.

        The trace includes each weight's step-size factor.
        """
        amount *= values.share(visit.state, visit.action)
        for k in range(visit.weights):
            weight, x = values.partial(visit.state, visit.action, k)
            self.traces.change(weight, keep, amount * x)

    def push(self, values: Table, visit: Visit, error: float) -> None:
        """w ← w + α × error × x."""
        values.descend(visit.state, visit.action, visit.weights, visit.alpha * error)

    def spread(self, values: Table, run: Run, error: float) -> None:
        self.traces.spread(values, run, self.alpha, error, self.gamma * self.lam)

    def best_before_update(self, values: Table, state: int) -> float:
        """max Q(S, ·). In self-play, another player may have changed the weights since A was chosen."""
        for action in range(values.actions):
            values.value_before_update(state, action)
        return values.best(state)

    def assign(self, values: Table, run: Run, visit: Visit) -> None:
        raise NotImplementedError

    def update(self, values: Table, policy: Policy, target: Target, run: Run, t: Transition) -> Update:
        self.alpha.visit(t.state, t.action)
        old, alpha = values.value_before_update(t.state, t.action), self.alpha.at(run, t.state, t.action)
        ahead = bootstrap_value(values, policy, target, run, t)
        error, weights = t.reward + self.gamma * ahead - old, values.gradient(t.state, t.action)
        self.assign(values, run, Visit(t.state, t.action, old, alpha, error, weights))
        self.promised.value = ahead
        new = values.get(t.state, t.action) if values.is_exact() else old + alpha * error
        return Update(t.state, t.action, old, alpha, t.reward, self.gamma, ahead, new)

    def forget(self) -> None:
        self.traces.clear()

    def has_room(self) -> bool:
        return self.traces.has_room()

    def grown(self) -> Self:
        return dataclasses.replace(self, traces=self.traces.grown())


class Accumulating(Traces):
    """A visit adds to the trace (Sutton 1988). On a network, this is MCQ-L (Rummery & Niranjan 1994)."""

    def assign(self, values: Table, run: Run, visit: Visit) -> None:
        self.mark(values, visit, 1.0, 1.0)
        self.spread(values, run, visit.error)


class Replacing(Traces):
    """A visit sets the trace to 1 (Singh & Sutton 1996)."""

    def assign(self, values: Table, run: Run, visit: Visit) -> None:
        self.mark(values, visit, 0.0, 1.0)
        self.spread(values, run, visit.error)


class StepSize:
    value: float


class TraceUnit(Schedule):
    """The step size u that dutch traces are stored as multiples of. It is 0 while there are none."""

    step_size: Any

    def at(self, run: Run, state: int, action: int) -> float:
        value: float = self.step_size.value
        return value


class TrueOnline(Traces):
    """Dutch traces, which give exactly the on-line λ-return (van Seijen et al. 2016; Sutton & Barto §12.7).

    Each step's α is inside the trace e, so α may change at any step. With Δ the change of Q(S, A) since the
    last step bootstrapped from it:
    e ← e + α (1 − e·x) x;  w ← w + (δ + Δ) e − α Δ x.

    What is stored is z = e / u, for a unit u near α, so that the threshold for dropping a trace does not
    depend on α.
    While α is constant, u = α and z is the book's trace.
    """

    unit: TraceUnit

    @classmethod
    def of(cls, alpha: Schedule, gamma: float, lam: float, traces: TraceStorage, runs: int) -> Self:
        return cls(alpha, gamma, lam, traces, records(QOld, runs), TraceUnit(records(StepSize, runs)))

    def unit_near(self, alpha: float) -> float:
        """u, after converting the traces to a new one if α has moved far from it."""
        unit = self.unit.step_size
        if rarely(alpha > 0 and not unit.value / 2 <= alpha <= 2 * unit.value):
            self.traces.scale(unit.value / alpha)
            unit.value = alpha
        value: float = unit.value
        return value

    def assign(self, values: Table, run: Run, visit: Visit) -> None:
        drift = visit.old - self.promised.value if run.length and self.gamma * self.lam else 0.0
        unit = self.unit_near(visit.alpha)
        overlap = self.traces.overlap(values, visit.state, visit.action)
        alpha_in_units = visit.alpha / unit if unit else 0.0
        self.mark(values, visit, 1.0, alpha_in_units * (1 - unit * overlap))
        self.traces.spread(values, run, self.unit, visit.error + drift, self.gamma * self.lam)
        self.push(values, visit, -drift)

    def forget(self) -> None:
        self.traces.clear()
        self.unit.step_size.value = 0.0


class Watkins(Traces):
    """Q(λ) whose traces are cut whenever the action is not a greedy one (Watkins 1989).

    As with Peng's, they replace where features are 0 or 1, and otherwise accumulate.
    """

    def assign(self, values: Table, run: Run, visit: Visit) -> None:
        if visit.old < self.best_before_update(values, visit.state):
            self.forget()
        self.mark(values, visit, 0.0 if values.is_binary() else 1.0, 1.0)
        self.spread(values, run, visit.error)


class Peng(Traces):
    """Q(λ) whose traces are never cut (Peng & Williams 1996).

    Earlier pairs are updated by the state's TD error, R + γ max Q(S′, ·) − max Q(S, ·); the last pair by its
    own.
    """

    def assign(self, values: Table, run: Run, visit: Visit) -> None:
        self.mark(values, visit, 0.0 if values.is_binary() else 1.0, 0.0)
        self.spread(values, run, visit.error + visit.old - self.best_before_update(values, visit.state))
        self.push(values, visit, visit.error)
        self.mark(values, visit, 1.0, self.gamma * self.lam)
