"""`Solution`: the optimal policy of an env, which predicts and is shown as an agent's policy is."""

import dataclasses
import functools
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from tdlab.base import markup
from tdlab.base.arrays import Array
from tdlab.base.display import Displayed
from tdlab.base.markup import Html, tag
from tdlab.dp.solver import ModelSolution
from tdlab.envs.gym.contract import copied
from tdlab.envs.task import Task
from tdlab.evaluation import diagnostics
from tdlab.spaces.batches import SINGLE, as_array, as_batch, predict_each
from tdlab.spaces.box import Box
from tdlab.spaces.by_label import named
from tdlab.spaces.labels import Labels, legal_mask

if TYPE_CHECKING:
    import pandas as pd

MOST_STATES = 12
"""How many states a notebook shows."""


@dataclass(frozen=True, eq=False, repr=False)
class Solution(ModelSolution, Displayed):
    """An optimal policy and its values. With `gain`, the values are differential."""

    assumed: str | None = None
    """What was assumed and not proved, if the model is an env's own table P or an estimate."""
    method: str | None = None
    """The textbook method that found it, or None for the fast solver."""
    task: Task = dataclasses.field(kw_only=True)
    """The model with the env's own states and actions."""

    @property
    def states(self) -> list[Any]:
        """The label of each row of `values`, `q` and `policy`."""
        return self.task.states.distinct_labels()

    @property
    def actions(self) -> list[Any]:
        """The label of each column of `q`."""
        return self.task.actions.listed()

    @property
    def best_actions(self) -> list[Any]:
        """`policy` as labels, with None in terminal states."""
        actions = self.actions
        pairs = zip(self.policy.tolist(), self.model.final.tolist(), strict=True)
        return [None if is_final else actions[action] for action, is_final in pairs]

    @property
    def terminal(self) -> list[Any]:
        """The labels of the states that were taken as terminal."""
        return [self.task.states.label(state) for state in self.model.terminal_states()]

    @functools.cached_property
    def notes(self) -> tuple[str, ...]:
        """Remarks on a goal that is out of reach, or a discount that costs much of the return."""
        return tuple(diagnostics.of_solution(self.task, self)) if self.exact else ()

    @property
    def algo(self) -> str:
        """The name of its method, as an agent has that of its algorithm."""
        return self.method or ("exact solution" if self.model.sample is None else "estimated solution")

    @functools.cached_property
    def iterations(self) -> "pd.DataFrame | None":
        """With a `method`, a row for each iteration: `change`, `policy_changes` and `start_value`."""
        import pandas as pd

        return None if self.record is None else pd.DataFrame(self.record).rename_axis("iteration")

    @property
    def env(self) -> Task:
        """What its policy is for: its model or, if that is an estimate, the env that was sampled."""
        return self.task if self.model.sample is None else self.model.sample.source

    @functools.cached_property
    def _seen_cells(self) -> tuple[Any, Array]:
        """For a model estimated with bins: a k-d tree of the cells with a choice, and their states."""
        from scipy.spatial import KDTree

        assert self.model.sample is not None
        assert self.model.sample.cells is not None
        box, states = self.model.sample.source.states, np.flatnonzero(~self.model.terminal)
        return KDTree(np.transpose(np.unravel_index(self.model.sample.cells, box.bins))[states]), states

    def nearest_states(self, cells: Array) -> Array:
        """For a model estimated with bins: the state that stands for each cell, given by its coordinates."""
        tree, states = self._seen_cells
        nearest: Array = states[tree.query(cells)[1]]
        return nearest

    def _row_of(self, observation: Any) -> int | None:
        """None for a state that the sample of an estimated model did not meet."""
        try:
            if isinstance(self.env.states, Box):
                return int(self.nearest_states(self.env.states.cell(observation)))
            if self.env.grows and isinstance(self.task.states, Labels):
                self.env.require_form(observation)
                return self.task.states.find(observation)
            return self.task.states.index(observation)
        except ValueError as error:
            raise ValueError(f"not an observation of {self.task.name}: {error}") from None

    def action_values(self, observation: Any, legal: Any = None) -> Array:
        """The row of `q` for an observation as the env gives it. Actions outside `legal` are −inf."""
        state = self._row_of(observation)
        values = np.zeros(self.model.actions) if state is None else self.q[state].copy()
        allowed = self.env.legal_in(observation) if legal is None else legal_mask(legal, self.task.actions)
        return values if allowed is None else np.where(allowed, values, -np.inf)

    def state_value(self, observation: Any) -> float:
        """The entry of `values` for an observation. It is NaN for a state that an estimate did not meet."""
        state = self._row_of(observation)
        return np.nan if state is None else float(self.values[state])

    def predict(self, observation: Any, legal: Any = None) -> Any:
        """The best action for an observation, as the env takes it.

        A list, an array or a DataFrame of observations gives an array of actions. `legal` then has an entry
        for each observation.
        """
        states = self.env.states if isinstance(self.env.states, Box) else self.task.states
        if type(observation) in SINGLE or (many := as_batch(observation, states)) is None:
            return self._predict_one(observation, legal)
        return predict_each(self._predict_one, many, legal) if len(many) else as_array(self.actions)[:0]

    def _predict_one(self, observation: Any, legal: Any) -> Any:
        state = self._row_of(observation)
        allowed = self.env.legal_in(observation) if legal is None else legal_mask(legal, self.task.actions)
        if state is not None and (allowed is None or allowed[self.policy[state]]):
            return copied(self.task.actions.label(int(self.policy[state])))
        options = np.arange(self.model.actions) if allowed is None else np.flatnonzero(allowed)
        if not len(options):
            raise ValueError(f"there is no action to recommend in state {observation!r}: none is legal")
        best = 0 if state is None else self.q[state, options].argmax()
        return copied(self.task.actions.label(int(options[best])))

    def to_frame(self) -> "pd.DataFrame":
        """A row per state with a choice: its label, the best action, its value, and `q(action)` for each."""
        import pandas as pd

        rows = pd.DataFrame(
            self.rows(len(self.values))[0], columns=["state", "action", "value"], dtype=object
        )
        q = pd.DataFrame(self.q[self._deciding], columns=[f"q({action})" for action in self.actions])
        return pd.concat([rows.infer_objects(), q], axis=1)

    def plot(self, kind: str | None = None, ax: Any = None, **options: Any) -> Any:
        """Draw on Matplotlib axes, and return them. docs/pictures.md lists the kinds."""
        from tdlab.views.plots.kinds import plot_agent

        return plot_agent(self, kind, ax, **options)

    @property
    def _deciding(self) -> Array:
        """The states with a choice."""
        return np.setdiff1d(np.flatnonzero(~self.model.final), self.task.states.aliases(), assume_unique=True)

    def rows(self, most: int) -> tuple[list[tuple[Any, Any, float]], int]:
        """The state, best action and value of the first states with a choice, and how many are left out."""
        states, actions = self._deciding, self.actions
        rows = [
            (self.task.states.label(state), actions[self.policy[state]], float(self.values[state]))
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
        if self.record is not None:
            facts.append(
                f"{len(self.record):,} iteration{'' if len(self.record) == 1 else 's'} of {self.algo}"
            )
        return ", ".join(facts)

    def _html(self) -> Html:
        rows, more = self.rows(MOST_STATES)
        remarks = [f"{more:,} more states are in values and policy."] if more else []
        if self.model.grid is None and not self.model.sample and (terminal := self.terminal):
            remarks.append(f"Terminal states: {named(terminal, MOST_STATES)}.")
        if self.assumed:
            remarks.append(self.assumed)
        cells = [(state, action, f"{value:.6g}") for state, action, value in rows]
        return markup.joined(
            tag("p", tag("b", "Solution" if self.exact else "Solution (estimate)"), f": {self.facts()}"),
            markup.table(cells, ("State", "Best action", "Value")),
            markup.paragraphs([*remarks, *self.notes], class_="quiet"),
        )

    def __repr__(self) -> str:
        parts = [self.facts()]
        if self.model.grid is None and not isinstance(self.env.states, Box):
            rows, more = self.rows(4)
            choices = [f"{state!r}: {action!r}" for state, action, _ in rows]
            parts.append(f"policy {{{', '.join([*choices, '...'] if more else choices)}}}")
            if not self.model.sample and (terminal := self.terminal):
                parts.append(f"terminal: {named(terminal)}")
        headline = f"<Solution{'' if self.exact else ' (estimate)'}: {'; '.join(parts)}>"
        return "\n".join(filter(None, [headline, self.assumed, *self.notes]))
