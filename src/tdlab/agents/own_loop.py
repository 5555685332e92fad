"""The methods by which the user's own code steps an agent: `act` and `observe`, `update` or `replay`."""

from threading import get_ident
from typing import TYPE_CHECKING, Any

import numpy as np

from tdlab.agents.view import AgentView
from tdlab.base import checks
from tdlab.base.arrays import Array
from tdlab.engine.act_observe import ActObserve
from tdlab.engine.batch import Tick
from tdlab.engine.prediction import target_shares
from tdlab.engine.replay import NOTES, Transitions, probabilities
from tdlab.spaces.labels import legal_mask

if TYPE_CHECKING:
    import pandas as pd


class OwnLoop(AgentView):
    """The part of an agent that learns from steps which it does not take itself."""

    def act(self, observation: Any, legal: Any = None) -> Any:
        """In your own loop: the action to take. `legal` lists the legal actions, or is a mask of booleans."""
        (lock := self._lock).acquire()  # `with` takes twice as long
        try:
            if (turns := self._driver.turns) is not None and turns.thread == get_ident():
                return turns.act(observation, legal)
        finally:
            lock.release()
        with self._locks.work, self._lock:
            (turns := self._take_turns()).take_over(observation, self._locks.pause)
            return turns.act(observation, legal)

    def observe(
        self,
        next_observation: Any,
        reward: float,
        terminated: bool = False,
        truncated: bool = False,
        legal: Any = None,
    ) -> None:
        """Learn from what the last `act` led to. `legal` is that of the next observation."""
        (lock := self._lock).acquire()
        try:
            if (turns := self._driver.turns) is not None:
                return turns.observe(next_observation, reward, terminated, truncated, legal)
        finally:
            lock.release()
        with self._locks.work, self._lock:
            return self._take_turns().observe(next_observation, reward, terminated, truncated, legal)

    def update(
        self,
        observation: Any,
        action: Any,
        reward: float,
        next_observation: Any,
        terminated: bool = False,
        truncated: bool = False,
        next_action: Any = None,
        legal: Any = None,
    ) -> float:
        """Learn from a transition whose action was chosen elsewhere, and return its TD error.

        SARSA needs `next_action`. `legal` is that of the next observation. A transition that does not
        continue the last one starts a new episode, and the last one then counts as truncated.
        """
        with self._locks.work, self._lock:
            turns = self._take_turns()
            turns.wait_for_others(self._locks.pause)
            return turns.update(
                observation, action, reward, next_observation, terminated, truncated, next_action, legal
            )

    def probabilities(self, observation: Any, legal: Any = None) -> Array:
        """For each of `actions`, the probability that the agent would take it now, exploration included."""
        with self._locks.work, self._lock:
            batch, state = self._batch, self._row_of(observation)
            if legal is not None:
                allowed = legal_mask(legal, self.task.actions)
            else:
                allowed = None if state is not None and not batch.window else self.task.legal_in(observation)
            if state is None:  # the first unused row has the initial values
                batch.hold((state := self.task.states.count) + 1)
            elif batch.window and allowed is None:
                allowed = np.ones(self.task.actions.count, bool)
            if not (batch.legal(state) if allowed is None else allowed).any():
                raise ValueError(f"no action is legal in {observation!r}")
            if self.settings.asks_policy and self.settings.behaviour_policy is None:
                return target_shares(batch, observation, np.ones(self.task.actions.count, bool))
            return probabilities(batch, state, allowed)

    def replay(self, log: Any, passes: int = 1, **columns: Any) -> "pd.DataFrame":
        """Learn from each row of a log in turn, as `update` would. `columns` are those of `tdlab.fit`.

        Returns a row per step of the last pass: the action's `value` and `probability` just before the
        step, and its `td_error`.
        """
        import pandas as pd

        from tdlab.readers.log import Steps, read_steps

        passes = checks.whole("passes", passes, 1)
        if not isinstance(log, Steps):
            log = read_steps(log, real=self._batch.window is not None, **columns)
        notes = self.replay_arrays(Transitions.of(log, self.task.actions), passes, take_notes=True)
        if not isinstance(log.rows, slice):
            notes[:, log.rows] = notes.copy()
        return pd.DataFrame(notes.T, log.table.frame.index, list(NOTES), copy=False)

    def replay_arrays(
        self, steps: Transitions, passes: int = 1, take_notes: bool = False, tick: Tick = lambda: None
    ) -> Array:
        """`replay` for steps that are arrays already. `tick` is called every few tens of milliseconds."""

        def between_slices() -> None:
            tick()
            self._locks.let_others_read()

        if self.settings.asks_policy:
            raise ValueError(
                "replay cannot ask a target_policy that is a function; call update for each step"
            )
        with self._locks.work, self._lock:
            turns = self._take_turns()
            turns.wait_for_others(self._locks.pause)
            return turns.replay(steps, passes, take_notes, between_slices)

    def _take_turns(self) -> ActObserve:
        if self._driver.turns is not None:
            return self._driver.turns
        if (env := self._batch.task.for_own_loop()) is not None:
            self._start_over_in(env)
        return self._driver.take_turns()

    def _start_over_in(self, env: Any) -> None:
        """Move to another env and keep what was learned, as saving and then loading with `env` would."""
        from tdlab.checkpoint.learner import Snapshot

        self._driver = Snapshot.of(self._driver)._replace(env=env).restored()
        self._batch = self._driver.batch
