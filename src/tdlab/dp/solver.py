"""The optimal values of a model, from Bellman's equation.

    q(s, a) = Σ p(s', r | s, a) (r + γ v(s')),    v(s) = (1 − ε) max q(s, ·) + ε mean q(s, ·)

The maximum and the mean are over legal actions, and v(s') counts as 0 after a terminated outcome.
"""

import dataclasses
import functools
from dataclasses import dataclass
from typing import Any

import numpy as np

from tdlab.base import checks, markup
from tdlab.base.display import Displayed
from tdlab.base.markup import Html, tag
from tdlab.dp import gauss_seidel, tie_breaking
from tdlab.dp.average_reward import best_average
from tdlab.dp.graph import Graph
from tdlab.dp.policy_iteration import best_discounted, tolerance_for
from tdlab.dp.process import Floats, Ints, decisions, discounted, restarting, table
from tdlab.dp.undiscounted import Unbounded, best_total
from tdlab.dp.work_limit import QUICK, Budget
from tdlab.mdp.model import Model
from tdlab.spaces.action_numbers import ActionNumbers
from tdlab.spaces.by_label import named
from tdlab.spaces.discrete import Discrete, Space
from tdlab.spaces.labels import Labels

__all__ = ["QUICK", "Solution", "Unbounded", "solve_gain", "solve_model"]

TIE = 1e-13
"""Action values whose relative difference is below this count as equal."""


MOST_STATES = 12
"""How many states a notebook shows."""


