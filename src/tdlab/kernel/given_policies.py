"""Policies that the user gives, for prediction. They do not depend on the values."""

from typing import Self

import numpy as np

from tdlab.base.arrays import Array
from tdlab.jit.intrinsics import unsigned
from tdlab.jit.part import shared
from tdlab.kernel.dynamics.tabular import Alias
from tdlab.kernel.policies import Policy
from tdlab.kernel.run import Run, agent_bits
from tdlab.kernel.values.table import Table


class TabularPolicy(Policy):
    """π(a | s) from a states × actions table."""

    shares: Array
    alias: Alias

    @classmethod
    def of(cls, table: Array) -> Self:
        shares = shared(table.ravel())
        return cls(shares, Alias.of(shares, np.arange(len(table) + 1) * table.shape[1]))

    def legal_weight(self, values: Table, run: Run, state: int, action: int, best: float) -> float:
        return self.probability(values, run, state, action)

    def probability(self, values: Table, run: Run, state: int, action: int) -> float:
        share: float = self.shares[unsigned(state * values.actions + action)]
        return share

    def choose(self, values: Table, run: Run, state: int) -> int:
        first = state * values.actions
        return self.alias.draw(agent_bits(run), first, values.actions) - first


class FunctionPolicy(Policy):
    """The user's function. Before each step, Python writes its action for the new observation to `latest`."""

    latest: Array
    chosen: Array

    def meet(self, state: int) -> None:
        self.chosen[unsigned(state)] = self.latest[0]

    def legal_weight(self, values: Table, run: Run, state: int, action: int, best: float) -> float:
        return 1.0 if action == self.chosen[unsigned(state)] else 0.0

    def choose(self, values: Table, run: Run, state: int) -> int:
        action: int = self.chosen[unsigned(state)]
        return action


class OffPolicy(Policy):
    """Acts by a behaviour policy b, to learn the values of a target policy π (Sutton & Barto §5.5)."""

    behaviour: Policy
    target: Policy

    def meet(self, state: int) -> None:
        self.behaviour.meet(state)
        self.target.meet(state)

    def choose(self, values: Table, run: Run, state: int) -> int:
        return self.behaviour.choose(values, run, state)

    def legal_weight(self, values: Table, run: Run, state: int, action: int, best: float) -> float:
        return self.behaviour.legal_weight(values, run, state, action, best)

    def probability(self, values: Table, run: Run, state: int, action: int) -> float:
        return self.behaviour.probability(values, run, state, action)

    def expectation(self, values: Table, run: Run, state: int) -> float:
        return self.target.expectation(values, run, state)

    def ratio(self, values: Table, run: Run, state: int, action: int) -> float:
        taken = self.probability(values, run, state, action)
        return self.target.probability(values, run, state, action) / taken if taken > 0 else 0.0
