"""A finite Markov decision process, stored sparsely."""

import dataclasses
import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tdlab.mdp.grid import Grid
from tdlab.mdp.rows import OUTCOME, model_arrays
from tdlab.mdp.sample import Sample
from tdlab.spaces.by_label import named

__all__ = ["OUTCOME", "Model", "from_rows", "read_model"]


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """States, actions, and the outcomes of each pair of them.

    The outcomes of action a in state s are rows `first[p]` up to `first[p + 1]`, where
    p = s × actions + a. Each has a positive probability, and a next state may appear in several.
    An action with no outcomes is missing. A state with no actions is terminal, and every outcome that
    leads to one is `terminated`.
    """

    actions: int
    first: NDArray[np.int64]
    probability: NDArray[np.float64]
    outcomes: NDArray[Any]
    start: NDArray[np.float64]
    """The probability of starting in each state. It is 0 for terminal states."""
    mask: NDArray[np.bool_] | None = None
    """States × actions: False for an action that has outcomes, but that the env's action mask rules out."""
    gamma: float | None = None
    max_steps: int | None = None
    name: str = "model"
    grid: Grid | None = None
    state_labels: tuple[Any, ...] | None = None
    """The user's name for each state. None if the states are simply numbered."""
    action_labels: tuple[Any, ...] | None = None
    sample: Sample | None = None
    """For a model from `estimate`: how much of the env was seen."""

    @staticmethod
    def from_arrays(
        transitions: Any,
        rewards: Any,
        *,
        start: Any = None,
        terminal: Any = None,
        axes: str | None = None,
        gamma: float | None = None,
        max_steps: int | None = None,
    ) -> "Model":
        """From probabilities, dense or sparse, and rewards per state and action or per transition.

        `axes` is "sas" (state × action × next state) or "ass"; it is needed where the shape fits both.
        A row of zeros is a missing action. `start` is a state, a set of them, or probabilities: by
        default all states that are not terminal are equally likely. `terminal` lists states; those
        that only stay put, for no reward, are terminal anyway. Pandas objects are matched by label.
        """
        from tdlab.mdp.from_arrays import from_arrays

        settings = {"start": start, "terminal": terminal, "gamma": gamma, "max_steps": max_steps}
        return Model(**from_arrays(transitions, rewards, axes, **settings))

    @staticmethod
    def from_table(
        P: Any,
        *,
        start: Any = None,
        terminal: Any = None,
        gamma: float | None = None,
        max_steps: int | None = None,
    ) -> "Model":
        """From `P[state][action]`, a list of (probability, next_state, reward, terminated)."""
        from tdlab.mdp.from_table import from_table

        return Model(**from_table(P, start=start, terminal=terminal, gamma=gamma, max_steps=max_steps))

    @staticmethod
    def read(path: Any, **options: Any) -> "Model":
        """From a table with a row for each transition: CSV, JSON Lines, .xlsx, Parquet or a DataFrame.

        The options are `start`, `terminal`, `gamma` and `max_steps`; the names of the columns `state`,
        `action`, `next_state`, `probability`, `reward` and `terminated`; and the `decimal` mark.
        """
        return read_model(path, options)

    @staticmethod
    def estimate(
        env: Any,
        features: Any = None,
        *,
        steps: int = 1_000_000,
        seed: int = 0,
        env_args: dict[str, Any] | None = None,
        **settings: Any,
    ) -> "Model":
        """From `steps` sampled steps of any env. Continuous observations are cut into `Bins`.

        `settings` are those of the Q-learner that takes the steps, such as `gamma` and `epsilon`.
        """
        from tdlab.engine.estimate import estimate

        return estimate(env, steps, seed, env_args, {"features": features, **settings})

    @property
    def states(self) -> int:
        return len(self.start)

    @functools.cached_property
    def present(self) -> NDArray[np.bool_]:
        """States × actions: whether the action has outcomes."""
        return (self.first[1:] > self.first[:-1]).reshape(self.states, self.actions)

    @functools.cached_property
    def terminal(self) -> NDArray[np.bool_]:
        """For each state, whether it has no actions. In a maze, walls are among them."""
        return np.asarray(~self.present.any(axis=1))

    @functools.cached_property
    def final(self) -> NDArray[np.bool_]:
        """For each state, whether no decision is left in it: it is `terminal`, or only pays a last reward.

        A terminal state with a reward of its own takes one last step, on which every action pays that
        reward and terminates in place. That way the reward is discounted correctly at any γ.
        """
        single = (np.diff(self.first) == 1).reshape(self.states, self.actions).all(axis=1)
        states = np.flatnonzero(single & (self.start == 0))
        states = states[self.outcomes["terminated"][self.first[states * self.actions]]]
        last = self.outcomes[self.first[states * self.actions, None] + np.arange(self.actions)]
        alike = last["terminated"] & (last["next_state"] == states[:, None])
        alike &= (last["reward"] == last["reward"][:, :1]) & (last["reward"] != 0)
        final = self.terminal.copy()
        final[states[alike.all(axis=1)]] = True
        return final

    def terminal_states(self) -> list[int]:
        """The `final` states that an action leads to, rarest first, so that a mistyped label stands out."""
        entries = np.bincount(self.outcomes["next_state"], minlength=self.states)
        states = np.flatnonzero(self.final & (entries > 0))
        return list(states[np.argsort(entries[states], kind="stable")].tolist())

    @functools.cached_property
    def legal(self) -> NDArray[np.bool_]:
        """States × actions: whether the action may be taken. Terminal states forbid nothing."""
        allowed = self.present if self.mask is None else self.present & self.mask
        return allowed | self.terminal[:, None]

    def replace(self, **changes: Any) -> "Model":
        """The same model with other values for some fields, such as `gamma`, `max_steps` or `mask`."""
        if all(getattr(self, name) is value for name, value in changes.items()):
            return self
        return dataclasses.replace(self, **changes)

    def __repr__(self) -> str:
        ends = [] if self.grid or self.sample else self.terminal_states()
        labels = [self.state_labels[state] for state in ends] if self.state_labels else ends
        terminal = f"; terminal: {named(labels)}" if labels else ""
        headline = f"<Model {self.name}: {self.states:,} states, {self.actions:,} actions{terminal}>"
        return f"{headline}\n{self.sample}" if self.sample else headline


def from_rows(
    rows: NDArray[Any], start: NDArray[np.float64], actions: int, where: Callable[[int], str], **fields: Any
) -> Model:
    """A model from an array of `ROW`, taken as it is. `where(i)` names row i in an error message."""
    return Model(**model_arrays(rows, len(start), actions, where), start=start, **fields)


def read_model(path: Any, options: dict[str, Any], text: str | None = None) -> Model:
    """As `Model.read`. `text` is the content of the file, if it has been read already."""
    from tdlab.mdp.table_file import from_file

    return Model(**from_file(path, options, text))