@dataclass(frozen=True, eq=False, repr=False)
class Solution(Displayed):
    """An optimal policy and its values. With `gain`, the values are differential."""

    values: Floats
    q: Floats
    """States × actions: −inf for illegal actions, and 0 in terminal states."""
    policy: Ints
    """For each state, the column of `q` to take. `actions` has the label of each column."""
    start_value: float
    gamma: float
    horizon: int | None = None
    epsilon: float | None = None
    gain: float | None = None
    exact: bool = True
    """False if the limit on work was reached, so that this is only the best solution found."""
    assumed: str | None = None
    """What was assumed and not proved, if the model is an env's own table P."""
    model: Model = dataclasses.field(kw_only=True)
    numberings: tuple[Space, Space] | None = dataclasses.field(default=None, kw_only=True)
    """The env's states and actions, whose labels its model may lack."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "policy", self.policy.view(ActionNumbers))

    @functools.cached_property
    def _states(self) -> Space:
        if self.numberings:
            return self.numberings[0]
        return Labels(self.model.state_labels) if self.model.state_labels else Discrete(self.model.states)

    @property
    def states(self) -> list[Any]:
        """The label of each row of `values`, `q` and `policy`."""
        return self._states.distinct_labels()

    @property
    def actions(self) -> list[Any]:
        """The label of each column of `q`."""
        if self.numberings:
            return self.numberings[1].listed()
        return list(self.model.action_labels or range(self.model.actions))

    @property
    def best_actions(self) -> list[Any]:
        """`policy` as labels, with None in terminal states."""
        actions = self.actions
        pairs = zip(self.policy.tolist(), self.model.final.tolist(), strict=True)
        return [None if is_final else actions[action] for action, is_final in pairs]

    @property
    def terminal(self) -> list[Any]:
        """The labels of the states that were taken as terminal."""
        return [self._states.label(state) for state in self.model.terminal_states()]

    def rows(self, most: int) -> tuple[list[tuple[Any, Any, float]], int]:
        """The state, best action and value of the first states with a choice, and how many are left out."""
        states = np.setdiff1d(np.flatnonzero(~self.model.final), self._states.aliases(), assume_unique=True)
        actions = self.actions
        rows = [
            (self._states.label(state), actions[self.policy[state]], float(self.values[state]))
            for state in states[:most].tolist()
        ]
        return rows, len(states) - len(rows)

    def facts(self) -> str:
        """One line with the start value or the gain, the settings and the number of states."""
        facts = [f"start value {self.start_value:.6g}", f"γ={self.gamma:.12g}"]
        if self.gain is not None:
            facts = [f"{self.gain:.6g} reward per step"]
        if self.horizon is not None:
            facts.append(f"horizon {self.horizon:,}")
        if self.epsilon is not None:
            facts.append(f"ε={self.epsilon:g}")
        facts.append(f"{len(self.values):,} states")
        return ", ".join(facts)

    def _html(self) -> Html:
        rows, more = self.rows(MOST_STATES)
        remarks = [f"{more:,} more states are in values and policy."] if more else []
        if self.model.grid is None and (terminal := self.terminal):
            remarks.append(f"Terminal states: {named(terminal, MOST_STATES)}.")
        if self.assumed:
            remarks.append(self.assumed)
        cells = [(state, action, f"{value:.6g}") for state, action, value in rows]
        return markup.joined(
            tag("p", tag("b", "Solution" if self.exact else "Solution (estimate)"), f": {self.facts()}"),
            markup.table(cells, ("State", "Best action", "Value")),
            markup.paragraphs(remarks, class_="quiet"),
        )

    def __repr__(self) -> str:
        parts = [self.facts()]
        if self.model.grid is None:
            rows, more = self.rows(4)
            choices = [f"{state!r}: {action!r}" for state, action, _ in rows]
            parts.append(f"policy {{{', '.join([*choices, '...'] if more else choices)}}}")
            if terminal := self.terminal:
                parts.append(f"terminal: {named(terminal)}")
        headline = f"<Solution{'' if self.exact else ' (estimate)'}: {'; '.join(parts)}>"
        return f"{headline}\n{self.assumed}" if self.assumed else headline


def solve_model(
    model: Model,
    gamma: float,
    *,
    horizon: int | None = None,
    epsilon: float | None = None,
    effort: float | None = None,
) -> Solution:
    """The optimal policy, or the best ε-greedy one. With a `horizon`, it is the policy of the first step."""
    gamma = checks.number("gamma", gamma, 0, 1)
    horizon = None if horizon is None else checks.whole("horizon", horizon, 1)
    epsilon = None if epsilon is None else checks.number("epsilon", epsilon, 0, 1)
    budget = Budget(effort)
    graph = Graph(discounted(decisions(model, epsilon), gamma))
    if horizon is None:
        later, policy, exact = (
            best_discounted(graph, gamma, budget) if gamma < 1 else best_total(graph, budget)
        )
        q, values, _ = _bellman_backup(model, gamma, epsilon, later[: model.states])
    else:
        q, values, exact = _backward_induction(model, gamma, epsilon, horizon, budget)
    if horizon is not None or gamma < 1 or epsilon:
        policy = np.full(model.states, -1)  # any best action attains the value
    policy = tie_breaking.break_ties(graph, q, max(TIE, tolerance_for(gamma) / 10), policy, gamma)
    return Solution(
        values, q, policy, _from_start(model, values), gamma, horizon, epsilon, None, exact, model=model
    )


def solve_gain(model: Model, *, epsilon: float | None = None, effort: float | None = None) -> Solution:
    """The best reward per step in the long run. After a terminated outcome the task starts again."""
    epsilon = None if epsilon is None else checks.number("epsilon", epsilon, 0, 1)
    budget, origins = Budget(effort), np.flatnonzero(model.start)
    process = restarting(decisions(model, epsilon), origins, model.start[origins])
    gain, bias, policy, exact = best_average(process, budget)
    values, restart = np.where(model.terminal, 0.0, bias[: model.states]), bias[-1]
    # bellman_backup counts nothing after a terminated outcome, so measure from the restart's bias.
    q = _bellman_backup(model, 1.0, epsilon, values - restart)[0] + (restart - gain[: model.states, None])
    q[model.terminal] = 0
    policy = q.argmax(axis=1) if epsilon == 1 else policy[: model.states]
    return Solution(
        values, q, policy, _from_start(model, values), 1.0, None, epsilon, float(gain[-1]), exact, model=model
    )


def _bellman_backup(
    model: Model, gamma: float, epsilon: float | None, later: Floats
) -> tuple[Floats, Floats, bool]:
    """q and v one step before the values `later`, and whether v differs from them."""
    q, values = np.empty(model.legal.shape), np.empty(model.states)
    changed = gauss_seidel.bellman_backup(
        table(model), model.legal.ravel(), gamma, epsilon or 0.0, later, q.ravel(), values
    )
    return q, values, changed


def _backward_induction(
    model: Model, gamma: float, epsilon: float | None, horizon: int, budget: Budget
) -> tuple[Floats, Floats, bool]:
    """Backward induction. Once a step changes nothing, no later one will."""
    q, values, changed = _bellman_backup(model, gamma, epsilon, np.zeros(model.states))
    for _ in range(horizon - 1):
        if not changed:
            break
        if not budget.spend(len(model.probability) + q.size + 2_000):  # the call itself counts
            return q, values, False
        q, values, changed = _bellman_backup(model, gamma, epsilon, values)
    return q, values, True


def _from_start(model: Model, values: Floats) -> float:
    origins = np.flatnonzero(model.start)
    return float(model.start[origins] @ values[origins])
